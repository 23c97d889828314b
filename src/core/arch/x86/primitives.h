/* Single instructions that C cannot express, and the processor's sizes. Include arch/cpu.h. */
#pragma once

#include <cpuid.h>

#include "base/compiler.h"

#define PAGE_BYTES ((size_t)4096)
#define CACHE_LINE_BYTES ((size_t)64)
#define HUGE_PAGE_BYTES ((size_t)2 << 20)

/* An i386 function may pop its arguments, or the address of the struct that it returns. */
#ifdef __x86_64__
#define CPU_MAX_POPPED_WORDS 0
#else
#define CPU_MAX_POPPED_WORDS 64
#endif

/* The address of this thread's control block. */
ALWAYS_INLINE uintptr_t cpu_thread_pointer(void)
{
	uintptr_t block;

#ifdef __x86_64__
	__asm__("mov %%fs:0, %0" : "=r"(block));
#else
	__asm__("mov %%gs:0, %0" : "=r"(block));
#endif
	return block;
}

#ifdef __x86_64__
#define CPU_THREAD_SEGMENT "%%fs"
#else
#define CPU_THREAD_SEGMENT "%%gs"
#endif

/* The 32 bits at an offset from this thread's control block. */
ALWAYS_INLINE uint32_t cpu_thread_word(intptr_t offset)
{
	uint32_t word;

	__asm__ volatile("mov " CPU_THREAD_SEGMENT ":(%1), %0" : "=r"(word) : "r"(offset));
	return word;
}

ALWAYS_INLINE void cpu_set_thread_word(intptr_t offset, uint32_t word)
{
	__asm__ volatile("mov %1, " CPU_THREAD_SEGMENT ":(%0)"
			 :
			 : "r"(offset), "r"(word)
			 : "memory");
}

ALWAYS_INLINE uint64_t cpu_cycles(void)
{
	return __builtin_ia32_rdtsc();
}

/* Whether cpu_cycles ticks at one rate in every power state. */
static inline bool cpu_cycles_are_steady(void)
{
	const unsigned power_management_leaf = 0x80000007, invariant_counter = 1U << 8;
	unsigned a, b, c, d;

	return __get_cpuid(power_management_leaf, &a, &b, &c, &d) && (d & invariant_counter);
}

/* With BMI, and enabled by the kernel. Slow in a virtual machine. */
static inline bool cpu_has_avx2(void)
{
	const unsigned wanted = bit_AVX2 | bit_BMI, sse_and_avx_state = 6;
	unsigned a, b, c, d;

	__cpuid(1, a, b, c, d);
	if (!(c & bit_OSXSAVE))
		return false;
	__asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
	if ((a & sse_and_avx_state) != sse_and_avx_state)
		return false;
	__cpuid_count(7, 0, a, b, c, d);
	return (b & wanted) == wanted;
}

/* `*a == b ? *then : otherwise`, by cmov: for a choice that no branch predictor could learn. */
ALWAYS_INLINE uint32_t cpu_select_if_equal(const uint32_t *a, uint32_t b, const uint32_t *then,
					   uint32_t otherwise)
{
	__asm__("cmp %1, %2; cmove %3, %0" : "+r"(otherwise) : "r"(b), "m"(*a), "m"(*then) : "cc");
	return otherwise;
}
