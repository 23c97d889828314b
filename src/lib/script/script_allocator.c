#include "script/script_allocator.h"

#include "heap/account.h"
#include "hit/periodic.h"
#include "script/script_names.h"
#include "thread/pending_returns.h"
#include "thread/thread_current.h"

#include "base/hit_path.h"

static struct action action_named(const char *text, enum rule_kind kind)
{
	struct script_name name;

	script_name_set(&name, text);

	const struct action *action = script_names_action(&name, kind);

	if (action == NULL)
		session_warn(WARN_LOST_SCRIPT_EVENT);
	return action != NULL ? *action : (struct action){0};
}

void script_allocator_init(struct script_allocator *allocator, const char *allocate,
			   const char *resize, const char *release)
{
	*allocator = (struct script_allocator){action_named(allocate, RULE_ALLOC),
					       action_named(resize, RULE_REALLOC),
					       action_named(release, RULE_FREE)};
}

/* The thread's state, entered; or NULL. `why` then says whether that is a loss. */
ALWAYS_INLINE struct thread_state *enter(const struct action *action, struct frame_cursor hook,
					 enum drop_reason *why)
{
	struct thread_state *thread = thread_enter_current(hook, why);

	if (UNLIKELY(action->record == 0 || !action_is_of_session(action))) {
		if (thread != NULL)
			thread_leave(thread);
		*why = DROP_UNWANTED;
		return NULL;
	}
	return thread;
}

ALWAYS_INLINE void add_new_block(struct thread_state *thread, const struct action *action,
				 struct frame_cursor hook, struct new_block block)
{
	const struct stack_source source = {STACK_OF_FRAME, .frame = hook};
	const bool is_common = !sampling_is_on(action->sampling) && action->takes_stack &&
			       !thread->walker.checks_itself;

	if (LIKELY(thread_is_recording(thread, hook)) &&
	    UNLIKELY(!is_common || !record_alloc(thread, action, block, source, ACCOUNT_FAST)))
		record_alloc_slow(thread, action, &block, &source);
}

void script_allocated(const struct script_allocator *allocator, struct frame_cursor hook,
		      uintptr_t address, size_t size)
{
	enum drop_reason why;
	struct thread_state *thread = enter(&allocator->allocate, hook, &why);

	if (UNLIKELY(thread == NULL)) {
		count_missed_hit(&allocator->allocate, why, size);
		return;
	}
	add_new_block(thread, &allocator->allocate, hook, (struct new_block){address, size, 0});
	periodic_run_and_leave(thread);
}

void script_freeing(const struct script_allocator *allocator, struct frame_cursor hook,
		    uintptr_t address)
{
	const struct action *action = &allocator->release;
	enum drop_reason why;
	struct thread_state *thread = enter(action, hook, &why);

	if (UNLIKELY(thread == NULL)) {
		count_missed_hit(action, why, 0);
		return;
	}
	const bool is_recording = thread_is_recording(thread, hook);

	if (UNLIKELY(sampling_is_on(action->sampling) ||
		     !record_free(thread, action, address, is_recording, ACCOUNT_FAST)))
		(void)record_free(thread, action, address, is_recording, ACCOUNT_SLOW);
	thread->ticker--;
	periodic_run_and_leave(thread);
}

void *script_resize(const struct script_allocator *allocator, struct frame_cursor hook,
		    void *(*resize)(void *context, void *block, size_t size), void *context,
		    void *block, size_t size)
{
	const struct action *action = &allocator->resize;
	enum drop_reason why;
	struct thread_state *thread = enter(action, hook, &why);
	struct heap *heap =
		thread != NULL && block != NULL ? heap_if_used(thread, action->heap) : NULL;
	const struct resized_block old = {(uintptr_t)block,
					  heap != NULL ? heap_take(heap, (uintptr_t)block)
						       : (struct block){0}};

	if (thread != NULL)
		thread_leave(thread);

	void *result = resize(context, block, size);

	thread = enter(action, hook, &why);
	if (thread == NULL) {
		count_missed_hit(action, why, size);
		return result;
	}
	if (heap != NULL && heap == thread_heap(thread, action->heap)->heap)
		record_resize(thread, heap, old, MAX_OF(size, 1), (uintptr_t)result);
	if (result != NULL)
		add_new_block(thread, action, hook, (struct new_block){(uintptr_t)result, size, 0});
	periodic_run_and_leave(thread);
	return result;
}
