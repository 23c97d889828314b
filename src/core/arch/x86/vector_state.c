#include "arch/vector_state.h"

#include <cpuid.h>

#include "base/compiler.h"

#include "arch/x86/direction.h"

#include "base/hit_path.h"

/* x87, SSE, AVX and the three parts of AVX-512. Compilers do not touch the rest unasked. */
#define COMPONENTS 0xe7
#define LEGACY_BYTES 512
#define HEADER_WORDS 8
#define EXTENDED_BYTES 2112

#ifdef __x86_64__
#define WIDE "64"
#else
#define WIDE ""
#endif

struct saved_state {
	_Alignas(64) uint8_t legacy[LEGACY_BYTES];
	uint64_t header[HEADER_WORDS];
	uint8_t extended[EXTENDED_BYTES];
};

static bool has_xsave(void)
{
	static enum {
		UNKNOWN,
		ABSENT,
		PRESENT
	} xsave;

	/* Asked once: a virtual machine makes cpuid slow. */
	if (LOAD_ACQUIRE(xsave) == UNKNOWN) {
		unsigned a, b, c, d;

		__cpuid(1, a, b, c, d);
		STORE_RELEASE(xsave, c & bit_OSXSAVE ? PRESENT : ABSENT);
	}
	return LOAD_ACQUIRE(xsave) == PRESENT;
}

static void call_forwards(void (*work)(void *context), void *context)
{
	const bool was_set = direction_clear();

	work(context);
	direction_restore(was_set);
}

void vector_state_keep(void (*work)(void *context), void *context)
{
	struct saved_state state;

	if (!has_xsave()) {
		__asm__ volatile("fxsave" WIDE " %0" : "=m"(state));
		call_forwards(work, context);
		__asm__ volatile("fxrstor" WIDE " %0" : : "m"(state));
		return;
	}
	for (size_t i = 0; i < HEADER_WORDS; i++)
		state.header[i] = 0;
	__asm__ volatile("xsave" WIDE " %0" : "+m"(state) : "a"(COMPONENTS), "d"(0));
	call_forwards(work, context);
	__asm__ volatile("xrstor" WIDE " %0" : : "m"(state), "a"(COMPONENTS), "d"(0));
}
