/* Static allocators whose constant arguments clang drops. It prints the bytes that each gave. */
#include <stdio.h>

#define APART __attribute__((noinline))

struct pool {
	char *at;
};

static char slabs[3][1 << 16];
static struct pool only_pool = {slabs[0]};
static struct pool pools[2] = {{slabs[1]}, {slabs[2]}};

APART static void *pool_get(struct pool *pool, unsigned long size)
{
	pool->at += size;
	return pool->at - size;
}

APART static void *fixed_get(unsigned long size, struct pool *pool)
{
	pool->at += size;
	return pool->at - size;
}

APART static void *plain_get(double weight, struct pool *pool, unsigned long size)
{
	pool->at += size;
	pool->at[0] = (char)weight;
	return pool->at - size;
}

int main(int argc, char **argv)
{
	void *volatile block = argv;

	for (int i = 0; i < 100; i++) {
		block = pool_get(&only_pool, 9U + (unsigned)argc);
		block = fixed_get(48, &pools[argc - 1]);
		block = plain_get(i, &pools[argc], 20U + (unsigned)i);
	}
	printf("pool_get %td\nfixed_get %td\n", only_pool.at - slabs[0], pools[0].at - slabs[1]);
	printf("plain_get %td\n", pools[1].at - slabs[2]);
	return block == NULL;
}
