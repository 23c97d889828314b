#include "hit/interceptors.h"

#include "heap/account.h"
#include "hit/periodic.h"
#include "thread/pending_returns.h"
#include "thread/thread_current.h"

#include "base/hit_path.h"

#if CPU_REGISTER_ARGUMENTS > 0

/* A return address in this section shows that an interceptor called the function. */
#define CALLS_ALLOCATOR NOINLINE __attribute__((section("awaits_allocator")))

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
extern HIDDEN const char __start_awaits_allocator[], __stop_awaits_allocator[];

/* One call of the allocator. */
struct intercepted_call {
	uintptr_t a, b, c;
	const struct probe_state *state;
	struct frame_cursor frame;
	struct standard_signature signature;
};

ALWAYS_INLINE uintptr_t call_original(const struct intercepted_call *call)
{
	typedef uintptr_t original(uintptr_t a, uintptr_t b, uintptr_t c);

	return ((original *)call->state->probe.resume)(call->a, call->b, call->c);
}

/* A tail call. Where the compiler makes none, `other` merely has one more frame of ours above it.
 */
ALWAYS_INLINE uintptr_t pass_to(interceptor *other, const struct intercepted_call *call)
{
	return other(call->a, call->b, call->c, call->state);
}

/* 0 for number 0. */
ALWAYS_INLINE uintptr_t argument(const struct intercepted_call *call, uint8_t number)
{
	if (number <= 1)
		return number == 1 ? call->a : 0;
	return number == 2 ? call->b : call->c;
}

ALWAYS_INLINE uint64_t size_of(const struct intercepted_call *call)
{
	uint64_t size = argument(call, call->signature.size);

	if (call->signature.factor != 0 &&
	    __builtin_mul_overflow(size, argument(call, call->signature.factor), &size))
		return UINT64_MAX;
	return size;
}

/* posix_memalign stores its block, and returns 0. */
ALWAYS_INLINE uintptr_t result_of(const struct intercepted_call *call, uintptr_t returned)
{
	if (call->signature.result == 0)
		return returned;
	const uintptr_t *stored = (const uintptr_t *)argument(call, call->signature.result);

	return (int)returned == 0 && stored != NULL ? *stored : 0;
}

/* While paused, a call matters only if it may end a block that was recorded before. */
uintptr_t intercept_paused(uintptr_t a, uintptr_t b, uintptr_t c, const struct probe_state *state)
{
	const struct intercepted_call *call = &(struct intercepted_call){a, b, c, state, {0}, {0}};

	if (state->signature.pointer == 0)
		return call_original(call);
	const struct action *action = LOAD_ACQUIRE(state->actions);

	return pass_to(action == NULL || action->kind == RULE_FREE ? intercept_free_slow
								   : intercept_alloc_slow,
		       call);
}

/* ---- Allocations ---- */

/* Whether an intercepted allocator made this call itself, as operator new does. False if unsure. */
ALWAYS_INLINE bool is_called_by_allocator(const struct heap_local *local, const uintptr_t *slot)
{
	const struct cached_frame *frame = frame_cache_lookup(PC_RETURN_ADDRESS, *slot);
	const uintptr_t start = (uintptr_t)__start_awaits_allocator;

	return frame != NULL && frame->rule.kind == COMPACT_FROM_SP &&
	       slot + frame->rule.words < local->intercepted.return_slot &&
	       (uintptr_t)local->intercepted.return_slot - (uintptr_t)slot < PAGE_BYTES &&
	       slot[frame->rule.words] - start < (uintptr_t)__stop_awaits_allocator - start;
}

/* For a call that a fast interceptor declined because an allocator is running. */
NOINLINE static uintptr_t intercept_nested(uintptr_t a, uintptr_t b, uintptr_t c,
					   const struct probe_state *state)
{
	const struct intercepted_call *call = &(struct intercepted_call){a, b, c, state, {0}, {0}};

	if (is_called_by_allocator(&this_thread()->own->standard_heap, OWN_RETURN_SLOT()))
		return call_original(call);
	return pass_to(intercept_alloc_slow, call);
}

