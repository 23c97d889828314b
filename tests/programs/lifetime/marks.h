/* What the tests of start-up, windows and the API count, and how their programs fail. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The kernel's name for this thread's CPU time as its ticks have counted it. */
#define THREAD_TICKS_CLOCK (-4)

#define KEPT __attribute__((noipa, optimize("no-optimize-sibling-calls")))

#define EXPECT(condition)                                                                          \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "line %d: %s\n", __LINE__, #condition);                    \
			exit(99);                                                                  \
		}                                                                                  \
	} while (0)

static volatile long marks;

KEPT void mark(void)
{
	marks = marks * 3 + 1;
}

static inline __attribute__((always_inline)) void mark_times(int count)
{
	for (int i = 0; i < count; i++)
		mark();
}

static inline __attribute__((always_inline)) long long now_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/*
 * Uses this much of the thread's CPU time, however loaded the machine is. It seldom reads the
 * clock: that lets the scheduler switch threads between ticks, and CPU timers fire only at a tick.
 * It goes on until a tick has found it running, so that no period is left for the next function,
 * and says on standard error how long it really took.
 */
#define burn_ms(length) burn_ms_in(__func__, length)
static inline __attribute__((always_inline)) void burn_ms_in(const char *function, int length)
{
	const long long start = now_ms(CLOCK_THREAD_CPUTIME_ID);
	long long spent = 0, ticked = 0;
	char line[64];

	while (spent < length || ticked == now_ms(THREAD_TICKS_CLOCK)) {
		ticked = now_ms(THREAD_TICKS_CLOCK);
		for (volatile int i = 0; i < 1500000; i++) {
		}
		spent = now_ms(CLOCK_THREAD_CPUTIME_ID) - start;
	}
	const int size = snprintf(line, sizeof(line), "spent %s %lld\n", function, spent);

	EXPECT(write(STDERR_FILENO, line, (size_t)size) == size);
}

struct test_case {
	const char *name;
	void (*run)(void);
};

/* clang-format off */
#define CASE(name) {#name, name}
/* clang-format on */

/* Runs the case that the program's argument names. */
static inline int run_case(const struct test_case *cases, int argc, char **argv)
{
	EXPECT(argc == 2);
	while (cases->name != NULL && strcmp(cases->name, argv[1]) != 0)
		cases++;
	EXPECT(cases->name != NULL);
	cases->run();
	return 0;
}
