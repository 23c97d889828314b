/* Macros for compiler attributes, arithmetic and atomics. Safe on the hit path. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* Tells the compiler what it cannot work out, so that it can drop a test. */
#define ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
/* Makes the compiler forget how the variable was computed. */
#define HIDE_VALUE(variable) __asm__("" : "+r"(variable))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((noinline, cold))
#define EXPORTED __attribute__((visibility("default")))
/* On a declaration, this lets other files address the symbol directly, not through the GOT. */
#define HIDDEN __attribute__((visibility("hidden")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
/* Calls `deinit` at scope exit. longjmp skips it: never use it around the program's code. */
#define AUTO(deinit) __attribute__((cleanup(deinit)))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))
#define ROUND_DOWN(value, unit) ((value) / (unit) * (unit))

/* For memory that another thread or process reads. On x86 these are plain moves. */
#define LOAD_ACQUIRE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE_RELEASE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)
#define FETCH_ADD(place, value) __atomic_fetch_add(&(place), (value), __ATOMIC_SEQ_CST)
#define EXCHANGE(place, value) __atomic_exchange_n(&(place), (value), __ATOMIC_SEQ_CST)
#define COMPARE_AND_SWAP(place, expected, value)                                                   \
	__sync_bool_compare_and_swap(&(place), (expected), (value))
/* A compiler barrier: a signal handler in this thread sees the accesses in program order. */
#define SIGNAL_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#define WORD_BYTES sizeof(uintptr_t)
