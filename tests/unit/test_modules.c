/* The list of modules and their symbols, held against the loader's own answers. */
#include <check.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/radix_sort.h"
#include "modules/elf_file.h"
#include "modules/functions.h"
#include "modules/loaded.h"
#include "modules/x86/function_entry.h"
#include "os/path.h"

#define LATE_LIBRARY "libutil.so.1"

__asm__(".text\n"
	".p2align 4\n"
	".type outer, @function\n"
	"outer: nop; nop\n"
	"inner_label: nop; ret\n"
	".size outer, . - outer\n"
	"int3; int3\n"
	"sizeless: nop; nop; ret\n"
	".type pushed, @function\n"
	"pushed: .cfi_startproc; .cfi_def_cfa_offset 32; ud2; .cfi_endproc\n"
	".size pushed, . - pushed\n");
extern const char outer[] HIDDEN, sizeless[] HIDDEN, pushed[] HIDDEN;

static size_t gone_count;

static void count_gone(struct module *module)
{
	ck_assert(module->is_unloaded);
	gone_count++;
}

static const struct module *this_program(void)
{
	ck_assert(loaded_refresh(NULL));
	return module_at((uintptr_t)&this_program);
}

static int check_listed(struct dl_phdr_info *info, size_t size, void *count)
{
	const struct module *module = module_at((uintptr_t)info->dlpi_phdr);

	(void)size;
	ck_assert_ptr_nonnull(module);
	ck_assert_uint_eq(module->bias, info->dlpi_addr);
	ck_assert_uint_eq(module->segment_count, info->dlpi_phnum);
	if (!module->is_vdso) {
		char *real =
			realpath(module->is_executable ? "/proc/self/exe" : info->dlpi_name, NULL);

		ck_assert_str_eq(module->path, real);
		free(real);
	}
	++*(size_t *)count;
	return 0;
}

START_TEST(the_list_is_the_loaders)
{
	size_t count = 0;

	ck_assert(this_program()->is_executable);
	dl_iterate_phdr(check_listed, &count);
	ck_assert_uint_eq(loaded_count(), count);
	ck_assert(module_at(getauxval(AT_BASE))->is_loader);
	ck_assert_ptr_null(module_at((uintptr_t)&count));
}
END_TEST

START_TEST(the_list_follows_loads_and_unloads)
{
	this_program();
	const size_t before = loaded_count();
	void *library = dlopen(LATE_LIBRARY, RTLD_NOW);
	struct link_map *map = NULL;

	ck_assert_int_eq(dlinfo(library, RTLD_DI_LINKMAP, &map), 0);
	const uintptr_t inside = (uintptr_t)map->l_ld;

	ck_assert_ptr_null(module_at(inside));
	ck_assert(loaded_refresh(count_gone));
	const struct module *module = module_at(inside);

	ck_assert_uint_eq(loaded_count(), before + 1);
	dlclose(library);
	ck_assert(loaded_refresh(count_gone));
	ck_assert_uint_eq(gone_count, 1);
	ck_assert_ptr_null(module_at(inside));
	ck_assert_str_eq(module->soname, LATE_LIBRARY);
}
END_TEST

START_TEST(every_exported_function_is_found_as_dlsym_finds_it)
{
	this_program();
	const struct module *libc = loaded_libc();
	void *handle = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
	struct symbol symbol;
	size_t count = 0;

	for (size_t i = 0; i < symbols_exported_count(libc); i++) {
		if (!symbols_get(libc, i, &symbol) || symbol.kind != SYMBOL_FUNCTION ||
		    symbol.is_old_version)
			continue;
		ck_assert_uint_eq(symbols_exported_address(libc, symbol.name),
				  (uintptr_t)dlsym(handle, symbol.name));
		count++;
	}
	ck_assert_uint_gt(count, 1000);
	ck_assert_uint_eq(symbols_exported_address(libc, "no_such_function"), 0);
}
END_TEST

static void expect_extent(const struct module *module, const char *at, const char *start,
			  size_t size)
{
	struct extent extent;

	ck_assert(function_holding(module, (uintptr_t)at, &extent));
	ck_assert_uint_eq(extent.start, (uintptr_t)start);
	ck_assert_uint_eq(extent.end - extent.start, size);
}

