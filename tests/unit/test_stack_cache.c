/* The stack cache, on a stack that is an array. */
#include "run_case.h"

#include "stack/capture.h"

#define MAX_WORDS 40
/* Only every third word of the array identifies the stack. */
#define STRIDE 3
#define MISSES_ALLOWED 8

/* More words than an offset reaches. */
#define FAR 40000

static uintptr_t memory[2 * FAR + MAX_WORDS * STRIDE];
static struct stack_cache cache;
static struct stack_walker walker = {.cache = &cache};

static void set_stack(size_t count, uintptr_t seed)
{
	for (size_t i = 0; i < count; i++)
		memory[i * STRIDE] = 0x400000 + i * 16 + (i == count / 2 ? seed * 0x1000 : 0);
}

static const struct stack *find(uintptr_t bp)
{
	return stack_cache_find(walker.cache, (struct frame_cursor){memory, bp}, STACK_FINAL);
}

/* As a walk does after each miss. Returns the node that the cache then has for the stack. */
static node_id find_or_add(const struct walked_stack *walked, uintptr_t bp)
{
	for (size_t misses = 0; misses < MISSES_ALLOWED; misses++) {
		const struct stack *stack = find(bp);

		if (stack != NULL)
			return stack->node;
		stack_cache_add(walker.cache, (struct frame_cursor){memory, bp}, STACK_FINAL,
				walked);
	}
	return CCT_NO_ROOM;
}

static node_id find_or_admit(size_t count, uintptr_t bp, node_id node)
{
	struct stack_word words[MAX_WORDS];

	for (size_t i = 0; i < count; i++)
		words[count - 1 - i] = (struct stack_word){&memory[i * STRIDE], memory[i * STRIDE]};
	return find_or_add(&(struct walked_stack){words, count, bp != 0, node, 0}, bp);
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

/*
 * The bits of `shape` choose each frame's return address, which gives its size. Some frames lie
 * far away. A saved word of an inner frame counts only if the outermost frame says so, as a frame
 * pointer does.
 */
static size_t lay_out(uint32_t shape, struct stack_word *words)
{
	const size_t frames = 10;
	const bool needs_saved_word = shape >> (frames - 1) & 1;
	struct stack_word inner_first[MAX_WORDS];
	size_t count = 0;

	for (size_t i = 0, at = 0; i < frames; i++) {
		const uintptr_t bit = shape >> i & 1;

		memory[at] = 0x400000 + i * 16 + bit;
		inner_first[count++] = (struct stack_word){&memory[at], memory[at]};
		if (i == 1) {
			memory[at + 1] = shape >> frames;
			if (needs_saved_word)
				inner_first[count++] =
					(struct stack_word){&memory[at + 1], memory[at + 1]};
		}
		at += bit != 0 && i % 4 == 3 ? FAR : 2 + bit;
	}
	for (size_t i = 0; i < count; i++)
		words[i] = inner_first[count - 1 - i];
	return count;
}

START_TEST(stacks_that_share_inner_frames_keep_their_own_nodes)
{
	uint32_t random = 1;
	size_t hits = 0;

	ck_assert(stack_walker_init(&walker, MAX_WORDS, false));
	for (size_t i = 0; i < 100000; i++) {
		random = random * 1664525U + 1013904223U;

		const uint32_t shape = random >> 20;
		const node_id node = 1 + (shape & 1U << 9 ? shape : shape % (1U << 10));
		struct stack_word words[MAX_WORDS];
		const struct walked_stack walked = {words, lay_out(shape, words), false, node, 0};
		const node_id found = find_or_add(&walked, 0);

		/* The cache leaves out a stack that branches off from too many others. */
		if (found != node && found != CCT_NO_ROOM)
			ck_abort_msg("stack %u got node %u", node, found);
		hits += found == node;
	}
	ck_assert_uint_gt(hits, 1000);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("stack cache");

	tcase_add_loop_test(tests, every_word_of_a_stack_counts_and_no_other, 1, 20);
	tcase_add_test(tests, a_stack_that_depends_on_the_frame_pointer_needs_it_equal);
	tcase_add_test(tests, more_stacks_than_fit_never_get_each_others_nodes);
	tcase_add_test(tests, stacks_that_share_inner_frames_keep_their_own_nodes);
	return run_case("stack cache", tests);
}
