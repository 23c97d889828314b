/* The shadow and the index of pools, against a plain map. */
#include "run_case.h"

#include <bsd/sys/tree.h>
#include <pthread.h>
#include <stdio.h>

#include "format/shadow_listing.h"
#include "shadow/pool_index.h"

#define BASE ((uintptr_t)0x30000000 - 20000)
#define POOLS 3U
#define THREADS 4U

struct model_block {
	RB_ENTRY(model_block) link;
	uintptr_t address;
	struct block block;
};

static int compare(const struct model_block *a, const struct model_block *b)
{
	return (a->address > b->address) - (a->address < b->address);
}

static RB_HEAD(model, model_block) model;
RB_GENERATE(model, model_block, link, compare) /* NOLINT: libbsd's macro */

static struct shadow *shadow;
static const bool is_wide[] = {false, true};
static __thread uint64_t random_state = 5;

static uint64_t draw(uint64_t limit)
{
	random_state = random_state * 6364136223846793005U + 1442695040888963407U;
	return ((random_state ^ random_state >> 29) * 0xd6e8feb86659fd93U >> 1) % limit;
}

/* Check's assertions write to a file when they pass, which is too slow here. */
static void check_off(void *count, uintptr_t address, struct block block)
{
	struct model_block *known =
		RB_FIND(model, &model, &(struct model_block){.address = address});
	const struct block expected = known != NULL ? known->block : (struct block){0};

	if (block.counters != expected.counters || block.owner != expected.owner ||
	    block.size != expected.size)
		ck_abort_msg("wrong block at %zx", (size_t)address);
	if (known != NULL)
		free(RB_REMOVE(model, &model, known));
	*(size_t *)count += block.counters != 0;
}

static struct block draw_block(void)
{
	const uint64_t sizes[] = {draw(40), draw(40), draw(40), CELL_MAX_SIZE - 2 + draw(5),
				  draw(INT64_MAX)};

	return (struct block){
		.counters = (profile_ref)((1 + draw((1U << 28) - 1)) * REFS_PER_COUNTERS),
		.owner = (uint32_t)draw(POOL_OWNERS),
		.size = sizes[draw(draw(4) == 0 ? 5 : 3)],
	};
}

/* As the fast and the slow instance of the accounting do it. */
static struct block put_either_way(uintptr_t address, struct block block)
{
	profile_u64 *cell = shadow_cell_fast(shadow, address);
	struct block displaced = {0};

	if (cell != NULL && *cell == 0 && block.size <= CELL_MAX_SIZE && draw(4) != 0)
		*cell = cell_pack(address, block);
	else if (!shadow_put(shadow, address, block, &displaced))
		abort();
	return displaced;
}

static struct block take_either_way(uintptr_t address)
{
	profile_u64 *cell = draw(4) != 0 ? shadow_cell_fast(shadow, address) : NULL;

	if (cell == NULL || (*cell != 0 && !cell_holds(*cell, address)))
		return shadow_take(shadow, address);
	const struct block block = cell_unpack(*cell);

	*cell = 0;
	return block;
}

static void put(uintptr_t address, struct block block)
{
	struct model_block *added = malloc(sizeof(*added));
	size_t displaced = 0;

	check_off(&displaced, address, put_either_way(address, block));
	*added = (struct model_block){.address = address, .block = block};
	if (RB_INSERT(model, &model, added) != NULL)
		abort();
}

static bool read_own_memory(void *context, uint64_t address, void *to, size_t size)
{
	(void)context;
	memcpy(to, (const void *)(uintptr_t)address, size);
	return true;
}

static void check_off_listed(void *count, uint64_t address, struct block block)
{
	check_off(count, (uintptr_t)address, block);
}

/* Bytes side by side, aligned chunks, pages, and numbers from anywhere, such as handles. */
static uintptr_t draw_address(void)
{
	switch (draw(5)) {
	case 0:
		return BASE + draw(3000);
	case 1:
		return BASE + 20000 + draw(6000) * 32;
	case 2:
		return BASE + 1000000 + draw(4000) * 16;
	case 3:
		return 1 + draw(2000) * 4096;
	default:
		return (uintptr_t)(draw(2000) * 0x9e3779b97f4a7c15U) | 1 << 4;
	}
}