/* If a signal handler or an exception left a realloc, the block that it was given lives on. */
static void restore_if_abandoned(struct thread_state *thread, struct heap_local *local)
{
	const struct resized_block resized = local->resized;

	if (LIKELY(resized.block.counters == 0) || local->intercepted.return_slot != NULL)
		return;
	local->resized.block.counters = 0;
	block_restore(thread, local->heap, resized);
}

/* What an interceptor keeps while the allocator runs. */
struct allocation_in_flight {
	const struct action *action;
	struct heap *heap; /* of `old` */
	struct resized_block old;
	uint32_t session_number;
	bool is_recording;
};

/* Returns the thread's state, entered; or NULL if the call is not to be recorded. */
ALWAYS_INLINE struct thread_state *begin_slow(const struct intercepted_call *call,
					      struct allocation_in_flight *flight)
{
	const struct action *action = flight->action;
	enum drop_reason why;
	struct thread_state *thread =
		action != NULL ? thread_enter_current(call->frame, &why) : NULL;

	if (thread == NULL) {
		if (action != NULL)
			count_missed_hit(action, why, size_of(call));
		return NULL;
	}
	flight->is_recording = thread_is_recording(thread, call->frame);
	flight->heap = flight->old.address != 0 ? heap_if_used(thread, action->heap) : NULL;
	if ((!flight->is_recording && flight->heap == NULL) ||
	    thread_is_in_allocator(thread, call->frame, action->heap)) {
		thread_leave(thread);
		return NULL;
	}
	restore_if_abandoned(thread, thread_heap(thread, action->heap));
	return thread;
}

/*
 * Calls the allocator, with the mark set by which its own calls of allocators are recognised. If
 * the state is `entered`, it is left for the time of the call.
 */
ALWAYS_INLINE uintptr_t call_marked(const struct intercepted_call *call,
				    struct thread_state *entered, struct heap_local *local,
				    struct allocation_in_flight *flight,
				    const enum account_mode mode)
{
	/* Set if this is a signal handler that interrupted the allocator. */
	const struct call_mark outer =
		mode & ACCOUNT_FAST ? (struct call_mark){0} : local->intercepted;
	const struct resized_block outer_resized =
		mode & ACCOUNT_FAST ? (struct resized_block){0} : local->resized;
	const bool resizes = flight->heap != NULL;

	local->intercepted = (struct call_mark){call->frame.return_slot, *call->frame.return_slot};
	if (resizes) {
		flight->old.block =
			mode_watches_blocks(mode)
				? block_take_for_resize(entered, flight->heap, flight->old.address)
				: heap_take(flight->heap, flight->old.address);
		local->resized = flight->old;
	}
	if (entered != NULL)
		thread_leave(entered);

	const uintptr_t returned = call_original(call);

	/* A nested hit that took the mark for stale has put the block back, and cleared this. */
	if (resizes && UNLIKELY(local->resized.block.counters == 0))
		flight->old.block.counters = 0;
	if (resizes)
		local->resized = outer_resized;
	local->intercepted.return_slot = outer.return_slot;
	if (!(mode & ACCOUNT_FAST))
		local->intercepted.value = outer.value;
	return returned;
}

/* The allocator may have run anything: a new-handler can fork, or end the session. */
NOINLINE static void end_slow(const struct probe_state *state,
			      const struct allocation_in_flight *flight, struct frame_cursor frame,
			      uintptr_t address, uint64_t size)
{
	const struct action *action = flight->action;
	const bool is_counted = address != 0 && flight->is_recording;
	enum drop_reason why;
	struct thread_state *thread = thread_enter_current(frame, &why);

	if (action != LOAD_ACQUIRE(state->actions) || flight->session_number != session.number) {
		if (thread != NULL)
			thread_leave(thread);
		return;
	}
	if (thread == NULL) {
		if (flight->old.block.counters != 0)
			count_lost_free(why);
		if (is_counted)
			count_dropped(action, why, size);
		return;
	}
	if (flight->heap != NULL && flight->heap == thread_heap(thread, action->heap)->heap)
		record_resize(thread, flight->heap, flight->old, size, address);
	if (is_counted)
		record_alloc_slow(thread, action, &(struct new_block){address, size, 0},
				  &(struct stack_source){STACK_OF_FRAME, .frame = frame});
	periodic_run_and_leave(thread);
}

