/*
 * stepped KIND [COUNT]: prints how many instructions one call of `target` takes, by
 * single-stepping. The call is made plainly, in a signal handler, after a longjmp out of a call, or
 * in one of COUNT fibers that are all suspended inside a call.
 */
#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <x86intrin.h>

#define WARM_UP_CALLS 20000
#define STEPPED_CALLS 20
#define TRAP_FLAG 0x100U
#define FIBER_STACK_BYTES 32768

static volatile long steps;
static long fewest = LONG_MAX;
static jmp_buf outside;
static ucontext_t scheduler, *running;

static void count_step(int signal)
{
	(void)signal;
	steps++;
}

__attribute__((noipa)) static void target(void (*inside)(void))
{
	if (inside != NULL)
		inside();
	__asm__ volatile("nop; nop; nop; nop; nop");
}

/* Keeps the least of several, since the profiler's periodic work falls into a few. */
__attribute__((noipa)) static void step_through(void (*action)(void), int is_stepped)
{
	steps = 0;
	__writeeflags(__readeflags() | (is_stepped ? TRAP_FLAG : 0));
	action();
	__writeeflags(__readeflags() & ~TRAP_FLAG);
	if (is_stepped && steps < fewest)
		fewest = steps;
}

static void call_target(void)
{
	target(NULL);
	__asm__ volatile("");
}

static void measure_calls(int signal)
{
	(void)signal;
	for (int left = WARM_UP_CALLS; left > 0; left--)
		step_through(call_target, left <= STEPPED_CALLS);
}

static void jump_out(void)
{
	longjmp(outside, 1);
}

static void yield(void)
{
	swapcontext(running, &scheduler);
}

static void fiber(void)
{
	for (;;)
		target(yield);
}

static void resume(void)
{
	swapcontext(&scheduler, running);
}

static void measure_fibers(long count)
{
	ucontext_t *fibers = calloc((size_t)count, sizeof(*fibers));

	for (long i = 0; i < count; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack =
			(stack_t){.ss_sp = malloc(FIBER_STACK_BYTES), .ss_size = FIBER_STACK_BYTES};
		makecontext(&fibers[i], fiber, 0);
	}
	for (long i = 0; i < 3 * count + STEPPED_CALLS; i++) {
		running = &fibers[i % count];
		step_through(resume, i >= 3 * count);
	}
	free(fibers);
}

int main(int argc, char **argv)
{
	(void)signal(SIGTRAP, count_step);
	(void)signal(SIGUSR1, measure_calls);
	if (strcmp(argv[1], "longjmp") == 0 && setjmp(outside) == 0)
		target(jump_out);
	if (strcmp(argv[1], "handler") == 0)
		(void)raise(SIGUSR1);
	else if (argc > 2)
		measure_fibers(strtol(argv[2], NULL, 10));
	else
		measure_calls(0);
	printf("%ld\n", fewest);
	return 0;
}
