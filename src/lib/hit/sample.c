#include "hit/sample.h"

#include "hit/periodic.h"
#include "thread/pending_returns.h"
#include "thread/thread_current.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

void record_sample(struct thread_state *thread, profile_ref probe, node_id node, uint64_t weight)
{
	const struct leaf leaf = {.type = PROFILE_CHUNK_CALLS, .probe = probe};
	const profile_ref ref = cct_counters(&thread->cct, node, leaf);

	if (ref != 0)
		counter_add(&((struct profile_calls *)thread_item(thread, ref))->count, weight);
	else
		record_loss(PROFILE_LOST_SAMPLES, weight);
	thread->ticker--;
}

NOINLINE void hit_sample(profile_ref probe, ucontext_t *context, uint64_t weight)
{
	const struct frame_cursor frame = CALLERS_FRAME();
	struct registers interrupted;
	enum drop_reason why;

	struct thread_state *thread = thread_enter_slow(
		context != NULL ? (struct frame_cursor){0} : frame, frame.return_slot, &why);

	if (thread == NULL) {
		if (why != DROP_UNWANTED && LOAD_ACQUIRE(session.paused) == 0)
			record_loss(PROFILE_LOST_SAMPLES, weight);
		return;
	}
	if (context != NULL)
		registers_from_context(&interrupted, context);
	if (thread_is_recording(thread, frame))
		record_sample(thread, probe,
			      stack_of_sample(&thread->walker, &thread->cct,
					      context != NULL ? &interrupted : NULL),
			      weight);
	periodic_run_and_leave(thread);
}