/* For an allocation that was given no block, and began in a fast interceptor. */
NOINLINE static void end_unentered(const struct probe_state *state, struct frame_cursor frame,
				   uintptr_t address, uint64_t size)
{
	const struct allocation_in_flight flight = {
		.session_number = LOAD_ACQUIRE(session.number),
		.action = LOAD_ACQUIRE(state->actions),
		.is_recording = LOAD_ACQUIRE(session.paused) == 0,
	};

	if (flight.action != NULL)
		end_slow(state, &flight, frame, address, size);
}

/* For an allocation that end_fast has declined. Returns `address`, so that it can be a tail call.
 */
ALWAYS_INLINE uintptr_t end_declined(struct thread_state *thread, const struct action *action,
				     struct new_block block, uintptr_t bp, bool is_uncached,
				     const enum account_mode mode)
{
	const struct frame_cursor frame = {(const uintptr_t *)thread->entered_at, bp};
	const struct stack_source source = {is_uncached ? STACK_UNCACHED : STACK_OF_FRAME,
					    .frame = frame};

	if (block.address != 0 &&
	    (mode == ACCOUNT_SLOW || !record_alloc(thread, action, block, source, mode)))
		record_alloc_slow(thread, action, &block,
				  &(struct stack_source){STACK_OF_FRAME, .frame = frame});
	periodic_run_and_leave(thread);
	return block.address;
}

/* Mostly for a stack, or a size at a stack, that the stack cache lacks. */
NOINLINE static uintptr_t end_uncached(struct thread_state *thread, const struct action *action,
				       uintptr_t address, uint64_t size, uintptr_t bp,
				       bool is_uncached)
{
	return end_declined(thread, action, (struct new_block){address, size, 0}, bp, is_uncached,
			    ACCOUNT_FAST | ACCOUNT_STANDARD);
}

NOINLINE static uintptr_t end_unusual(struct thread_state *thread, const struct action *action,
				      uintptr_t address, uint64_t size, uintptr_t bp)
{
	return end_declined(thread, action, (struct new_block){address, size, 0}, bp, false,
			    ACCOUNT_SLOW);
}

NOINLINE static uintptr_t end_periodic(struct thread_state *thread, uintptr_t address)
{
	periodic_run_and_leave(thread);
	return address;
}

/* Records the block with an entered state, leaves that, and returns the block's address. */
ALWAYS_INLINE uintptr_t end_fast(struct thread_state *thread, const struct action *action,
				 struct new_block block, struct frame_cursor frame,
				 const enum account_mode mode)
{
	bool is_uncached = false;
	const struct stack_source source = {STACK_IF_CACHED, .frame = frame,
					    .is_uncached = &is_uncached};

	/* No region has cells for address 0, but sampling does not look. */
	if (UNLIKELY(((mode & ACCOUNT_SAMPLED) && block.address == 0) ||
		     !record_alloc(thread, action, block, source, mode)))
		return mode == (ACCOUNT_FAST | ACCOUNT_STANDARD)
			       ? end_uncached(thread, action, block.address, block.size, frame.bp,
					      is_uncached)
			       : end_unusual(thread, action, block.address, block.size, frame.bp);
	if (UNLIKELY(thread->ticker < 0))
		return end_periodic(thread, block.address);
	thread_leave(thread);
	return block.address;
}

/* Records an allocation that was given no block, and returns its address. */
ALWAYS_INLINE uintptr_t end_new(const struct probe_state *state, struct new_block block,
				struct frame_cursor frame, const enum account_mode mode)
{
	struct thread_state *thread = thread_enter_fast(frame.return_slot);
	const struct action *action = NULL;

	if (UNLIKELY(thread == NULL))
		end_unentered(state, frame, block.address, block.size);
	else if (UNLIKELY((action = LOAD_ACQUIRE(state->actions)) == NULL))
		thread_leave(thread);
	else
		block.address = end_fast(thread, action, block, frame, mode);
	if (mode_watches_blocks(mode) && (action = LOAD_ACQUIRE(state->actions)) != NULL)
		watched_clear_block(action, block.address, block.size);
	return block.address;
}

