/* Timer samples and manual ones. */
#include "hit/sample.h"

#include "hit/periodic.h"
#include "thread/pending_returns.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

void sample_book(struct recorder *recorder, profile_ref probe, tree_place place, uint64_t weight)
{
	const struct leaf leaf = {.type = PROFILE_CHUNK_CALLS, .probe = probe};
	const profile_ref ref = tree_counters(&recorder->tree, place, leaf);

	if (ref != 0)
		counter_add(&((struct profile_calls *)recorder_item(recorder, ref))->count, weight);
	else
		record_loss(PROFILE_LOST_SAMPLES, weight);
	recorder->until_chores--;
}

NOINLINE void hit_sample(profile_ref probe, ucontext_t *context, uint64_t weight)
{
	const struct short_frame frame = CALLERS_FRAME();
	struct registers interrupted;
	enum absence why;

	struct recorder *recorder =
		recorder_get(context != NULL ? (struct short_frame){0} : frame, &why);

	if (recorder == NULL) {
		if (why != ABSENT_UNWANTED && LOAD(run.paused) == 0)
			record_loss(PROFILE_LOST_SAMPLES, weight);
		return;
	}
	recorder_lock(recorder, frame.slot);
	if (context != NULL)
		registers_from_context(&interrupted, context);
	if (open_calls_allow(recorder, frame))
		sample_book(recorder, probe,
			    stack_of_sample(&recorder->walker, &recorder->tree,
					    context != NULL ? &interrupted : NULL),
			    weight);
	chores_and_unlock(recorder);
}
