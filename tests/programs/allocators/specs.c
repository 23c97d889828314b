/* One allocator for each form of a SPEC: see specs.patches. */
#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "allocators/books.h"

#ifdef __x86_64__
#define IN_REGISTERS
/* The upper half of an int's register may hold anything. */
#define WITH_JUNK(value) ((uintptr_t)0xdead << 32 | (value))
#else
#define IN_REGISTERS __attribute__((regparm(2)))
#define WITH_JUNK(value) (value)
#endif

/* Blocks are packed, so that most are unaligned. */
static char arena[1 << 20];
static size_t used;
static void *stored;

static inline void *carve(size_t size)
{
	used += size;
	return &arena[used - size];
}

APART void *take(size_t size)
{
	return carve(size);
}

APART void give(void *block)
{
	stored = block;
}

APART void give_third(int tag, size_t size, void *block)
{
	stored = (char *)block + tag + size;
}

APART void *take_node(void)
{
	return carve(48);
}

APART void *take_table(size_t rows, size_t columns, size_t extra)
{
	return carve(16 + rows * columns * 4 + extra);
}

APART void *take_int(uintptr_t size)
{
	return carve((uint32_t)size);
}

APART void *take_unsigned(uintptr_t count, uintptr_t size)
{
	return carve((size_t)(uint32_t)count * (uint32_t)size);
}

APART IN_REGISTERS void *take_by_register(size_t count, size_t size)
{
	return carve(count * size);
}

APART void *take_late(int a, int b, int c, int d, int e, size_t count, size_t size, void **result)
{
	*result = carve(count * size + (size_t)(a + b + c + d + e));
	return NULL;
}

APART void give_late(int a, int b, int c, int d, int e, int f, void *block)
{
	stored = (char *)block + a + b + c + d + e + f;
}

APART char *join(const char *left, const char *right)
{
	char *joined = carve(strlen(left) + strlen(right) + 1);

	(void)stpcpy(stpcpy(joined, left), right);
	return joined;
}

APART __attribute__((format(printf, 1, 2))) char *format(const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	const int length = vsnprintf(&arena[used], 1000, pattern, arguments);

	va_end(arguments);
	return carve((size_t)length + 1);
}

APART int take_into(void **result, size_t size)
{
	if (size > sizeof(arena))
		return ENOMEM;
	*result = carve(size);
	return 0;
}

/* As Lua's: one function for all three jobs. */
APART void *manage(void *state, void *old, size_t old_size, size_t size)
{
	(void)state, (void)old, (void)old_size;
	return size == 0 || size > sizeof(arena) ? NULL : carve(size);
}

APART size_t shrink(void *block, size_t size)
{
	stored = block;
	return size <= 100 ? size : 100;
}

APART void give_list(size_t offset, void *first)
{
	stored = (char *)first + offset;
}

APART void *take_or_die(size_t size)
{
	void *block = take(size);

	if (block == NULL)
		abort();
	return block;
}

/* Its own heap, whose blocks are also blocks of the first. */
APART void *take_boxed(size_t size)
{
	return (char *)take(size + 8) + 8;
}

APART void give_boxed(void *block)
{
	give((char *)block - 8);
}

APART static void *after_failures(void *block)
{
	void *result = block;

	return manage(NULL, block, 0, SIZE_MAX / 2) == NULL &&
			       take_into(&result, SIZE_MAX / 2) != 0 && shrink(block, 200) == 100
		       ? block
		       : NULL;
}

SEEDS(take(size))

/* The list ends in a ring, which must not hang the profiler. */
APART static void drop_with_others(void *block)
{
	void *links[] = {by_seed(16), block, by_seed(16), by_seed(16)};

	for (size_t i = 0; i < 4; i++)
		memcpy((char *)links[i] + 8, &links[i < 3 ? i + 1 : 2], sizeof(void *));
	give_list(8, links[0]);
}

SITE(defaults, 11, take(11), give(block))
SITE(constant, 48, take_node(), give_third(1, 48, block))
SITE(sum_of_products, 16 + 3 * 5 * 4 + 7, take_table(3, 5, 7), give(block))
SITE(int, 13, take_int(WITH_JUNK(13)), give(block))
SITE(unsigned, 3 * 17, take_unsigned(WITH_JUNK(3), WITH_JUNK(17)), give(block))
SITE(registers, 2 * 19, take_by_register(2, 19), give(block))
SITE(stack_arguments, 3 * 23, take_late(0, 0, 0, 0, 0, 3, 23, &stored) == NULL ? stored : NULL,
     give_late(1, 2, 3, 4, 5, 6, block))
SITE(strlen, 20 + 3 + 1, join(TEXT, "abc"), give(block))
SITE(strlen_of_result, 30, format("%29d", 1), give(block))
SITE(stored_result, 31, take_into(&stored, 31) == 0 ? stored : NULL, give(block))
SITE(realloc_of_null, 37, manage(NULL, NULL, 5, 37), manage(NULL, block, 37, 0))
SITE(realloc, 41, manage(NULL, by_seed(8), 8, 41), give(block))
SITE(in_place, 43, shrink(by_seed(100), 43) == 43 ? stored : NULL, give(block))
SITE(failures, 100, after_failures(take(100)), give(block))
SITE(list, 47, take(47), drop_with_others(block))
SITE(wrapper, 53, take_or_die(53), give(block))
SITE(two_heaps, 59 + 8, take_boxed(59), give_boxed(block))

int main(void)
{
	return run_sites();
}