uintptr_t intercept_end_sampled(uintptr_t address, uint64_t size, const struct probe_state *state)
{
	return end_new(state, (struct new_block){address, size, 0}, CALLERS_FRAME(),
		       ACCOUNT_FAST | ACCOUNT_SAMPLED | ACCOUNT_STANDARD);
}

/* An allocation that is given no block. It uses nothing of the session's until it has returned. */
ALWAYS_INLINE uintptr_t intercept_new(const struct intercepted_call *call,
				      const enum account_mode mode)
{
	struct thread_state *thread = thread_current_fast();

	if (UNLIKELY(thread == NULL))
		return pass_to(intercept_alloc_slow, call);
	if (UNLIKELY(heap_has_running_call(&thread->standard_heap)))
		return pass_to(intercept_nested, call);

	const uintptr_t returned = call_marked(call, NULL, &thread->standard_heap,
					       &(struct allocation_in_flight){0}, mode);
	struct new_block block = {result_of(call, returned), size_of(call), 0};

	/* Read again, which is cheaper than keeping it across the call. */
	block.address = end_new(call->state, block, CALLERS_FRAME(), mode);
	return call->signature.result == 0 ? block.address : returned;
}

/* As begin_slow, for a realloc that is given a block. NULL if it declines. */
ALWAYS_INLINE struct thread_state *begin_fast(const struct intercepted_call *call,
					      struct allocation_in_flight *flight)
{
	struct thread_state *thread =
		LIKELY(flight->action != NULL) ? thread_enter_fast(call->frame.return_slot) : NULL;

	if (UNLIKELY(thread == NULL))
		return NULL;
	flight->heap = thread->standard_heap.heap;
	if (LIKELY(flight->heap != NULL && !heap_has_running_call(&thread->standard_heap)))
		return thread;
	thread_leave(thread);
	return NULL;
}

/* The state, entered, if the realloc's session and heap are still the thread's; else NULL. */
ALWAYS_INLINE struct thread_state *resume_fast(const struct intercepted_call *call,
					       const struct allocation_in_flight *flight)
{
	struct thread_state *thread = thread_enter_fast(call->frame.return_slot);

	if (UNLIKELY(thread == NULL) || LIKELY(flight->session_number == session.number &&
					       flight->heap == thread->standard_heap.heap))
		return thread;
	thread_leave(thread);
	return NULL;
}

/* Any allocation. If its signature has a pointer, it also ends the block that it is given. */
ALWAYS_INLINE uintptr_t intercept_alloc(const struct intercepted_call *call,
					const enum account_mode mode)
{
	const uint32_t session_number = LOAD_ACQUIRE(session.number);
	struct allocation_in_flight flight = {
		.session_number = session_number,
		.action = LOAD_ACQUIRE(call->state->actions),
		.old.address = argument(call, call->signature.pointer),
		.is_recording = true,
	};
	struct thread_state *thread =
		mode & ACCOUNT_FAST ? begin_fast(call, &flight) : begin_slow(call, &flight);

	if (UNLIKELY(thread == NULL))
		return mode & ACCOUNT_FAST ? pass_to(intercept_alloc_slow, call)
					   : call_original(call);

	const bool resizes = flight.heap != NULL;
	const uintptr_t returned =
		call_marked(call, thread, mode_heap(mode, thread, flight.action), &flight, mode);
	const struct new_block block = {result_of(call, returned), size_of(call), 0};

	if ((mode & ACCOUNT_FAST) && LIKELY((thread = resume_fast(call, &flight)) != NULL)) {
		record_resize(thread, flight.heap, flight.old, block.size, block.address);
		(void)end_fast(thread, flight.action, block, call->frame, mode);
	} else {
		/* A copy, so that `flight` itself can stay in registers. */
		const struct allocation_in_flight copy = flight;

		end_slow(call->state, &copy, call->frame, block.address, block.size);
	}
	if (mode_watches_blocks(mode)) {
		if (resizes)
			watched_resize_end();
		if (flight.old.address == 0)
			watched_clear_block(flight.action, block.address, block.size);
	}
	return returned;
}

