#include "symbolize/debug_info.h"

#include "base/demangle.h"
#include "symbolize/common_dwarf.h"
#include "symbolize/demangler.h"
#include "symbolize/line_table.h"
#include "symbolize/scoped_names.h"
#include "symbolize/split_dwarf.h"
#include "util/xalloc.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

/* Each part is read when it is first needed. */
struct debug_unit {
	Dwarf_Die skeleton, tree; /* these differ under split DWARF */
	struct split_unit split;
	Dwarf_Addr base; /* of a split unit's range lists, which libdw does not know */
	struct line_table lines;
	Dwarf_Die *functions;
	size_t function_count;
	struct address_ranges ranges;
	struct map function_by_declaration;
	bool has_tree, has_lines, has_functions, has_copies;
};

struct debug_info {
	struct debug_source source;
	struct dwarf_sections sections;
	struct dwarf_file file, common_file;
	struct elf_image common_image;
	struct split_dwarf split;
	const char *problem;
	struct debug_unit *units;
	size_t unit_count;
	struct address_ranges ranges;
	struct debug_unit *current; /* the unit of the address that is being looked up */
	struct scoped_names scoped;
	/* Inlined functions, by name and line, since each unit describes its own copy of one. */
	struct map inlined;
	const char **inlined_symbols;
	size_t inlined_count;
	struct string_table strings;
	bool has_all_copies;
};

static void note_problem(struct debug_info *info, const char *problem)
{
	if (info->problem == NULL)
		info->problem = problem;
}

static void note_missing(struct debug_info *info, const char *name)
{
	note_problem(info, string_format(&info->strings,
					 "a part of it is in %s, which is missing or from another "
					 "build; --debug-dir=DIR says where that is",
					 name));
}

const char *debug_info_problem(const struct debug_info *info)
{
	return info->problem;
}

/* As dwarf_ranges. `base` is that of the unit if it is a split one, and else 0. */
struct range_cursor {
	Dwarf_Addr unit_base, base, start, end;
	ptrdiff_t at;
};

static bool next_range(Dwarf_Die *die, struct range_cursor *range)
{
	range->at = dwarf_ranges(die, range->at, &range->base, &range->start, &range->end);
	if (range->at > 0 && range->unit_base != 0 && range->base == 0 &&
	    dwarf_hasattr(die, DW_AT_ranges)) {
		range->start += range->unit_base;
		range->end += range->unit_base;
	}
	return range->at > 0;
}

static bool add_ranges(struct address_ranges *list, Dwarf_Die *die, Dwarf_Addr base, size_t item)
{
	bool added = false;

	for (struct range_cursor range = {.unit_base = base}; next_range(die, &range);)
		added |= address_ranges_add(list, range.start, range.end, item);
	return added;
}

static bool holds_address(Dwarf_Die *die, Dwarf_Addr base, uint64_t address)
{
	for (struct range_cursor range = {.unit_base = base}; next_range(die, &range);)
		if (address >= range.start && address < range.end)
			return true;
	return false;
}

/* In C, a linkage name is only ever an internal alias, such as glibc's __GI_strdup. */
static const char *linkage_name_of(Dwarf_Die *die)
{
	const char *symbol = die_text(die, DW_AT_linkage_name);

	if (symbol == NULL)
		symbol = die_text(die, DW_AT_MIPS_linkage_name);
	return symbol != NULL && symbol_is_mangled(symbol) ? symbol : NULL;
}

static const char *symbol_of(Dwarf_Die *die)
{
	const char *symbol = linkage_name_of(die);

	return symbol != NULL ? symbol : die_text(die, DW_AT_name);
}

/* Lacking a linkage name, the symbol of a copy that was not inlined: both must have one name. */
static const char *mangled_name_of(Dwarf_Die *die, void *context)
{
	struct debug_info *info = context;
	const struct debug_unit *unit = info->current;
	const char *symbol = linkage_name_of(die);
	const char *plain = die_text(die, DW_AT_name);

	if (symbol != NULL || plain == NULL)
		return symbol;
	const uint32_t copy =
		map_get(&unit->function_by_declaration, (uintptr_t)die_declaration(*die).addr, 0);
	struct range_cursor range = {.unit_base = unit->base};

	if (copy == MAP_ABSENT || !next_range(&unit->functions[copy], &range))
		return NULL;
	symbol = symbol_table_find(info->source.symbols, range.start);
	/* The linker may have folded the copy into another function. */
	AUTO(memory_release) char *name = symbol != NULL ? demangle_whole(symbol) : NULL;

	return name != NULL && memmem(name, strlen(name), plain, strcspn(plain, "<")) != NULL
		       ? symbol
		       : NULL;
}

