#include "script/provisional_names.h"

#include "script/script_names.h"
#include "script/script_stack.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define SKETCHES 4096

enum sketch_state {
	SKETCH_UNUSED,
	SKETCH_CHANGING,
	SKETCH_WAITING,
};

struct sketch {
	enum sketch_state state;
	profile_ref record;
	uintptr_t frame;
	size_t collections;
};

static struct sketch sketches[SKETCHES];
static bool is_any_waiting;

void script_sketches_forget(void)
{
	if (EXCHANGE(is_any_waiting, false))
		__builtin_memset(sketches, 0, sizeof(sketches));
}

/* With no room the sketch stands, until the frame is met again. */
static void remember(profile_ref record, uintptr_t frame, size_t collections)
{
	for (size_t i = 0; i < SKETCHES; i++) {
		struct sketch *sketch = &sketches[(record + i) % SKETCHES];

		if (LOAD(sketch->state) == SKETCH_WAITING && sketch->record == record)
			return;
		if (!COMPARE_AND_SWAP(sketch->state, SKETCH_UNUSED, SKETCH_CHANGING))
			continue;
		*sketch = (struct sketch){SKETCH_CHANGING, record, frame, collections};
		PUBLISH(sketch->state, SKETCH_WAITING);
		PUBLISH(is_any_waiting, true);
		return;
	}
}

profile_ref script_frame_record(const struct script_language *language, uintptr_t frame,
				bool is_in_hook, struct script_name *name)
{
	const size_t collections = language->collections();
	const struct store *store = LOAD(record_store);

	(is_in_hook ? language->name_frame : language->sketch_frame)(frame, name);

	const profile_ref record = script_names_frame(name);

	if (!is_in_hook && record != 0 && store != NULL &&
	    ((const struct profile_script_frame *)store_item(store, record))->renamed == 0)
		remember(record, frame, collections);
	return record;
}

static void complete(const struct script_language *language, const struct store *store,
		     const struct sketch *sketch)
{
	struct profile_script_frame *sketched = store_item(store, sketch->record);
	struct script_name name;

	if (sketch->collections != language->collections())
		return;
	language->name_frame(sketch->frame, &name);
	PUBLISH(sketched->renamed, script_names_frame(&name));
}

void script_complete_names(void)
{
	const struct script_language *language = LOAD(script_language);
	const struct store *store = LOAD(record_store);

	if (!LOAD(is_any_waiting) || language == NULL || store == NULL)
		return;
	(void)EXCHANGE(is_any_waiting, false);
	hit_ignore_begin();
	for (struct sketch *sketch = sketches; sketch < sketches + SKETCHES; sketch++) {
		if (LOAD(sketch->state) != SKETCH_WAITING ||
		    !COMPARE_AND_SWAP(sketch->state, SKETCH_WAITING, SKETCH_CHANGING))
			continue;
		complete(language, store, sketch);
		PUBLISH(sketch->state, SKETCH_UNUSED);
	}
	hit_ignore_end();
}
