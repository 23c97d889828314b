/*
 * A unit test which asserts that a block of code allocates nothing.
 *
 *	cc no_allocation_test.c $(pkg-config --cflags --libs trapprof) && ./a.out
 *
 * Build it with -DREGRESSION to see it fail, and `trapprof-report` to see who allocated.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <trapprof.h>

/* The code under test: it must not allocate, however long the text. */
static size_t count_words(const char *text)
{
	size_t count = 0;

#ifdef REGRESSION
	char *copy = strdup(text);

	for (const char *word = strtok(copy, " "); word != NULL; word = strtok(NULL, " "))
		count++;
	free(copy);
#else
	for (text += strspn(text, " "); *text != '\0'; text += strspn(text, " ")) {
		text += strcspn(text, " ");
		count++;
	}
#endif
	return count;
}

static uint64_t allocations_so_far(void)
{
	uint64_t count = 0;

	/* Without a run the count would stay zero, and the test would pass on nothing. */
	if (trapprof_thread_counts(&count, NULL) != 0)
		abort();
	return count;
}

int main(void)
{
	/* Start before any thread does. Under the launcher, a run is recording already. */
	if (!trapprof_running() && trapprof_start("no_allocation_test.tprof", "--objects") != 0) {
		(void)fprintf(stderr, "cannot start: %s\n", trapprof_error());
		return EXIT_FAILURE;
	}

	const uint64_t before = allocations_so_far();
	const size_t words = count_words("  no heap  was harmed");
	const uint64_t allocations = allocations_so_far() - before;

	trapprof_stop();
	printf("%zu words, %" PRIu64 " allocations\n", words, allocations);
	return words == 4 && allocations == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