static void open_common_file(struct debug_info *info)
{
	const char *name = NULL;

	if (common_dwarf_open(&info->common_image, info->source.image, info->source.search,
			      &name)) {
		struct dwarf_sections sections = dwarf_sections_read(&info->common_image, false);

		/* libdw refuses a file of strings alone, which dwz may write. */
		sections.of[SECTION_LINE] = info->sections.of[SECTION_LINE];
		if (dwarf_file_init(&info->common_file, &sections, false))
			dwarf_setalt(info->file.dwarf, info->common_file.dwarf);
	}
	if (name != NULL && info->common_file.dwarf == NULL)
		note_missing(info, name);
}

static void note_libdw_error(struct debug_info *info)
{
	note_problem(info, string_format(&info->strings, "libdw %s says: %s", dwfl_version(NULL),
					 dwarf_errmsg(-1)));
}

/* Not by .debug_aranges, which clang leaves out. */
static void list_units(struct debug_info *info)
{
	struct debug_unit unit = {0};
	Dwarf_CU *at = NULL;
	int status = 0;

	while ((status = dwarf_get_units(info->file.dwarf, at, &at, NULL, NULL, &unit.skeleton,
					 NULL)) == 0) {
		if (unit.skeleton.addr == NULL)
			note_problem(info,
				     "the installed libdw does not know its version of DWARF");
		else if (add_ranges(&info->ranges, &unit.skeleton, 0, info->unit_count))
			APPEND(info->units, info->unit_count) = unit;
	}
	if (status < 0)
		note_libdw_error(info);
}

struct debug_info *debug_info_new(struct debug_source source)
{
	struct debug_info *info = NEW_ARRAY(struct debug_info, 1);

	info->source = source;
	info->sections = dwarf_sections_read(source.image, false);
	info->problem = source.image->problem;
	info->split = (struct split_dwarf){.search = source.search,
					   .module_path = source.module_path,
					   .skeleton_sections = &info->sections};
	info->scoped = (struct scoped_names){.linkage_name = mangled_name_of, .context = info};
	if (!dwarf_file_init(&info->file, &info->sections, false)) {
		note_libdw_error(info);
		return info;
	}
	open_common_file(info);
	list_units(info);
	return info;
}

void debug_info_free(struct debug_info *info)
{
	if (info == NULL)
		return;
	for (size_t i = 0; i < info->unit_count; i++) {
		struct debug_unit *unit = &info->units[i];

		free(unit->functions);
		address_ranges_deinit(&unit->ranges);
		map_deinit(&unit->function_by_declaration);
		line_table_deinit(&unit->lines);
		split_unit_deinit(&unit->split);
	}
	free(info->units);
	address_ranges_deinit(&info->ranges);
	free((void *)info->inlined_symbols);
	map_deinit(&info->inlined);
	string_table_deinit(&info->strings);
	scoped_names_deinit(&info->scoped);
	split_dwarf_deinit(&info->split);
	dwarf_file_deinit(&info->file);
	dwarf_file_deinit(&info->common_file);
	image_deinit(&info->common_image);
	free(info);
}

static Dwarf_Die *tree_of(struct debug_info *info, struct debug_unit *unit)
{
	if (unit->has_tree)
		return &unit->tree;
	const char *split_name = split_unit_name(&unit->skeleton);

	unit->has_tree = true;
	unit->tree = unit->skeleton;
	if (split_name != NULL && split_unit_init(&unit->split, &info->split, &unit->skeleton)) {
		unit->tree = unit->split.die;
		dwarf_lowpc(&unit->skeleton, &unit->base);
	} else if (split_name != NULL) {
		note_missing(info, split_name);
	}
	return &unit->tree;
}

