/* Allocates known amounts from known callers. With an argument: more orders, and no audit. */
#include <pthread.h>
#include <stdlib.h>

#define FUNCTION __attribute__((noinline, noclone)) static

static void *volatile kept;

FUNCTION void take_order(void)
{
	kept = malloc(100); /* the order */
	free(kept);
}

FUNCTION void keep_receipt(void)
{
	kept = malloc(3000);
}

FUNCTION void audit(void)
{
	for (int i = 0; i < 200; i++) {
		kept = malloc(24);
		free(kept);
	}
}

FUNCTION void haggle(int rounds);

FUNCTION void counter_offer(int rounds)
{
	haggle(rounds - 1);
	take_order();
}

FUNCTION void haggle(int rounds)
{
	if (rounds > 0)
		counter_offer(rounds);
	keep_receipt();
}

FUNCTION void serve(int orders)
{
	for (int i = 0; i < orders; i++)
		take_order(); /* each customer */
	haggle(4);
}

FUNCTION void *pack_boxes(void *unused)
{
	void *volatile boxes[300];

	pthread_setname_np(pthread_self(), "packer");
	for (int i = 0; i < 300; i++)
		boxes[i] = calloc(10, 100);
	for (int i = 0; i < 300; i++)
		free(boxes[i]);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t packer;

	(void)argv;
	serve(argc > 1 ? 1500 : 1000);
	if (argc == 1)
		audit();
	return pthread_create(&packer, NULL, pack_boxes, NULL) || pthread_join(packer, NULL);
}
