#include "profile_fixture.h"
#include "writer/cct.h"

#define PROBE 1000U
#define OTHER_PROBE (PROBE + 8)
#define FIRST_SITE 5000U
/* More than a node holds, and more than the first nodes and the first table do. */
#define WIDE 3000U
#define DEEP 100000U

static struct store store;
static struct cct cct;

static void open_tree(void)
{
	ck_assert_msg(create(PATH), "%s", err.text);
	ck_assert_msg(store_init(&store, file.run.path, file.run.id, &err), "%s", err.text);
	ck_assert(cct_init(&cct, &store, (struct item_owner){.thread = 1}));
}

static bool is_stored_as(node_id node, node_id parent, profile_ref site)
{
	const struct profile_node *item = store_item(&store, cct.refs[node]);

	return node != CCT_NO_ROOM && item->parent == cct.refs[parent] && item->site == site;
}

/* Returns how many of the nodes are not stored as they should be. */
static size_t visit_wide_and_deep(void)
{
	node_id parent = PROFILE_ROOT_WHOLE;
	size_t wrong = 0;

	for (profile_ref site = FIRST_SITE; site < FIRST_SITE + WIDE; site++)
		wrong += !is_stored_as(cct_child(&cct, PROFILE_ROOT_CUT, site), PROFILE_ROOT_CUT,
				       site);
	for (size_t i = 0; i < DEEP; i++) {
		const node_id child = cct_child(&cct, parent, FIRST_SITE);

		wrong += !is_stored_as(child, parent, FIRST_SITE);
		parent = child;
	}
	return wrong;
}

START_TEST(each_stack_is_stored_once)
{
	open_tree();
	ck_assert_uint_eq(visit_wide_and_deep(), 0);
	ck_assert_uint_eq(visit_wide_and_deep(), 0);
	ck_assert_uint_eq(cct.count, PROFILE_ROOT_LIMIT + WIDE + DEEP);
}
END_TEST

static const struct profile_allocations *allocations(node_id node, profile_ref probe,
						     uint8_t size_class)
{
	const profile_ref ref = cct_counters(
		&cct, node, (struct leaf){PROFILE_CHUNK_ALLOCATIONS, probe, size_class});

	ck_assert_uint_ne(ref, 0);
	return store_item(&store, ref);
}

START_TEST(neighbouring_probes_keep_their_size_classes_apart)
{
	open_tree();
	const node_id node = cct_child(&cct, PROFILE_ROOT_WHOLE, FIRST_SITE);

	for (size_t round = 0; round < 2; round++) {
		for (uint8_t size_class = 0; size_class <= CCT_LAST_BUCKET; size_class++) {
			ck_assert_uint_eq(allocations(node, PROBE, size_class)->size_class,
					  size_class);
			ck_assert_uint_eq(allocations(node, PROBE, size_class)->calls.probe, PROBE);
			ck_assert_uint_eq(allocations(node, OTHER_PROBE, size_class)->calls.probe,
					  OTHER_PROBE);
		}
	}

	ck_assert_ptr_eq(allocations(node, PROBE, 65), allocations(node, PROBE, CCT_LAST_BUCKET));
}
END_TEST

#define PROBES 10U

static void find_counters(node_id node, profile_ref refs[static 2 * PROBES])
{
	for (uint32_t i = 0; i < PROBES; i++) {
		const enum profile_chunk_type type =
			i % 2 ? PROFILE_CHUNK_CALLS : PROFILE_CHUNK_ALLOCATIONS;

		refs[i] = cct_counters(&cct, node, (struct leaf){type, PROBE + 8 * i, 0});
		refs[PROBES + i] = cct_frees_for(&cct, refs[0] + 8 * i);
	}
}

START_TEST(the_next_thread_gets_the_stacks_but_no_counters)
{
	profile_ref first[2 * PROBES], second[2 * PROBES], again[2 * PROBES];

	open_tree();
	const node_id node = cct_child(&cct, PROFILE_ROOT_WHOLE, FIRST_SITE);

	find_counters(node, first);
	const uint64_t handed_over = store.header->cursor / PROFILE_REF_BYTES;

	cct_hand_over(&cct, (struct item_owner){.thread = 2});
	ck_assert_uint_eq(cct_child(&cct, PROFILE_ROOT_WHOLE, FIRST_SITE), node);
	find_counters(node, second);
	find_counters(node, again);
	for (size_t i = 0; i < COUNT_OF(first); i++) {
		ck_assert_uint_ge(second[i], handed_over);
		ck_assert_uint_eq(again[i], second[i]);
	}
	ck_assert_uint_ge(cct_frees_for(&cct, first[0]), handed_over);
}
END_TEST

START_TEST(a_fresh_start_voids_old_places_harmlessly)
{
	open_tree();
	(void)visit_wide_and_deep();
	const node_id old = cct.count - 1;

	if (_i == 1)
		refuse(SYS_madvise, EPERM);
	ck_assert(cct_init(&cct, &store, (struct item_owner){.thread = 2}));
	ck_assert_uint_eq(cct_child(&cct, old, FIRST_SITE), CCT_NO_ROOM);
	ck_assert_uint_eq(cct_counters(&cct, old, (struct leaf){PROFILE_CHUNK_CALLS, PROBE, 0}), 0);
	ck_assert_uint_eq(visit_wide_and_deep(), 0);
	ck_assert_uint_eq(cct.count, PROFILE_ROOT_LIMIT + WIDE + DEEP);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("tree");

	tcase_add_test(tests, each_stack_is_stored_once);
	tcase_add_test(tests, neighbouring_probes_keep_their_size_classes_apart);
	tcase_add_test(tests, the_next_thread_gets_the_stacks_but_no_counters);
	tcase_add_loop_test(tests, a_fresh_start_voids_old_places_harmlessly, 0, 2);
	return run_in_directory("tree", tests);
}