static struct line_table *lines_of(struct debug_info *info, struct debug_unit *unit)
{
	if (!unit->has_lines && dwarf_hasattr(&unit->skeleton, DW_AT_stmt_list) &&
	    !line_table_init(&unit->lines, &info->sections,
			     die_number(&unit->skeleton, DW_AT_stmt_list),
			     die_text(&unit->skeleton, DW_AT_comp_dir)))
		note_problem(info, "a line table is damaged, or in an unknown form");
	unit->has_lines = true;
	return &unit->lines;
}

/* GCC describes a function that it split and joined again as inlined at its own declaration. */
static bool is_rejoined_part(Dwarf_Die *die)
{
	const uint64_t line = die_number(die, DW_AT_call_line);
	const uint64_t column = die_number(die, DW_AT_call_column);

	return line != 0 && column != 0 && line == die_number(die, DW_AT_decl_line) &&
	       column == die_number(die, DW_AT_decl_column) &&
	       die_number(die, DW_AT_artificial) == 0;
}

static void add_function(Dwarf_Die *die, void *context)
{
	struct debug_unit *unit = context;

	if (!add_ranges(&unit->ranges, die, unit->base, unit->function_count))
		return;
	map_intern(&unit->function_by_declaration, (uintptr_t)die_declaration(*die).addr, 0,
		   (uint32_t)unit->function_count);
	APPEND(unit->functions, unit->function_count) = *die;
}

static struct debug_unit *unit_at(struct debug_info *info, uint64_t address)
{
	const uint32_t index = address_ranges_find(&info->ranges, address);

	info->current = index != NO_RANGE ? &info->units[index] : NULL;
	return info->current;
}

static Dwarf_Die *function_at(struct debug_info *info, struct debug_unit *unit, uint64_t address)
{
	if (!unit->has_functions)
		die_walk(tree_of(info, unit), DW_TAG_subprogram, add_function, unit);
	unit->has_functions = true;
	const uint32_t index = address_ranges_find(&unit->ranges, address);

	return index != NO_RANGE ? &unit->functions[index] : NULL;
}

/* Stores the function, then the inlined calls around `address`, outermost first. */
static size_t find_scopes(const struct debug_unit *unit, Dwarf_Die scope, uint64_t address,
			  Dwarf_Die scopes[MAX_INLINED])
{
	size_t count = 0;
	int status = 0;

	scopes[count++] = scope;
	for (status = dwarf_child(&scope, &scope); status == 0 && count < MAX_INLINED;) {
		const int tag = dwarf_tag(&scope);

		if ((tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) ||
		    !holds_address(&scope, unit->base, address)) {
			status = dwarf_siblingof(&scope, &scope);
			continue;
		}
		if (tag == DW_TAG_inlined_subroutine && !is_rejoined_part(&scope))
			scopes[count++] = scope;
		status = dwarf_child(&scope, &scope);
	}
	return count;
}

/* Under LTO, the unit that declares a function knows its language, and that of its code does not.
 */
static uint64_t language_of(const struct debug_unit *unit, Dwarf_Die *die)
{
	Dwarf_Die declaration = die_declaration(*die);
	Dwarf_Die top = unit->tree;

	dwarf_diecu(&declaration, &top, NULL, NULL);
	if (!dwarf_hasattr(&top, DW_AT_language))
		top = unit->tree;
	return die_number(&top, DW_AT_language);
}

static bool is_cxx(uint64_t language)
{
	/* The last three are C++17, 20 and 23. */
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == 0x2a || language == 0x2b || language == 0x3a;
}

static bool is_fortran(uint64_t language)
{
	/* The last two are Fortran 2018 and 2023. */
	return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
	       language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
	       language == DW_LANG_Fortran08 || language == 0x2d || language == 0x42;
}

