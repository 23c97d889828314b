/* Keeps argv[1] small blocks in a hash table of lists, with pointers across, and loses 1,000. */
#include <stdlib.h>

struct item {
	struct item *next, *other;
	long key;
};

static struct item **volatile table;

int main(int argc, char **argv)
{
	const size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 1000000;
	const size_t buckets = count / 4;

	for (int i = 0; i < 1000; i++)
		table = malloc(100);
	table = calloc(buckets, sizeof(void *));
	for (size_t i = 0; i < count; i++) {
		struct item *item = malloc(sizeof(*item));
		const size_t bucket = (size_t)random() % buckets;

		*item = (struct item){table[bucket], i % 8 ? NULL : table[i % buckets], (long)i};
		table[bucket] = item;
	}
	return 0;
}