CALLS_ALLOCATOR uintptr_t intercept_alloc_slow(uintptr_t a, uintptr_t b, uintptr_t c,
					       const struct probe_state *state)
{
	return intercept_alloc(
		&(struct intercepted_call){a, b, c, state, CALLERS_FRAME(), state->signature},
		ACCOUNT_SLOW);
}

/* ---- Frees. They leave by a tail call, so the allocator's stacks show no frame of ours. ---- */

NOINLINE static void free_slow(const struct action *action, uintptr_t address,
			       struct frame_cursor frame)
{
	enum drop_reason why;
	struct thread_state *thread = thread_enter_current(frame, &why);

	if (thread == NULL) {
		count_missed_hit(action, why, 0);
		return;
	}
	struct heap_local *local = thread_heap(thread, action->heap);

	if (UNLIKELY(local->resized.block.counters != 0) &&
	    !thread_is_in_allocator(thread, frame, action->heap))
		restore_if_abandoned(thread, local);
	(void)record_free(thread, action, address, thread_is_recording(thread, frame),
			  ACCOUNT_SLOW);
	thread->ticker--;
	periodic_run_and_leave(thread);
}

NOINLINE uintptr_t intercept_free_slow(uintptr_t a, uintptr_t b, uintptr_t c,
				       const struct probe_state *state)
{
	const struct intercepted_call *call =
		&(struct intercepted_call){a, b, c, state, {0}, state->signature};
	const struct action *action = LOAD_ACQUIRE(state->actions);
	const uintptr_t address = argument(call, call->signature.pointer);

	if (address != 0 && action != NULL)
		free_slow(action, address, CALLERS_FRAME());
	return call_original(call);
}

ALWAYS_INLINE bool count_standard_free(struct thread_state *thread, const struct probe_state *state,
				       const enum account_mode mode)
{
	struct profile_calls *frees = thread->standard_counters[state->standard_slot];

	if (LIKELY(frees != NULL)) {
		counter_add(&frees->count, 1);
		return true;
	}
	const struct action *action = LOAD_ACQUIRE(state->actions);

	return action != NULL && count_free(thread, action, mode);
}

ALWAYS_INLINE uintptr_t intercept_free(const struct intercepted_call *call,
				       const enum account_mode mode)
{
	const uintptr_t address = argument(call, call->signature.pointer);

	if (UNLIKELY(address == 0))
		return call_original(call);

	struct thread_state *thread = thread_enter_fast(call->frame.return_slot);

	if (UNLIKELY(thread == NULL))
		return pass_to(intercept_free_slow, call);
	/* The allocator will read the block's header: let that miss overlap with the shadow's. */
	if (!(mode & ACCOUNT_SAMPLED))
		__builtin_prefetch((const char *)address - 1);

	/* record_free in its two steps, so that the action takes no register during the first. */
	const bool is_recorded = LIKELY(end_block(thread, NULL, address, mode)) &&
				 LIKELY(--thread->ticker >= 0) &&
				 count_standard_free(thread, call->state, mode);

	thread_leave(thread);
	return LIKELY(is_recorded) ? call_original(call) : pass_to(intercept_free_slow, call);
}

ALWAYS_INLINE uintptr_t intercept_fast(const struct intercepted_call *call,
				       const enum signature_kind kind, const enum account_mode mode)
{
	if (kind == SIGNATURE_FREE)
		return intercept_free(call, mode);
	return argument(call, call->signature.pointer) == 0 ? intercept_new(call, mode)
							    : intercept_alloc(call, mode);
}

#define DEFINE_INTERCEPTOR(name, kind, mode)                                                       \
	CALLS_ALLOCATOR uintptr_t name(uintptr_t a, uintptr_t b, uintptr_t c,                      \
				       const struct probe_state *state)                            \
	{                                                                                          \
		const struct frame_cursor frame =                                                  \
			(kind) == SIGNATURE_FREE ? (struct frame_cursor){OWN_RETURN_SLOT(), 0}     \
						 : CALLERS_FRAME();                                \
                                                                                                   \
		return intercept_fast(&(struct intercepted_call){a, b, c, state, frame,            \
								 signature_of(kind, state)},       \
				      kind, (mode) | ACCOUNT_STANDARD);                            \
	}
FAST_INTERCEPTORS(DEFINE_INTERCEPTOR)

#endif
