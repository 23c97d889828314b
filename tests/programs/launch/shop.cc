// A private allocator and two callers. Prints its own counts; the argument is its exit status.
#include <cstdio>
#include <cstdlib>

#define KEPT __attribute__((noipa))

static char arena[1 << 20];
static size_t used, calls;

extern "C" KEPT void *my_alloc(size_t size)
{
	calls++;
	used += size;
	return arena + used - size;
}

namespace shop
{
KEPT void add_item(int count)
{
	while (count-- > 0)
		*static_cast<char *>(my_alloc(16)) = 1;
}

KEPT void add_order(long count)
{
	while (count-- > 0)
		*static_cast<char *>(my_alloc(100)) = 1;
}
} // namespace shop

__attribute__((constructor)) static void announce()
{
	puts("started");
	fflush(stdout);
}

int main(int argc, char **argv)
{
	shop::add_item(1200);
	shop::add_order(34);
	printf("%zu\n", calls);
	return argc > 1 ? atoi(argv[1]) : 0;
}
