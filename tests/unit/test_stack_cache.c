/* The stack cache, on a stack that is an array. */
#include "run_case.h"

#include "stack/capture.h"

#define MAX_WORDS 40
/* Only every third word of the array identifies the stack. */
#define STRIDE 3
#define MISSES_ALLOWED 100

static uintptr_t memory[MAX_WORDS * STRIDE];
static struct stack_walker walker;

static void set_stack(size_t count, uintptr_t seed)
{
	for (size_t i = 0; i < count; i++)
		memory[i * STRIDE] = 0x400000 + i * 16 + (i == count / 2 ? seed * 0x1000 : 0);
}

static const struct stack *find(uintptr_t bp)
{
	uint32_t hash;

	return stack_cache_find(walker.cache, (struct frame_cursor){memory, bp}, &hash);
}

/* As a walk does after each miss. Returns the node that the cache then has for the stack. */
static node_id find_or_admit(size_t count, uintptr_t bp, node_id node)
{
	struct stack_word words[MAX_WORDS];

	for (size_t i = 0; i < count; i++)
		words[count - 1 - i] = (struct stack_word){&memory[i * STRIDE], memory[i * STRIDE]};
	for (size_t misses = 0; misses < MISSES_ALLOWED; misses++) {
		uint32_t hash;
		const struct stack *stack =
			stack_cache_find(walker.cache, (struct frame_cursor){memory, bp}, &hash);

		if (stack != NULL)
			return stack->node;
		stack_cache_admit(walker.cache, hash, STACK_FINAL, words, count, bp,
				  (struct stack){.node = node});
	}
	return CCT_NO_ROOM;
}

START_TEST(every_word_of_a_stack_counts_and_no_other)
{
	const size_t count = (size_t)_i;

	ck_assert(stack_walker_init(&walker, MAX_WORDS, false));
	set_stack(count, 0);
	ck_assert_uint_eq(find_or_admit(count, 0, 77), 77);
	for (size_t i = 0; i < count * STRIDE; i++) {
		memory[i] ^= ~(UINTPTR_MAX >> 1);
		ck_assert((find(0) == NULL) == (i % STRIDE == 0));
		memory[i] ^= ~(UINTPTR_MAX >> 1);
	}
	stack_walker_forget(&walker);
	ck_assert_ptr_null(find(0));
}
END_TEST

START_TEST(a_stack_that_depends_on_the_frame_pointer_needs_it_equal)
{
	ck_assert(stack_walker_init(&walker, MAX_WORDS, false));
	set_stack(10, 0);
	ck_assert_uint_eq(find_or_admit(10, 0x7000, 1), 1);
	ck_assert_ptr_null(find(0x7010));
	ck_assert_uint_eq(find_or_admit(10, 0x7010, 2), 2);
	ck_assert_uint_eq(find_or_admit(10, 0x7000, 3), 1);
}
END_TEST

START_TEST(more_stacks_than_fit_never_get_each_others_nodes)
{
	ck_assert(stack_walker_init(&walker, MAX_WORDS, false));
	for (uint32_t i = 0; i < 20000; i++) {
		const node_id node = 1 + i * 7 % 5000;

		set_stack(MAX_WORDS, node);
		if (find_or_admit(MAX_WORDS, 0, node) != node)
			ck_abort_msg("wrong node for stack %u", node);
	}
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("stack cache");

	tcase_add_loop_test(tests, every_word_of_a_stack_counts_and_no_other, 1, 14);
	tcase_add_test(tests, a_stack_that_depends_on_the_frame_pointer_needs_it_equal);
	tcase_add_test(tests, more_stacks_than_fit_never_get_each_others_nodes);
	return run_case("stack cache", tests);
}
