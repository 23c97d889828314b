#include "hit/periodic.h"

#include "heap/timeline.h"
#include "thread/thread_record.h"
#include "thread/thread_registry.h"
#include "thread/thread_tls.h"
#include "writer/process_name.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define MICROSECOND ((uint64_t)1000)
#define MILLISECOND ((uint64_t)1000000)
#define PERIODIC_SPACING (200 * MICROSECOND)
#define LONGEST_PERIOD 2048
#define NAME_SPACING (50 * MILLISECOND)

/* `thread` may be NULL. The main thread's name is the process's. */
static void update_process_name(const struct thread_state *thread)
{
	process_name_check_title();
	if (thread == NULL)
		return;
	const struct profile_thread *record = thread_item(thread, thread->cct.thread);
	const struct profile_process *process = store_map_item(record_store, record->process);

	if (process != NULL && record->tid == process->pid && record->name[0] != '\0')
		process_name_set_comm(record->name);
}

/* Under -p the launcher detaches instead. */
static void pause_after_duration(uint64_t now)
{
	const struct store *store = LOAD_ACQUIRE(record_store);

	if (store != NULL && !(store->header->flags & PROFILE_ATTACHED) &&
	    now - store->header->start_ns >= session.options->duration_ns &&
	    LOAD_ACQUIRE(session.paused) < PAUSE_NESTED)
		session_pause();
}

COLD void periodic_run(struct thread_state *thread)
{
	const uint64_t now = record_now_ns();
	const uint64_t elapsed = now - thread->periodic_ns;

	if (elapsed < PERIODIC_SPACING)
		thread->ticker_period = MIN_OF(thread->ticker_period * 2 + 1, LONGEST_PERIOD);
	else if (elapsed > 8 * PERIODIC_SPACING)
		thread->ticker_period = 0;
	thread->ticker = thread->ticker_period;
	thread->periodic_ns = now;
	if (session.options->duration_ns != 0)
		pause_after_duration(now);
	if (now - thread->named_ns > NAME_SPACING) {
		thread->named_ns = now;
		thread_record_update(thread, now);
		update_process_name(thread);
	}
	timeline_update(thread->process, thread, now, false);
}

void hit_flush(void)
{
	struct process_state *process =
		LOAD_ACQUIRE(session.is_on) ? LOAD_ACQUIRE(session_page.process) : NULL;

	if (process == NULL)
		return;
	thread_refresh_name();
	update_process_name(this_thread()->process == process ? this_thread()->own : NULL);
	timeline_update(process, this_thread(), record_now_ns(), true);
}
