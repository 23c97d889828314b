/*
 * Each function's name starts with the class that all its blocks must get. The test knows their
 * sizes: every block has 40 bytes, unless the function says otherwise.
 */
#include <malloc.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "memory/planted.h"

struct node {
	struct node *next;
	char rest[40 - sizeof(void *)];
};

#define MAKER(name)                                                                                \
	APART static struct node *name(struct node *next)                                          \
	{                                                                                          \
		struct node *node = malloc(sizeof(*node));                                         \
                                                                                                   \
		node->next = next;                                                                 \
		USE(node);                                                                         \
		return node;                                                                       \
	}

MAKER(lost_alone)
MAKER(lost_list)
MAKER(lost_cycle)
MAKER(lost_behind_reused_chunk)
MAKER(lost_in_ended_thread)
MAKER(lost_in_child)
MAKER(possible_interior)
MAKER(possible_tagged)
MAKER(reachable_global)
MAKER(reachable_thread_local)
MAKER(reachable_stack)
MAKER(reachable_mapping)
MAKER(reachable_closed_mapping)
MAKER(reachable_epoll)
MAKER(reachable_from_inherited)

static void *volatile kept[1000];
static struct node *volatile global;
static char *volatile interior;
static volatile uint64_t tagged;
static __thread struct node *volatile thread_local;
static pthread_barrier_t barrier;

APART static void *reachable_reused(void)
{
	void *block = malloc(sizeof(struct node));

	USE(block);
	return block;
}

/* The chunk that held the only pointer is handed out again, and never written. */
APART static void lose_behind_reused_chunks(void)
{
	for (int i = 0; i < 1000; i++) {
		struct node **holder = malloc(sizeof(struct node));

		holder[3] = lost_behind_reused_chunk(NULL);
		USE(holder);
		free(holder);
		kept[i] = reachable_reused();
	}
}

static void *end_early(void *unused)
{
	struct node *volatile on_stack = lost_in_ended_thread(NULL);

	(void)on_stack;
	return unused;
}

static void *stay(void *unused)
{
	struct node *volatile on_stack = reachable_stack(NULL);

	thread_local = reachable_thread_local(NULL);
	wipe_stack();
	pthread_barrier_wait(&barrier);
	while (on_stack != NULL)
		pause();
	return unused;
}

APART static void keep_in_mappings(void)
{
	struct node **pages =
		mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	pages[0] = reachable_mapping(NULL);
	pages[4096 / sizeof(void *)] = reachable_closed_mapping(NULL);
	mprotect((char *)pages + 4096, 4096, PROT_NONE);
}

APART static void keep_in_kernel(void)
{
	struct epoll_event event = {.events = EPOLLIN, .data.ptr = reachable_epoll(NULL)};
	int ends[2];

	if (pipe(ends) != 0 || epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &event) != 0)
		abort();
}

APART static void plant(void)
{
	pthread_t threads[2];

	for (int i = 0; i < 100; i++)
		lost_alone(NULL);
	lost_list(lost_list(lost_list(NULL)));

	struct node *first = lost_cycle(NULL);

	first->next = lost_cycle(lost_cycle(lost_cycle(first)));
	lose_behind_reused_chunks();
	global = reachable_global(reachable_global(NULL));
	interior = (char *)possible_interior(NULL) + 20;
	tagged = (uintptr_t)possible_tagged(NULL) | (sizeof(void *) == 8 ? 0xfff8ULL << 48 : 1);
	thread_local = reachable_thread_local(NULL);
	keep_in_mappings();
	keep_in_kernel();
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&threads[0], NULL, stay, NULL);
	pthread_barrier_wait(&barrier);
	pthread_create(&threads[1], NULL, end_early, NULL);
	pthread_join(threads[1], NULL);
}

APART static void plant_in_child(void)
{
	lost_in_child(NULL);
	global->next->next = reachable_from_inherited(NULL);
}

int main(int argc, char **argv)
{
	plant();
	wipe_stack();
	if (argc > 1 && strcmp(argv[1], "wait") == 0)
		await_test();
	if (argc > 1 && strcmp(argv[1], "fork") == 0 && fork() == 0)
		plant_in_child();
	for (int i = 0; argc > 1 && strcmp(argv[1], "crowd") == 0 && i < 300; i++) {
		if (fork() == 0) {
			plant_in_child();
			break;
		}
		wait(NULL);
	}
	wait(NULL);
	wipe_stack();
	return 0;
}
