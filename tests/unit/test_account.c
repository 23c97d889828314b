/* The accounting of allocations: its fast instances against its slow one, and the peak. */
#include "session_fixture.h"

#include <pthread.h>

#define SLOTS 3000U
#define STACKS 5U
#define LARGEST 20000U
#define BASE 0x10000000U

struct heap_actions {
	struct action allocate, release;
};

static struct heap_actions actions_of(uint8_t heap)
{
	return (struct heap_actions){new_action(RULE_ALLOC, heap), new_action(RULE_FREE, heap)};
}

static node_id stack_numbered(struct thread_state *thread, uint32_t number)
{
	return cct_child(&thread->cct, PROFILE_ROOT_WHOLE, 5000 + number);
}

static void assert_same_counters(struct thread_state *thread, const struct heap_actions *a,
				 const struct heap_actions *b, node_id node, uint8_t bucket)
{
	const struct leaf of_a = {PROFILE_CHUNK_ALLOCATIONS, a->allocate.record, bucket};
	const struct leaf of_b = {PROFILE_CHUNK_ALLOCATIONS, b->allocate.record, bucket};
	struct profile_allocations first, second;

	memcpy(&first, thread_item(thread, cct_counters(&thread->cct, node, of_a)), sizeof(first));
	memcpy(&second, thread_item(thread, cct_counters(&thread->cct, node, of_b)),
	       sizeof(second));
	second.calls.probe = first.calls.probe;
	ck_assert_mem_eq(&first, &second, sizeof(first));
}

static void assert_same_heaps(struct thread_state *thread, const struct heap_actions *a,
			      const struct heap_actions *b)
{
	const struct heap_local *first = thread_heap(thread, 0), *second = thread_heap(thread, 1);

	ck_assert_uint_eq(first->count, second->count);
	ck_assert_uint_eq(first->bytes, second->bytes);
	ck_assert_int_eq(first->net, second->net);
	ck_assert_int_eq(first->heap->peak, second->heap->peak);
	ck_assert_uint_eq(thread_stackless(thread, &a->release)->count,
			  thread_stackless(thread, &b->release)->count);
	assert_same_counters(thread, a, b, PROFILE_ROOT_EXACT, 0);
	for (uint32_t stack = 0; stack < STACKS; stack++)
		for (uint8_t bucket = 0; bucket <= block_size_class(LARGEST); bucket++)
			assert_same_counters(thread, a, b, stack_numbered(thread, stack), bucket);
}

/* Feeds heap 0 by the slow instance, and heap 1 by `mode` first. Returns how often that took it. */
ALWAYS_INLINE size_t feed_both(const struct heap_actions *slow, const struct heap_actions *fast,
			       size_t events, const enum account_mode mode)
{
	struct thread_state *thread = current_state();
	uint64_t random = 1;
	size_t taken = 0;

	ck_assert_ptr_nonnull(heap_of(thread, 1));
	for (size_t i = 0; i < events; i++) {
		/* Some frees name no block, and some allocations come at a live address. */
		const struct new_block block = {
			BASE + draw(&random, SLOTS) * 64 + (draw(&random, 50) == 0 ? 8 : 0),
			draw(&random, draw(&random, 50) == 0 ? LARGEST : 56), 0};
		const bool is_drawn = !(mode & ACCOUNT_SAMPLED) || draw(&random, 10) == 0;
		const struct stack_source source = {
			is_drawn ? STACK_KNOWN : STACK_SKIPPED,
			.node = stack_numbered(thread, draw(&random, STACKS))};

		if (draw(&random, 3) == 0) {
			record_alloc_slow(thread, &slow->allocate, &block, &source);
			if (record_alloc(thread, &fast->allocate, block, source, mode))
				taken++;
			else
				record_alloc_slow(thread, &fast->allocate, &block, &source);
		} else {
			record_free(thread, &slow->release, block.address, true, ACCOUNT_SLOW);
			if (record_free(thread, &fast->release, block.address, true, mode))
				taken++;
			else
				record_free(thread, &fast->release, block.address, true,
					    ACCOUNT_SLOW);
		}
	}
	return taken;
}

START_TEST(the_fast_instances_count_as_the_slow_one_does)
{
	const size_t events = 300000;

	start_session(_i == 0 ? "--objects" : "--objects --sample-bytes=1K");
	const struct heap_actions slow = actions_of(0), fast = actions_of(1);
	const size_t taken =
		_i == 0 ? feed_both(&slow, &fast, events, ACCOUNT_FAST)
			: feed_both(&slow, &fast, events, ACCOUNT_FAST | ACCOUNT_SAMPLED);

	ck_assert_uint_gt(taken, events / 10);
	ck_assert_uint_lt(taken, events);
	assert_same_heaps(current_state(), &slow, &fast);
}
END_TEST

