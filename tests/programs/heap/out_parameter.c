/* An allocator that fails with status 1, and leaves the last block in the caller's variable. */
static char arena[64];
static volatile int used;

__attribute__((noinline)) int obtain(void **block, int size)
{
	if (size > 32)
		return 1;
	*block = arena + used;
	used += size;
	return 0;
}

__attribute__((noinline)) void release(void *block)
{
	used += block == 0;
}

int main(void)
{
	static volatile int sizes[] = {9, 100};
	void *block = 0;

	return obtain(&block, sizes[0]) + !obtain(&block, sizes[1]);
}
