/*
 * A hazard is one program that tests/cli/test_hazards.py runs bare and under every engine. Both
 * runs must give the same output and status, and the profile must hold what the program expects.
 *
 * Its first comment may hold these settings, one a line. Those marked + may repeat.
 *
 *   trapprof: OPTIONS       + a way to profile it; by default --func=target*, and with --time
 *   cflags: FLAGS           more flags for the compiler
 *   bits: 32|64             the only size that it builds in
 *   needs: WHAT             "root", or a flag of /proc/cpuinfo
 *   library: NAME FLAGS     + also build this file with -DLIBRARY, as libNAME.so on the RUNPATH
 *   helper: NAME FLAGS      + also build this file as that program
 *   args: WORDS             its arguments; here and in cflags, {NAME} is such a file's path
 *   status: N|SIGNAME       how it ends, if not with 0
 *   refusable: ENGINE GLOB  + that engine may refuse those functions, with a reason
 *   warning: REGEX          + the report must give such a warning
 *   may-warn: REGEX         + it may give such a one; any other is a failure
 *   may-lose: KIND[=MOST].. the fields of the report's "losses" that need not be zero
 *
 * The expect_ functions say what the profile must hold. What several calls or processes expect of
 * the same thing is added up. They write to standard error, so their figures may vary between runs.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMES 100
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The compiler neither inlines nor clones it, and its callers assume nothing of its body. */
#ifdef __cplusplus
#define OPAQUE extern "C" __attribute__((noipa))
#else
#define OPAQUE __attribute__((noipa))
#endif

#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))

__attribute__((noreturn, unused)) static void check_failed(const char *condition, const char *file,
							   int line)
{
	dprintf(STDERR_FILENO, "%s:%d: not so: %s (errno %d)\n", file, line, condition, errno);
	_exit(99);
}

/* Takes nothing from the heap, and works in a signal handler. */
static inline void expect(const char *kind, const char *subject, long least, long most)
{
	char line[256];
	int length =
		snprintf(line, sizeof(line), "expect %s %ld %ld %s\n", kind, least, most, subject);

	CHECK(write(STDERR_FILENO, line, length) == length);
}

/* The probes on the functions that match the glob have this many hits. */
static inline void expect_calls(const char *function, long count)
{
	expect("calls", function, count, count);
}

/* So many hits have a stack that ends in this glob. From "main;", it must reach _start too. */
static inline void expect_stack(const char *frames, long count)
{
	expect("stack", frames, count, count);
}

/* "TOTAL REGEX": that field of the report's totals, for the stacks through such a function. */
static inline void expect_total(const char *total_and_focus, long value)
{
	expect("total", total_and_focus, value, value);
}

/* Keeps the compiler from removing an allocation. */
static inline void *used(void *block)
{
	__asm__ volatile("" : "+r"(block) : : "memory");
	return block;
}

static inline void await_success(pid_t child)
{
	int status;

	CHECK(child > 0 && waitpid(child, &status, 0) == child);
	CHECK(status == 0);
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, run, argument) == 0);
	return thread;
}

static inline void *join_thread(pthread_t thread)
{
	void *result;

	CHECK(pthread_join(thread, &result) == 0);
	return result;
}

static inline void run_threads(size_t count, void *(*run)(void *))
{
	pthread_t threads[count];

	for (size_t i = 0; i < count; i++)
		threads[i] = start_thread(run, (void *)i);
	for (size_t i = 0; i < count; i++)
		join_thread(threads[i]);
}

static inline void *map_memory(size_t size, int protection)
{
	void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

/* A stack above a guard page, so that an overflow is a crash. */
static inline char *map_stack(size_t size)
{
	char *guard = (char *)map_memory(4096 + size, PROT_READ | PROT_WRITE);

	CHECK(mprotect(guard, 4096, PROT_NONE) == 0);
	return guard + 4096;
}
