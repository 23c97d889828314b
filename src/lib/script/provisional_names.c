#include "script/provisional_names.h"

#include "script/script_names.h"
#include "thread/ignore.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define MAX_PROVISIONAL 4096

enum provisional_state {
	PROVISIONAL_UNUSED,
	PROVISIONAL_CHANGING,
	PROVISIONAL_WAITING,
};

struct provisional_name {
	enum provisional_state state;
	profile_ref record;
	uintptr_t frame;
	size_t collections;
};

#define TABLE_BYTES (MAX_PROVISIONAL * sizeof(struct provisional_name))

static struct provisional_name *provisionals;
static bool is_any_waiting;

void provisional_names_forget(void)
{
	if (EXCHANGE(is_any_waiting, false))
		__builtin_memset(provisionals, 0, TABLE_BYTES);
}

/* With no room the provisional name stays, until the frame is met again. */
static void remember(profile_ref record, uintptr_t frame, size_t collections)
{
	if (script_map_once((void **)&provisionals, TABLE_BYTES) == NULL)
		return;
	for (size_t i = 0; i < MAX_PROVISIONAL; i++) {
		struct provisional_name *provisional =
			&provisionals[(record + i) % MAX_PROVISIONAL];

		if (LOAD_ACQUIRE(provisional->state) == PROVISIONAL_WAITING &&
		    provisional->record == record)
			return;
		if (!COMPARE_AND_SWAP(provisional->state, PROVISIONAL_UNUSED, PROVISIONAL_CHANGING))
			continue;
		*provisional =
			(struct provisional_name){PROVISIONAL_CHANGING, record, frame, collections};
		STORE_RELEASE(provisional->state, PROVISIONAL_WAITING);
		STORE_RELEASE(is_any_waiting, true);
		return;
	}
}

profile_ref script_frame_record(const struct script_language *language, uintptr_t frame,
				bool is_in_hook, struct script_name *name)
{
	const size_t collections = language->collections();
	const struct store *store = LOAD_ACQUIRE(record_store);

	(is_in_hook ? language->name_frame : language->name_provisionally)(frame, name);

	const profile_ref record = script_names_frame(name);

	if (!is_in_hook && record != 0 && store != NULL &&
	    ((const struct profile_script_frame *)store_item(store, record))->renamed == 0)
		remember(record, frame, collections);
	return record;
}

static void complete(const struct script_language *language, const struct store *store,
		     const struct provisional_name *provisional)
{
	struct profile_script_frame *frame = store_item(store, provisional->record);
	struct script_name name;

	if (provisional->collections != language->collections())
		return;
	language->name_frame(provisional->frame, &name);
	STORE_RELEASE(frame->renamed, script_names_frame(&name));
}

void script_complete_names(void)
{
	const struct script_language *language = LOAD_ACQUIRE(script_language);
	const struct store *store = LOAD_ACQUIRE(record_store);

	if (!LOAD_ACQUIRE(is_any_waiting) || language == NULL || store == NULL)
		return;
	(void)EXCHANGE(is_any_waiting, false);
	thread_ignore_begin();
	for (struct provisional_name *provisional = provisionals;
	     provisional < provisionals + MAX_PROVISIONAL; provisional++) {
		if (LOAD_ACQUIRE(provisional->state) != PROVISIONAL_WAITING ||
		    !COMPARE_AND_SWAP(provisional->state, PROVISIONAL_WAITING,
				      PROVISIONAL_CHANGING))
			continue;
		complete(language, store, provisional);
		STORE_RELEASE(provisional->state, PROVISIONAL_UNUSED);
	}
	thread_ignore_end();
}
