/* Built with and without GC_DEBUG. Threads then allocate through many collections. */
#define GC_THREADS
#include <gc/gc.h>
#include <gc/gc_typed.h>
#include <pthread.h>

#include "allocators/books.h"

#define THREADS 3
#define LINKS 30000

static void *stored;

SEEDS(GC_MALLOC(size))

SITE(malloc, 11, GC_MALLOC(11), GC_FREE(block))
SITE(large, 130000, GC_MALLOC(130000), GC_FREE(block))
SITE(atomic, 17, GC_MALLOC_ATOMIC(17), GC_FREE(block))
SITE(uncollectable, 19, GC_MALLOC_UNCOLLECTABLE(19), GC_FREE(block))
SITE(atomic_uncollectable, 23, GC_MALLOC_ATOMIC_UNCOLLECTABLE(23), GC_FREE(block))
SITE(off_page, 29000, GC_MALLOC_IGNORE_OFF_PAGE(29000), GC_FREE(block))
SITE(atomic_off_page, 31000, GC_MALLOC_ATOMIC_IGNORE_OFF_PAGE(31000), GC_FREE(block))
SITE(typed, 40, GC_MALLOC_EXPLICITLY_TYPED(40, GC_make_descriptor((GC_word[]){1}, 1)), (void)0)
SITE(typed_array, 3 * 48, GC_CALLOC_EXPLICITLY_TYPED(3, 48, GC_make_descriptor((GC_word[]){1}, 1)),
     (void)0)
SITE(memalign, 43, GC_memalign(64, 43), (void)0)
SITE(posix_memalign, 47, GC_posix_memalign(&stored, 64, 47) == 0 ? stored : NULL, (void)0)
SITE(strdup, sizeof(TEXT), GC_STRDUP(TEXT), GC_FREE(block))
SITE(strndup, 7, GC_STRNDUP(TEXT, 6), GC_FREE(block))
SITE(realloc, 530, GC_REALLOC(by_seed(8), 530), GC_FREE(block))

/* Only this thread's registers and stack keep the list alive. */
APART static void *by_threads(void *unused)
{
	void **list = NULL;
	size_t length = 0;

	for (int i = 0; i < LINKS; i++) {
		void **link = GC_MALLOC(64);

		*link = list;
		list = link;
	}
	for (; list != NULL && length <= LINKS; list = *list)
		length++;
	if (length != LINKS)
		abort();
	return unused;
}

int main(void)
{
	pthread_t threads[THREADS];

	GC_INIT();
	run_sites();

	const GC_word collections = GC_get_gc_no();

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, by_threads, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	print_books("by_threads", THREADS * LINKS, THREADS * LINKS * 64, 0);
	return GC_get_gc_no() == collections;
}
