#include <sys/stat.h>
#include <unistd.h>

#include "run_case.h"
#include "symbolize/alloc_wrappers.h"
#include "symbolize/dso.h"
#include "symbolize/incremental.h"
#include "symbolize/symbol_table.h"
#include "util/string_table.h"
#include "util/xalloc.h"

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
	AUTO(string_table_deinit) struct string_table pool = {0};
	const char *first = string_intern(&pool, "name 0");

	for (uint32_t i = 0; i < 5000; i++) {
		ck_assert_uint_eq(map_intern(&map, i % 2, i / 2, i), i);
		string_format(&pool, "name %u", i);
	}
	for (uint32_t i = 0; i < 5000; i++)
		ck_assert_uint_eq(map_intern(&map, i % 2, i / 2, 9999), i);
	ck_assert_uint_eq(map_get(&map, 2, 0), MAP_ABSENT);
	ck_assert_uint_eq(pool.count, 5000);
	ck_assert_ptr_eq(string_clean(&pool, "name 0"), first);
}
END_TEST

START_TEST(an_address_gets_its_preferred_alias_and_never_the_nearest)
{
	struct function_symbol symbols[] = {
		{0x120, 0, "label", true, false},     {0x100, 0x40, "__libc_free", false, false},
		{0x100, 0x40, "cfree", false, false}, {0x100, 0x40, "free", false, false},
		{0x100, 0x40, "f", true, false},      {0x100, 0x40, "old@V1", false, true},
		{0x200, 0, "assembly", false, false},
	};
	struct symbol_table table = {.symbols = symbols, .count = COUNT_OF(symbols)};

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

#define SITES_PER_CHUNK 28

struct site_chunk {
	_Alignas(PROFILE_UNIT) struct profile_chunk head;
	_Alignas(PROFILE_CHUNK_HEAD) struct profile_site sites[SITES_PER_CHUNK];
};

/* This program as the only module, and two writers' sites in it. */
static struct running_profile {
	struct profile_header header;
	_Alignas(PROFILE_UNIT) struct profile_chunk records;
	_Alignas(PROFILE_CHUNK_HEAD) struct profile_module module;
	char texts[16];
	struct site_chunk chunks[2];
} running = {.header = {PROFILE_MAGIC, PROFILE_VERSION, PROFILE_UNIT, .cursor = sizeof(running)},
	     .texts = "/proc/self/exe"};

static void add_sites(size_t chunk, size_t count)
{
	static uint64_t address;
	struct site_chunk *own = &running.chunks[chunk];

	own->head.type = PROFILE_CHUNK_SITES;
	own->head.size = sizeof(*own);
	for (; count > 0; count--, own->head.used += sizeof(struct profile_site))
		own->sites[own->head.used / sizeof(struct profile_site)] = (struct profile_site){
			++address, offsetof(struct running_profile, module) / PROFILE_REF_BYTES,
			PROFILE_SITE_EXACT};
}

/* Returns how many steps it took, with no time for any. */
static size_t step_until_done(struct incremental *progress, struct symbolizer *symbolizer)
{
	char path[] = "/tmp/trapprof-test-XXXXXX";
	const int fd = mkstemp(path);
	size_t steps = 1;

	ck_assert_int_eq(write(fd, &running, sizeof(running)), sizeof(running));
	while (incremental_step(progress, symbolizer, path, 0))
		steps++;
	close(fd);
	unlink(path);
	return steps;
}

START_TEST(a_running_profile_is_named_in_steps_and_once)
{
	struct symbolizer *symbolizer = symbolizer_new(SYMBOLIZE_QUICK, NULL);
	AUTO(incremental_deinit) struct incremental progress = {0};
	const uint32_t size = sizeof(running.module) + sizeof(running.texts);
	struct stat self;

	ck_assert_int_eq(stat(running.texts, &self), 0);
	running.records = (struct profile_chunk){PROFILE_CHUNK_RECORDS, PROFILE_UNIT, size, 0};
	running.module = (struct profile_module){
		.record = {PROFILE_RECORD_MODULE, size},
		.file_size = (uint64_t)self.st_size,
		.file_mtime_ns =
			(uint64_t)(self.st_mtim.tv_sec * 1000000000 + self.st_mtim.tv_nsec)};
	add_sites(0, 3);
	add_sites(1, 20);
	ck_assert_uint_gt(step_until_done(&progress, symbolizer), 1);
	ck_assert_uint_eq(symbolizer->dsos[0]->lookup_count, 23);
	ck_assert_uint_eq(step_until_done(&progress, symbolizer), 1);
	add_sites(0, 1);
	add_sites(1, 2);
	step_until_done(&progress, symbolizer);
	ck_assert_uint_eq(symbolizer->dsos[0]->lookup_count, 26);
	symbolizer_free(symbolizer);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("names");

	tcase_add_test(tests, figures_keep_three_digits);
	tcase_add_test(tests, tables_keep_their_keys_as_they_grow);
	tcase_add_test(tests, an_address_gets_its_preferred_alias_and_never_the_nearest);
	tcase_add_loop_test(tests, wrappers_are_told_from_the_users_functions, 0, COUNT_OF(frames));
	tcase_add_test(tests, a_running_profile_is_named_in_steps_and_once);
	return run_case("names", tests);
}