START_TEST(sampled_blocks_are_freed_where_the_filter_overflows)
{
	const size_t count = 2 * ((size_t)UINT8_MAX + 1);

	start_session("--objects --sample-bytes=1K");
	struct thread_state *thread = current_state();
	const struct heap_actions actions = actions_of(0);
	const struct stack_source drawn = {STACK_KNOWN, .node = stack_numbered(thread, 0)};
	uintptr_t addresses[count];

	for (size_t i = 0; i < count; i++) {
		addresses[i] = (i + 1) << FILTER_FOLDED_BITS | (i + 1) << FILTER_NEIGHBOUR_BITS;
		record_alloc_slow(thread, &actions.allocate,
				  &(struct new_block){addresses[i], 16, 0}, &drawn);
		ck_assert_ptr_eq(heap_filter_counter(heap_of(thread, 0), addresses[i]),
				 heap_filter_counter(heap_of(thread, 0), addresses[0]));
	}
	ck_assert_int_gt(thread_heap(thread, 0)->net, 0);
	for (size_t i = 0; i < count; i++)
		record_free(thread, &actions.release, addresses[i], true, ACCOUNT_SLOW);
	ck_assert_int_eq(thread_heap(thread, 0)->net, 0);
}
END_TEST

/* The threads work one at a time, so the true peak is known. */
static struct {
	pthread_mutex_t lock;
	pthread_barrier_t all_done;
	struct heap_actions actions;
	uint64_t sizes[SLOTS];
	uint64_t random;
	int64_t live, peak;
} model = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void flip_slot(uint32_t slot, uint64_t size)
{
	struct thread_state *thread = current_state();
	const uintptr_t address = BASE + slot * 1024;

	if (model.sizes[slot] != 0) {
		record_free(thread, &model.actions.release, address, true, ACCOUNT_SLOW);
		model.live -= (int64_t)model.sizes[slot];
		model.sizes[slot] = 0;
		return;
	}
	record_alloc_slow(thread, &model.actions.allocate, &(struct new_block){address, size, 0},
			  &(struct stack_source){STACK_KNOWN, .node = PROFILE_ROOT_WHOLE});
	model.sizes[slot] = size;
	model.live += (int64_t)size;
	model.peak = MAX_OF(model.peak, model.live);
}

static void *flip_slots(void *unused)
{
	for (size_t i = 0; i < 20000; i++) {
		pthread_mutex_lock(&model.lock);
		flip_slot(draw(&model.random, SLOTS), 1 + draw(&model.random, 1000));
		pthread_mutex_unlock(&model.lock);
		if (i % 500 == 0)
			pthread_barrier_wait(&model.all_done);
	}
	return unused;
}

START_TEST(the_peak_is_exact_or_within_its_stated_slack)
{
	static const unsigned counts[] = {1, 4, 12};
	pthread_t threads[12] = {0};

	start_session("--objects");
	model.actions = actions_of(0);
	pthread_barrier_init(&model.all_done, NULL, counts[_i]);
	for (size_t i = 0; i < counts[_i]; i++)
		ck_assert_int_eq(pthread_create(&threads[i], NULL, flip_slots, NULL), 0);
	for (size_t i = 0; i < counts[_i]; i++)
		pthread_join(threads[i], NULL);
	for (uint32_t slot = 0; slot < SLOTS; slot++)
		if (model.sizes[slot] != 0)
			flip_slot(slot, 0);

	const struct heap *heap = thread_heap(current_state(), 0)->heap;

	ck_assert_int_eq(heap_total(heap).live, 0);
	ck_assert_uint_le(heap->record->peak, (uint64_t)model.peak);
	ck_assert_uint_ge(heap->record->peak + heap->record->peak_slack, (uint64_t)model.peak);
	ck_assert((heap->record->peak_slack == 0) == (counts[_i] < 8));
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("account");

	tcase_add_loop_test(tests, the_fast_instances_count_as_the_slow_one_does, 0, 2);
	tcase_add_test(tests, sampled_blocks_are_freed_where_the_filter_overflows);
	tcase_add_loop_test(tests, the_peak_is_exact_or_within_its_stated_slack, 0, 3);
	return run_in_directory("account", tests);
}
