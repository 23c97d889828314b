/*
 * The quick way to watch a standard allocator: an ordinary C function in its place, which calls
 * the original. Nothing is saved that the calling convention lets it lose, and no thunk is needed.
 * x86-64 only. Hit path.
 */
#pragma once

#include "arch/cpu.h"
#include "heap/heap.h"
#include "hit/probe_state.h"

typedef uintptr_t wrapper(uintptr_t a, uintptr_t b, uintptr_t c, const struct probe_state *state);

wrapper wrapper_alloc, wrapper_realloc, wrapper_free;
/* These see to the calls that get no stack, and hand the others on to the three above. */
wrapper wrapper_sampled_alloc;
/* These take their arguments as the C functions of those names do. */
wrapper wrapper_sampled_malloc, wrapper_sampled_realloc, wrapper_sampled_free;

/* For those, when the thread's state changed during the call. Returns `address`. */
uintptr_t wrapper_book_unsampled(const struct probe_state *state, const struct action *action,
				 uintptr_t address, uint64_t size);

/* For the functions that call an allocator and go on afterwards. All wrappers serve one heap. */
#define AWAITS_ALLOCATOR NOINLINE __attribute__((section("awaits_allocator")))

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
extern HIDDEN const char __start_awaits_allocator[], __stop_awaits_allocator[];

ALWAYS_INLINE bool returns_to_interceptor(uintptr_t pc)
{
	const uintptr_t start = (uintptr_t)__start_awaits_allocator;

	return pc - start < (uintptr_t)__stop_awaits_allocator - start;
}

/* Whether a watched allocator made this call itself, as operator new does. False if unsure. */
ALWAYS_INLINE bool is_called_by_allocator(const struct heap_local *local,
					  const uintptr_t *return_slot)
{
	const struct cached_frame *site = frame_cache_lookup(PC_RETURN_ADDRESS, *return_slot);

	return site != NULL && site->rule.kind == COMPACT_FROM_SP &&
	       return_slot + site->rule.words < local->intercepted.return_slot &&
	       (uintptr_t)local->intercepted.return_slot - (uintptr_t)return_slot < PAGE_BYTES &&
	       returns_to_interceptor(return_slot[site->rule.words]);
}

struct arguments {
	uintptr_t a, b, c;
};

ALWAYS_INLINE uintptr_t call_original(const struct probe_state *state, struct arguments arguments)
{
	typedef uintptr_t original(uintptr_t a, uintptr_t b, uintptr_t c);

	return ((original *)state->probe.resume)(arguments.a, arguments.b, arguments.c);
}

ALWAYS_INLINE uintptr_t argument(struct arguments arguments, uint8_t number)
{
	return LIKELY(number == 1) ? arguments.a : number == 2 ? arguments.b : arguments.c;
}

ALWAYS_INLINE uint64_t size_of(const struct probe_state *state, struct arguments arguments)
{
	uint64_t size = argument(arguments, state->signature.size);

	if (UNLIKELY(state->signature.factor != 0) &&
	    __builtin_mul_overflow(size, argument(arguments, state->signature.factor), &size))
		return UINT64_MAX;
	return size;
}