START_TEST(any_size_at_any_address_is_kept_and_listed)
{
	size_t taken = 0, listed = 0;

	random_state = (uint64_t)_i;
	shadow = shadow_new(_i % 3 != 0, &is_wide[_i % 3 == 2]);
	for (size_t i = 0; i < 200000; i++) {
		const uintptr_t address = draw_address();
		const bool is_known =
			RB_FIND(model, &model, &(struct model_block){.address = address}) != NULL;

		if (shadow_holds(shadow, address) != is_known)
			ck_abort_msg("shadow_holds is wrong at %zx", (size_t)address);
		if (draw(2) == 0)
			check_off(&taken, address, take_either_way(address));
		else
			put(address, draw_block());
	}
	ck_assert(shadow_list(
		&(struct shadow_listing){read_own_memory, check_off_listed, &listed, UINT64_MAX},
		(uintptr_t)&shadow->roots));
	ck_assert(RB_EMPTY(&model));
	ck_assert_uint_gt(taken, 10000);
	ck_assert_uint_gt(listed, 5000);
}
END_TEST

/* Each thread has every fourth address of regions that get their cells meanwhile. */
static void *put_and_take_own(void *number)
{
	const size_t step = shadow->has_exclusive_cells ? 16 : 4;
	struct block own[1024] = {0};
	size_t wrong = 0;

	random_state = (uintptr_t)number;
	for (size_t i = 0; i < 400000; i++) {
		const size_t slot = draw(COUNT_OF(own));
		const uintptr_t address = BASE + 20000 + i / 4000 * 3 * SHADOW_REGION_BYTES +
					  (slot * THREADS + (uintptr_t)number) * step;

		if (i % 4000 == 0)
			memset(own, 0, sizeof(own));
		const struct block before = own[slot];

		own[slot] = draw(3) == 0 ? (struct block){0} : draw_block();

		const struct block found = own[slot].counters != 0
						   ? put_either_way(address, own[slot])
						   : take_either_way(address);

		wrong += found.counters != before.counters || found.size != before.size;
	}
	return (void *)wrong;
}

START_TEST(threads_never_disturb_each_others_blocks)
{
	pthread_t threads[THREADS];

	shadow = shadow_new(_i, &is_wide[0]);
	for (size_t i = 0; i < THREADS; i++)
		ck_assert_int_eq(pthread_create(&threads[i], NULL, put_and_take_own, (void *)i), 0);
	for (size_t i = 0; i < THREADS; i++) {
		void *wrong;

		pthread_join(threads[i], &wrong);
		ck_assert_ptr_null(wrong);
	}
}
END_TEST

START_TEST(a_reset_takes_its_pool_and_no_other)
{
	struct pool_index *pools = pool_index_new();
	const size_t pool_count = _i == 0 ? POOLS : 20000;
	size_t *in_pool = calloc(pool_count, sizeof(*in_pool));
	uint32_t last_owner[2] = {0};
	size_t rest = 0, expected = 0;

	shadow = shadow_new(false, &is_wide[0]);
	for (size_t i = 0; i < 100000; i++) {
		const uintptr_t address = draw_address();
		const uintptr_t pool = draw(pool_count);
		const uint32_t thread = (uint32_t)draw(2);
		struct block block = draw_block();
		size_t taken = 0;

		if (draw(_i == 0 ? 2000 : 10) == 0) {
			pool_index_reset(pools, &pool, shadow, check_off, &taken);
			ck_assert_uint_eq(taken, in_pool[pool]);
			in_pool[pool] = 0;
		} else if (!shadow_holds(shadow, address)) {
			if (!pool_index_add(pools, pool, thread, shadow_group(address),
					    &last_owner[thread]) ||
			    pool_index_pool(pools, last_owner[thread]) != pool ||
			    pool_index_thread(pools, last_owner[thread]) != thread)
				ck_abort_msg("no entry for the pool");
			block.owner = last_owner[thread];
			put(address, block);
			in_pool[pool]++;
		}
	}
	for (size_t i = 0; i < pool_count; i++)
		expected += in_pool[i];
	free(in_pool);
	pool_index_reset(pools, NULL, shadow, check_off, &rest);
	ck_assert_uint_gt(rest, 0);
	ck_assert_uint_eq(rest, expected);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("shadow");

	tcase_add_loop_test(tests, any_size_at_any_address_is_kept_and_listed, 0, 6);
	tcase_add_loop_test(tests, threads_never_disturb_each_others_blocks, 0, 2);
	tcase_add_loop_test(tests, a_reset_takes_its_pool_and_no_other, 0, 2);
	return run_case("shadow", tests);
}
