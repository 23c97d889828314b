/* The block table and the pools, against a plain array. */
#include "run_case.h"

#include "shadow/pool_index.h"

#define SPACE 40000U
/* The space straddles two pieces of the table. */
#define BASE (SHADOW_REGION_CELLS * SHADOW_GRANULARITY * 5 - SPACE / 2)
#define POOLS 3U

static struct block model[SPACE];
static bool is_occupied[SPACE];
static uint64_t random_state = 5;
static struct shadow *shadow;

static uint32_t draw(uint32_t limit)
{
	random_state = random_state * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)(random_state >> 33) % limit;
}

static bool occupy(size_t offset, uint64_t size, bool occupied)
{
	for (size_t i = 0; occupied && i < MAX_OF(size, 1); i++)
		if (offset + i >= SPACE || is_occupied[offset + i])
			return false;
	for (size_t i = 0; i < MAX_OF(size, 1); i++)
		is_occupied[offset + i] = occupied;
	return true;
}

/* Check's assertions write to a file when they pass, which is too slow here. */
static void check_off(void *count, uintptr_t address, struct block block)
{
	const struct block expected = model[address - BASE];

	if (block.counters != expected.counters || block.owner != expected.owner ||
	    block.size != expected.size)
		ck_abort_msg("wrong block at offset %zu", (size_t)(address - BASE));
	if (block.counters != 0)
		(void)occupy(address - BASE, block.size, false);
	model[address - BASE] = (struct block){0};
	*(size_t *)count += block.counters != 0;
}

static void never(void *context, uintptr_t address, struct block block)
{
	(void)context;
	ck_abort_msg("displaced %zx of %zu bytes", (size_t)address, (size_t)block.size);
}

static void count_block(void *count, uintptr_t address, struct block block)
{
	(void)address;
	*(size_t *)count += block.counters != 0;
}

static struct block draw_block(void)
{
	return (struct block){
		.counters = (1 + draw(1U << 27)) * (uint32_t)REFS_PER_COUNTERS,
		.owner = draw(POOL_OWNERS),
		.size = draw(50) == 0 ? CELL_LARGE - 2 + draw(5) : draw(40),
	};
}

static void put(size_t offset, struct block block)
{
	model[offset] = block;
	if (!shadow_put(shadow, BASE + offset, block, never, NULL))
		ck_abort_msg("no room");
}

START_TEST(neighbours_of_any_size_and_alignment_keep_apart)
{
	size_t taken = 0;

	shadow = shadow_new();
	for (size_t i = 0; i < 2000000; i++) {
		const size_t offset = draw(SPACE);
		const struct block block = draw_block();

		if (draw(8) != 0)
			check_off(&taken, BASE + offset, shadow_take(shadow, BASE + offset));
		else if (occupy(offset, block.size, true))
			put(offset, block);
	}
	ck_assert_uint_gt(taken, 10000);
}
END_TEST

START_TEST(a_block_at_a_live_address_displaces_the_old_one)
{
	const uint64_t sizes[] = {1, 100, (uint64_t)1 << 33, 2, 0, 16};
	size_t displaced = 0;

	shadow = shadow_new();
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		const struct block block = {8, 1, sizes[i]};

		ck_assert(shadow_put(shadow, BASE + (uintptr_t)_i, block, count_block, &displaced));
		ck_assert_uint_eq(displaced, i);
	}
	ck_assert_uint_eq(shadow_take(shadow, BASE + (uintptr_t)_i).size, 16);
	ck_assert_uint_eq(shadow_take(shadow, BASE + (uintptr_t)_i).counters, 0);
}
END_TEST

START_TEST(a_reset_takes_its_pool_and_no_other)
{
	struct pool_index *pools = pool_index_new();
	size_t in_pool[POOLS] = {0};
	uint32_t last_owner[2] = {0};

	shadow = shadow_new();
	for (size_t i = 0; i < 100000; i++) {
		const size_t offset = draw(SPACE);
		const uintptr_t pool = draw(POOLS);
		const uint32_t thread = draw(2);
		struct block block = draw_block();
		size_t taken = 0;

		if (draw(2000) == 0) {
			pool_index_reset(pools, &pool, shadow, check_off, &taken);
			ck_assert_uint_eq(taken, in_pool[pool]);
			in_pool[pool] = 0;
		} else if (occupy(offset, block.size, true)) {
			if (!pool_index_add(pools, pool, thread,
					    shadow_group(BASE + offset, block.size),
					    &last_owner[thread]))
				ck_abort_msg("no room");
			block.owner = last_owner[thread];
			put(offset, block);
			in_pool[pool]++;
		}
	}
	size_t rest = 0;

	pool_index_reset(pools, NULL, shadow, check_off, &rest);
	ck_assert_uint_gt(rest, 0);
	ck_assert_uint_eq(rest, in_pool[0] + in_pool[1] + in_pool[2]);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("blocks");

	tcase_add_test(tests, neighbours_of_any_size_and_alignment_keep_apart);
	tcase_add_loop_test(tests, a_block_at_a_live_address_displaces_the_old_one, 0,
			    SHADOW_GRANULARITY);
	tcase_add_test(tests, a_reset_takes_its_pool_and_no_other);
	return run_case("blocks", tests);
}
