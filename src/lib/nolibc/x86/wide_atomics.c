/* On i386 without x87 or SSE moves, GCC leaves 64-bit atomics to libatomic. These replace it. */
#include "base/compiler.h"

#include "base/hit_path.h"

#ifdef __i386__
#define WIDE_UPDATE(name, symbol, result)                                                          \
	HIDDEN uint64_t name(uint64_t *place, uint64_t value, int order) __asm__(symbol);          \
	uint64_t name(uint64_t *place, uint64_t value, int order)                                  \
	{                                                                                          \
		uint64_t old;                                                                      \
                                                                                                   \
		(void)order;                                                                       \
		do                                                                                 \
			old = *(volatile uint64_t *)place;                                         \
		while (!COMPARE_AND_SWAP(*place, old, result));                                    \
		return old;                                                                        \
	}

WIDE_UPDATE(wide_store, "__atomic_store_8", value)
WIDE_UPDATE(wide_exchange, "__atomic_exchange_8", value)
WIDE_UPDATE(wide_fetch_add, "__atomic_fetch_add_8", old + value)
WIDE_UPDATE(wide_fetch_xor, "__atomic_fetch_xor_8", old ^ value)

HIDDEN uint64_t wide_load(uint64_t *place, int order) __asm__("__atomic_load_8");
uint64_t wide_load(uint64_t *place, int order)
{
	(void)order;
	return __sync_val_compare_and_swap(place, 0, 0);
}
#endif
