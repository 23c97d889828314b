/*
 * Loses nothing, in ways that a scan could mistake for leaks.
 * resize: threads move arrays of pointers with realloc, until standard input ends.
 * slack:  the only pointer lies beyond the size that was asked for.
 * fiber:  exits on a stack that is an array in main's, above frames that are still live.
 */
#include <pthread.h>
#include <ucontext.h>

#include "memory/planted.h"

#ifdef ASKS_USABLE_SIZE
#include <malloc.h>
#endif

#define THREADS 3
#define ITEMS 1000

static volatile int is_over;
static void **volatile global;
static pthread_barrier_t barrier;

static void *resize(void *unused)
{
	void **items = malloc(ITEMS * sizeof(*items));

	for (int i = 0; i < ITEMS; i++)
		items[i] = malloc(24);
	pthread_barrier_wait(&barrier);
	for (size_t round = 0; !is_over; round++) {
		void *in_the_way = malloc(ITEMS * sizeof(*items));

		USE(in_the_way);
		items = realloc(items, ITEMS * sizeof(*items) * (1 + round % 3 * 20));
		free(in_the_way);
		if (round % 32 == 0)
			usleep(1000);
	}
	for (int i = 0; i < ITEMS; i++)
		free(items[i]);
	free(items);
	return unused;
}

static void run_resizers(void)
{
	pthread_t threads[THREADS];

	pthread_barrier_init(&barrier, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, resize, NULL);
	pthread_barrier_wait(&barrier);
	await_test();
	is_over = 1;
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

APART static void use_slack(void)
{
#ifdef ASKS_USABLE_SIZE
	global = malloc(25);
	global[malloc_usable_size(global) / sizeof(*global) - 1] = malloc(100);
#endif
}

static void exit_on_fiber(void)
{
	exit(0);
}

APART static void switch_to(ucontext_t *fiber)
{
	void *volatile below_the_fiber = malloc(100);

	(void)below_the_fiber;
	setcontext(fiber);
	USE(&below_the_fiber);
}

int main(int argc, char **argv)
{
	struct {
		char stack[64 << 10];
		ucontext_t context;
	} fiber;

	if (argc > 1 && strcmp(argv[1], "resize") == 0)
		run_resizers();
	if (argc > 1 && strcmp(argv[1], "slack") == 0)
		use_slack();
	if (argc > 1 && strcmp(argv[1], "fiber") == 0) {
		getcontext(&fiber.context);
		fiber.context.uc_stack =
			(stack_t){.ss_sp = fiber.stack, .ss_size = sizeof(fiber.stack)};
		makecontext(&fiber.context, exit_on_fiber, 0);
		switch_to(&fiber.context);
	}
	wipe_stack();
	return puts("done") < 0;
}
