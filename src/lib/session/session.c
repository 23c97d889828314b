#include "session/session.h"

#include "writer/shared_records.h"

#include "base/hit_path.h"

struct session session;
struct session_page session_page;

void session_bump_generation(void)
{
	/* Not in the wiped page: a forked child must not repeat a number that its thread has. */
	static uint32_t issued;

	STORE_RELEASE(session_page.generation, FETCH_ADD(issued, 2) + 1);
}

void *session_alloc(size_t size)
{
	return shared_arena_alloc(&session.memory, ROUND_UP(size, CACHE_LINE_BYTES),
				  CACHE_LINE_BYTES);
}

struct process_state *session_process(void)
{
	if (LOAD_ACQUIRE(session_page.process) == NULL) {
		struct process_state *process = session_alloc(sizeof(*process));

		if (process != NULL)
			process->first_owner = LOAD_ACQUIRE(session.owner_count);
		(void)COMPARE_AND_SWAP(session_page.process, NULL, process);
	}
	return LOAD_ACQUIRE(session_page.process);
}

void session_warn(enum session_warning warning)
{
	static const struct {
		enum profile_note_kind kind;
		const char *text;
	} notes[] = {
		[WARN_LOST_RETURN] =
			{PROFILE_NOTE_WARNING,
			 "an allocator returned on another stack or thread than it was called on: "
			 "such allocations count as dropped, without their bytes"},
		[WARN_NO_THUNK] = {PROFILE_NOTE_WARNING,
				   "some returns could not be watched, since the program has too "
				   "many call sites or no memory is left: probe fewer functions"},
		[WARN_WALKS_DIFFER] =
			{PROFILE_NOTE_WARNING,
			 "--check-stacks: the fast stack walk and the plain one differ"},
		[WARN_TOO_MANY_PENDING] = {PROFILE_NOTE_WARNING,
					   "a thread had too many watched calls running at once: "
					   "the deepest went untimed"},
		[WARN_ENGINE_WITHIN] = {PROFILE_NOTE_WARNING,
					"generated code called the function of --within, and its "
					"return cannot be watched safely: what that code calls "
					"next from the same place may count as within"},
		[WARN_ENGINE_ALLOCATES] =
			{PROFILE_NOTE_WARNING,
			 "generated code called an allocator, and its return cannot be watched "
			 "safely: such allocations count as dropped"},
		[WARN_NARROW_VALUE] =
			{PROFILE_NOTE_WARNING,
			 "a value of a SPEC was just below 4294967296, as a negative int is when "
			 "it "
			 "is read as 64 bits: write result:i32 or argN:i32 for an int"},
		[WARN_LOST_SUM] =
			{PROFILE_NOTE_MISSING,
			 "sum= lacks some calls: their return could not be watched, or a load "
			 "after it had a bad address"},
		[WARN_UNCHECKED_CONDITION] =
			{PROFILE_NOTE_MISSING,
			 "some hits are not counted, since their if= could not be checked: no room "
			 "was left, or their return could not be watched"},
		[WARN_MERGED_RECURSION] =
			{PROFILE_NOTE_WARNING,
			 "a deep recursion had very many stacks, so some of its outer frames lack "
			 "their lines and inlined functions; counts and times are exact"},
		[WARN_LOST_SCRIPT_EVENT] = {PROFILE_NOTE_MISSING,
					    "some of the script's objects or calls are not "
					    "counted: the profile is full, or no memory is left"},
	};
	struct process_state *process = session_process();
	static uint32_t given_without_state;
	/* A process that has no memory left for its state needs its warnings most. */
	uint32_t *given = process != NULL ? &process->warnings_given : &given_without_state;
	const uint32_t bit = 1U << warning;

	if (!(LOAD_ACQUIRE(*given) & bit) &&
	    !(__atomic_fetch_or(given, bit, __ATOMIC_SEQ_CST) & bit))
		record_note(notes[warning].kind, notes[warning].text);
}

static void note_window(void)
{
	struct store *store = LOAD_ACQUIRE(record_store);

	if (store != NULL && !(LOAD_ACQUIRE(store->header->flags) & PROFILE_WINDOWED))
		__atomic_fetch_or(&store->header->flags, PROFILE_WINDOWED, __ATOMIC_SEQ_CST);
}

void session_mark_if_recording(void)
{
	struct store *store = LOAD_ACQUIRE(record_store);

	if (store != NULL && (LOAD_ACQUIRE(store->header->flags) & PROFILE_NEVER_ON) &&
	    LOAD_ACQUIRE(session.paused) == 0 &&
	    (!session.has_within || LOAD_ACQUIRE(session.has_been_within)))
		__atomic_fetch_and(&store->header->flags, ~(uint32_t)PROFILE_NEVER_ON,
				   __ATOMIC_SEQ_CST);
}

void session_pause(void)
{
	FETCH_ADD(session.paused, PAUSE_NESTED);
	note_window();
}

void session_resume(void)
{
	uint32_t paused;

	(void)EXCHANGE(session.skips_allocators, false);
	/* If no session_pause is outstanding, this ends the pause of --paused. */
	do
		paused = LOAD_ACQUIRE(session.paused);
	while (!COMPARE_AND_SWAP(session.paused, paused,
				 paused >= PAUSE_NESTED ? paused - PAUSE_NESTED : 0));
	session_mark_if_recording();
}

static void flip_pause(void)
{
	__atomic_fetch_xor(&session.paused, PAUSE_TOGGLED, __ATOMIC_SEQ_CST);
	note_window();
	session_mark_if_recording();
}

void session_begin_paused(void)
{
	STORE_RELEASE(session.skips_allocators, true);
	flip_pause();
}

void session_toggle(void)
{
	(void)EXCHANGE(session.skips_allocators, false);
	flip_pause();
}
