/* Maps, cuts, protects and moves ranges at random in one field, whose bounds it prints. */
#include <pthread.h>
#include <sys/mman.h>

#include "memory/planted.h"

#define PAGE 4096
#define PAGES 6000
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

static char *field;

#define CALLER(name, call)                                                                         \
	APART static void name(char *at, size_t size, char *to, size_t new_size)                   \
	{                                                                                          \
		(void)at, (void)to, (void)new_size;                                                \
		USE((uintptr_t)(call));                                                            \
	}

CALLER(by_mmap, mmap(at, size, PROT_READ | PROT_WRITE, ANONYMOUS | MAP_FIXED, -1, 0))
CALLER(by_reserving, mmap(at, size, PROT_NONE, ANONYMOUS | MAP_FIXED, -1, 0))
CALLER(by_mprotect, mprotect(at, size, PROT_READ | PROT_WRITE))
CALLER(by_closing, mprotect(at, size, PROT_NONE))
CALLER(by_mremap, mremap(at, size, new_size, MREMAP_MAYMOVE | MREMAP_FIXED, to))
CALLER(by_resizing, mremap(at, size, new_size, 0))
CALLER(by_sbrk, sbrk((intptr_t)size))
CALLER(by_malloc, malloc(size))

static size_t some_pages(void)
{
	return 1 + (size_t)rand() % (rand() % 16 == 0 ? 1500 : 12);
}

/* A hole is filled at once, so that nobody else maps anything into the field. */
static void step(void)
{
	const size_t size = some_pages() * PAGE;
	const size_t new_size = some_pages() * PAGE;
	char *at = field + (size_t)rand() % (PAGES - 1500) * PAGE;
	char *to = field + (size_t)rand() % (PAGES - 1500) * PAGE;

	switch (rand() % 8) {
	case 0:
		munmap(at, size - 100);
		by_reserving(at, size, NULL, 0);
		break;
	case 1:
		by_mprotect(at, size, NULL, 0);
		break;
	case 2:
		by_closing(at, size, NULL, 0);
		break;
	case 3:
		by_mmap(at, size, NULL, 0);
		by_mremap(at, size, to, new_size);
		by_reserving(at, size, NULL, 0);
		break;
	case 4:
		by_mmap(at, size, NULL, 0);
		by_resizing(at, size, NULL, new_size);
		if (new_size < size)
			by_reserving(at + new_size, size - new_size, NULL, 0);
		break;
	default:
		by_mmap(at, size - 1, NULL, 0);
	}
}

static void *take_turn(void *steps)
{
	for (uintptr_t i = 0; i < (uintptr_t)steps; i++)
		step();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	srand(argc > 1 ? (unsigned)atoi(argv[1]) : 1);
	by_malloc(NULL, 100, NULL, 0);
	by_malloc(NULL, 8 << 20, NULL, 0);
	by_sbrk(NULL, 5 * PAGE, NULL, 0);
	by_sbrk(NULL, -(size_t)(2 * PAGE), NULL, 0);
	field = mmap(NULL, (size_t)(PAGES + 1) * PAGE, PROT_NONE, ANONYMOUS, -1, 0);
	printf("%zu %d\n", (size_t)field, PAGES * PAGE);
	take_turn((void *)300);
	pthread_create(&thread, NULL, take_turn, (void *)300);
	return pthread_join(thread, NULL);
}