START_TEST(extents_come_from_symbols_or_unwind_rules)
{
	const struct module *program = this_program();
	struct extent extent;

	expect_extent(program, pushed + 1, pushed, 2);
	ck_assert(symbols_read_full(program));
	expect_extent(program, outer, outer, 4);
	expect_extent(program, outer + 3, outer, 4);
	expect_extent(program, sizeless, sizeless, 3);
	ck_assert_uint_eq(function_start_after(program, (uintptr_t)outer), (uintptr_t)outer + 2);
	ck_assert(!function_holding(program, (uintptr_t)&gone_count, &extent));
}
END_TEST

START_TEST(a_piece_with_a_frame_is_no_entry)
{
	const struct module *program = this_program();
	struct fde fde;

	ck_assert(eh_frame_find(program, (uintptr_t)&expect_extent, &fde));
	ck_assert(function_entry_is_called(&fde));
	ck_assert(eh_frame_find(program, (uintptr_t)pushed, &fde));
	ck_assert(!function_entry_is_called(&fde));
	ck_assert(eh_frame_find(program, getauxval(AT_ENTRY), &fde));
	ck_assert(!function_entry_is_called(&fde));
}
END_TEST

START_TEST(a_damaged_file_is_never_read_past_its_end)
{
	const struct module *program = this_program();
	AUTO(elf_file_deinit) struct elf_file whole = {0};
	unsigned seed = 1;

	ck_assert_int_eq(elf_file_init(&whole, program->path), 0);
	ck_assert(elf_file_is_image_of(&whole, program));
	ck_assert(!elf_file_is_image_of(&whole, loaded_libc()));
	const size_t size = whole.section_count * sizeof(ElfW(Shdr));
	uint8_t *sections = malloc(size);
	struct elf_file damaged = whole;

	damaged.sections = (const ElfW(Shdr) *)sections;
	for (int round = 0; round < 300; round++) {
		memcpy(sections, whole.sections, size);
		for (int i = 0; i < 100; i++)
			sections[(size_t)rand_r(&seed) % size] = (uint8_t)rand_r(&seed);
		elf_file_has_build_id_of(&damaged, program);
		const struct cursor table =
			elf_file_contents(&damaged, elf_file_section_named(&damaged, ".symtab"));

		ck_assert(table.failed || table.end <= whole.bytes + whole.size);
	}
	free(sections);
	ck_assert_int_lt(elf_file_init(&damaged, "/"), 0);
}
END_TEST

START_TEST(paths_resolve_as_realpath_does)
{
	static const char *const names[] = {".", "../.", "//bin/./sh", "/proc/self/cwd/..//."};
	struct path path;

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		ck_assert_int_eq(chdir("/usr/lib/gcc"), 0);
		char *real = realpath(names[i], NULL);

		path_resolve(&path, names[i]);
		ck_assert_str_eq(path.text, real);
		free(real);
	}
}
END_TEST

START_TEST(sorting_is_stable)
{
	struct keyed items[2000];
	const uint32_t count = COUNT_OF(items) / 2;
	unsigned seed = 1;

	for (uint32_t i = 0; i < count; i++)
		items[i] = (struct keyed){(uint32_t)rand_r(&seed) % 100 * 0x02468aceU, i};
	const struct keyed *sorted = radix_sort(items, items + count, count);

	for (size_t i = 1; i < count; i++)
		ck_assert(sorted[i - 1].key < sorted[i].key ||
			  (sorted[i - 1].key == sorted[i].key &&
			   sorted[i - 1].value < sorted[i].value));
}
END_TEST

int main(void)
{
	Suite *suite = suite_create("modules");
	TCase *tests = tcase_create("all");

	tcase_set_timeout(tests, 120);
	tcase_add_test(tests, the_list_is_the_loaders);
	tcase_add_test(tests, the_list_follows_loads_and_unloads);
	tcase_add_test(tests, every_exported_function_is_found_as_dlsym_finds_it);
	tcase_add_test(tests, extents_come_from_symbols_or_unwind_rules);
	tcase_add_test(tests, a_piece_with_a_frame_is_no_entry);
	tcase_add_test(tests, a_damaged_file_is_never_read_past_its_end);
	tcase_add_test(tests, paths_resolve_as_realpath_does);
	tcase_add_test(tests, sorting_is_stable);
	suite_add_tcase(suite, tests);
	SRunner *runner = srunner_create(suite);

	srunner_run_all(runner, CK_ENV);
	const int failed = srunner_ntests_failed(runner);

	srunner_free(runner);
	return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
