#include "names/map.h"
#include "names/memory.h"
#include "names/symbol_table.h"
#include "names/wrappers.h"
#include "run_case.h"

START_TEST(figures_keep_three_digits)
{
	ck_assert_str_eq(figure_bytes(0).text, "0B");
	ck_assert_str_eq(figure_bytes(1023).text, "1023B");
	ck_assert_str_eq(figure_bytes(-1536).text, "-1.50KiB");
	ck_assert_str_eq(figure_bytes((1 << 20) - 1).text, "1.00MiB");
	ck_assert_str_eq(figure_bytes(INT64_MIN).text, "-8.00EiB");
	ck_assert_str_eq(figure_time(9999).text, "10.0us");
	ck_assert_str_eq(figure_time(999999).text, "1.00ms");
	ck_assert_str_eq(figure_grouped(-123456).text, "-123,456");
	ck_assert_str_eq(figure_grouped(INT64_MAX).text, "9,223,372,036,854,775,807");
	ck_assert_str_eq(figure_percent(1, 0).text, "-");
}
END_TEST

START_TEST(tables_keep_their_keys_as_they_grow)
{
	AUTO(map_deinit) struct map map = {0};
	AUTO(pool_deinit) struct pool pool = {0};
	const char *first = pool_intern(&pool, "name 0");

	for (uint32_t i = 0; i < 5000; i++) {
		ck_assert_uint_eq(map_intern(&map, i % 2, i / 2, i), i);
		pool_format(&pool, "name %u", i);
	}
	for (uint32_t i = 0; i < 5000; i++)
		ck_assert_uint_eq(map_intern(&map, i % 2, i / 2, 9999), i);
	ck_assert_uint_eq(map_get(&map, 2, 0), MAP_ABSENT);
	ck_assert_uint_eq(pool.count, 5000);
	ck_assert_ptr_eq(pool_clean(&pool, "name 0"), first);
}
END_TEST

START_TEST(an_address_gets_its_plainest_name_and_never_the_nearest)
{
	struct function_symbol symbols[] = {
		{0x120, 0, "label", true},     {0x100, 0x40, "__libc_free", false},
		{0x100, 0x40, "cfree", false}, {0x100, 0x40, "free", false},
		{0x100, 0x40, "f", true},      {0x200, 0, "assembly", false},
	};
	struct symbol_table table = {symbols, COUNT_OF(symbols), false};

	ck_assert_ptr_null(symbol_table_find(&table, 0xff));
	ck_assert_str_eq(symbol_table_find(&table, 0x100), "free");
	ck_assert_str_eq(symbol_table_find(&table, 0x120), "free");
	ck_assert_str_eq(symbol_table_find(&table, 0x13f), "free");
	ck_assert_ptr_null(symbol_table_find(&table, 0x140));
	ck_assert_str_eq(symbol_table_find(&table, 0x200), "assembly");
	ck_assert_ptr_null(symbol_table_find(&table, 0x201));
}
END_TEST

static const struct {
	const char *name, *symbol, *file;
	bool is_wrapper;
} frames[] = {
	{"__strdup", "__strdup", "", true},
	{"strdup_all", "strdup_all", "", false},
	{"std::vector<int>::reserve(unsigned long)", "_ZNSt6vectorIiE7reserveEm", "", true},
	{"allocate", "allocate", "/usr/include/c++/12/bits/new_allocator.h", true},
	{"load(std::string)", "_Z4loadSs", "", false},
	{"core::Engine::start()", "_ZN4core6Engine5startEv", "", false},
	{"alloc::raw_vec::finish_grow", "_RNvC5alloc", "", true},
	{"<&str as alloc::string::ToString>::to_string", "_RNvX", "", true},
	{"<alloc::vec::Vec<T> as core::clone::Clone>::clone", "_RNvX", "", true},
	{"<app::Order as core::clone::Clone>::clone", "_RNvX", "src/main.rs", false},
	{"{closure#0}", "{closure#0}", "/rustc/1234/library/core/src/iter/mod.rs", true},
};

START_TEST(wrappers_are_told_from_the_users_functions)
{
	const struct named_frame frame = {frames[_i].name, frames[_i].symbol, frames[_i].file, 0,
					  false};
	const struct loaded_file module = {.name = "app"};

	ck_assert_int_eq(frame_is_wrapper(&frame, &module, &(struct options){0}),
			 frames[_i].is_wrapper);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("names");

	tcase_add_test(tests, figures_keep_three_digits);
	tcase_add_test(tests, tables_keep_their_keys_as_they_grow);
	tcase_add_test(tests, an_address_gets_its_plainest_name_and_never_the_nearest);
	tcase_add_loop_test(tests, wrappers_are_told_from_the_users_functions, 0, COUNT_OF(frames));
	return run_case("names", tests);
}