/* After the frame's file and line are known. */
static void name_frame(struct debug_info *info, Dwarf_Die *scope, struct source_frame *frame)
{
	frame->symbol = linkage_name_of(scope);
	if (frame->symbol != NULL)
		return;
	const uint64_t language = language_of(info->current, scope);

	if (is_cxx(language) && (frame->symbol = mangled_name_of(scope, info)) != NULL)
		return;
	frame->symbol = die_text(scope, DW_AT_name);
	if (is_fortran(language))
		frame->name = frame->symbol;
	if (!is_cxx(language))
		return;
	frame->name = scoped_name(&info->scoped, scope);
	/* -g1 and -gline-tables-only describe no scopes, so only the position tells lambdas apart.
	 */
	if (frame->name != NULL && frame->file != NULL && strcmp(frame->name, "operator()") == 0)
		frame->name = string_format(&info->strings, "{%s:%u}::operator()",
					    basename(frame->file), frame->line);
}

size_t debug_info_frames(struct debug_info *info, uint64_t address,
			 struct source_frame frames[MAX_INLINED])
{
	struct debug_unit *unit = unit_at(info, address);
	Dwarf_Die scopes[MAX_INLINED];
	uint64_t file = 0;

	if (unit == NULL)
		return 0;
	struct line_table *lines = lines_of(info, unit);
	const Dwarf_Die *function = function_at(info, unit, address);
	const size_t count = function != NULL ? find_scopes(unit, *function, address, scopes) : 0;

	frames[0] = (struct source_frame){0};
	if (line_table_find(lines, address, &file, &frames[0].line))
		frames[0].file = line_table_path(lines, file);
	for (size_t i = 0; i < count; i++) {
		Dwarf_Die *scope = &scopes[count - 1 - i];

		name_frame(info, scope, &frames[i]);
		if (i + 1 == count)
			break;
		frames[i + 1] =
			(struct source_frame){.line = (uint32_t)die_number(scope, DW_AT_call_line)};
		if (dwarf_hasattr(scope, DW_AT_call_file))
			frames[i + 1].file =
				line_table_path(lines, die_number(scope, DW_AT_call_file));
	}
	return MAX_OF(count, 1);
}

static const char *interned_symbol(struct debug_info *info, Dwarf_Die *die)
{
	const char *symbol = symbol_of(die);

	return string_intern(&info->strings, symbol != NULL ? symbol : "");
}

static void add_copy(Dwarf_Die *die, void *context)
{
	struct debug_info *info = context;
	const uint32_t fresh = (uint32_t)info->inlined_count;

	if (is_rejoined_part(die))
		return;
	const char *symbol = interned_symbol(info, die);

	if (map_intern(&info->inlined, (uintptr_t)symbol, die_number(die, DW_AT_decl_line),
		       fresh) == fresh)
		APPEND(info->inlined_symbols, info->inlined_count) = symbol;
}

static void list_copies(struct debug_info *info, struct debug_unit *unit)
{
	if (!unit->has_copies)
		die_walk(tree_of(info, unit), DW_TAG_inlined_subroutine, add_copy, info);
	unit->has_copies = true;
}

static void list_all_copies(struct debug_info *info)
{
	for (size_t i = 0; !info->has_all_copies && i < info->unit_count; i++)
		list_copies(info, &info->units[i]);
	info->has_all_copies = true;
}

bool debug_info_function(struct debug_info *info, uint64_t address, Dwarf_Die *function)
{
	struct debug_unit *unit = unit_at(info, address);
	const Dwarf_Die *found = unit != NULL ? function_at(info, unit, address) : NULL;

	if (found != NULL)
		*function = *found;
	return found != NULL;
}

enum inlined_copies debug_info_inlined(struct debug_info *info, uint64_t address, bool any_unit)
{
	struct debug_unit *unit = unit_at(info, address);
	Dwarf_Die *function = unit != NULL ? function_at(info, unit, address) : NULL;

	if (function == NULL)
		return INLINED_UNKNOWN;
	if (any_unit)
		list_all_copies(info);
	else
		list_copies(info, unit);
	return map_get(&info->inlined, (uintptr_t)interned_symbol(info, function),
		       die_number(function, DW_AT_decl_line)) != MAP_ABSENT
		       ? INLINED_SOME
		       : INLINED_NONE;
}

bool debug_info_any_inlined(struct debug_info *info, symbol_test *test, void *context)
{
	list_all_copies(info);
	for (size_t i = 0; i < info->inlined_count; i++)
		if (test(info->inlined_symbols[i], context))
			return true;
	return false;
}
