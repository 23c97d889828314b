/* Global, static, hidden and aliased functions, and allocators of each linkage. */
#include "tally.h"

COUNTED(, work_one)
COUNTED(, work_two)
COUNTED(static, work_static)
COUNTED(__attribute__((visibility("hidden"))), work_hidden)
COUNTED(, rest)

extern __typeof__(rest) __rest_impl __attribute__((alias("rest")));
extern __typeof__(rest) _rest __attribute__((alias("rest")));

static char pool[1 << 16];
static size_t used;

APART void *take(size_t size)
{
	return &pool[used += size];
}

extern __typeof__(take) take_too __attribute__((alias("take")));

static APART void *take_static(size_t size)
{
	return &pool[used += size + 1];
}

__attribute__((visibility("hidden"))) APART void *take_hidden(size_t size)
{
	return &pool[used += size + 2];
}

int main(void)
{
	REPEAT(11) work_one();
	REPEAT(12) work_two();
	REPEAT(13) work_static();
	REPEAT(14) work_hidden();
	REPEAT(15) rest();
	REPEAT(3) take(16), take_too(16), take_static(32), take_hidden(48);
	return 0;
}
