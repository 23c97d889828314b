#include "symbolize/debug_info.h"

#include "base/demangle.h"
#include "util/xalloc.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

#define DEEPEST_NESTING 256

struct range {
	uint64_t start, end;
	uint32_t item;
};

struct ranges {
	struct range *ranges;
	size_t count;
};

struct debug_unit {
	Dwarf_Die lines, tree; /* these differ under split DWARF */
	Dwarf_Die *functions;
	size_t function_count;
	struct ranges ranges;
	bool functions_listed, copies_listed;
};

struct debug_info {
	Dwarf *dwarf;
	struct debug_unit *units;
	size_t unit_count;
	struct ranges ranges;
	/* Inlined functions, by name and line, since each unit describes its own copy of one. */
	struct map inlined;
	const char **inlined_symbols;
	size_t inlined_count;
	struct string_table symbols;
	bool all_copies_listed;
};

static bool add_ranges(struct ranges *list, Dwarf_Die *die, size_t item)
{
	const size_t before = list->count;
	Dwarf_Addr base = 0;
	Dwarf_Addr start = 0;
	Dwarf_Addr end = 0;

	/* Linkers leave the ranges of discarded code at 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start != 0 && start < end)
			APPEND(list->ranges, list->count) =
				(struct range){start, end, (uint32_t)item};
	return list->count > before;
}

/* Of the units that claim one copy of a C++ inline function, the first has the true lines. */
static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left;
	const struct range *b = right;

	return a->start != b->start ? ORDER_OF(a->start, b->start) : ORDER_OF(b->item, a->item);
}

static uint32_t find_range(const struct ranges *list, uint64_t address)
{
	const size_t rank = memory_rank(list->ranges, list->count, sizeof(struct range), address);

	return rank > 0 && address < list->ranges[rank - 1].end ? list->ranges[rank - 1].item
								: NO_INDEX;
}

struct debug_info *debug_info_new(const struct elf_image *image)
{
	Dwarf *dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
	struct debug_unit unit = {0};
	Dwarf_CU *at = NULL;
	uint8_t type = 0;

	if (dwarf == NULL)
		return NULL;
	struct debug_info *info = NEW_ARRAY(struct debug_info, 1);

	info->dwarf = dwarf;
	/* Not by .debug_aranges, which clang leaves out. */
	while (dwarf_get_units(dwarf, at, &at, NULL, &type, &unit.lines, &unit.tree) == 0) {
		if (type != DW_UT_skeleton || unit.tree.addr == NULL)
			unit.tree = unit.lines;
		if (unit.lines.addr != NULL &&
		    add_ranges(&info->ranges, &unit.lines, info->unit_count))
			APPEND(info->units, info->unit_count) = unit;
	}
	memory_sort(info->ranges.ranges, info->ranges.count, sizeof(struct range), compare_ranges);
	return info;
}

void debug_info_free(struct debug_info *info)
{
	if (info == NULL)
		return;
	for (size_t i = 0; i < info->unit_count; i++) {
		free(info->units[i].functions);
		free(info->units[i].ranges.ranges);
	}
	free(info->units);
	free(info->ranges.ranges);
	free((void *)info->inlined_symbols);
	map_deinit(&info->inlined);
	string_table_deinit(&info->symbols);
	dwarf_end(info->dwarf);
	free(info);
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;

	dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number);
	return (uint32_t)number;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* In C, a linkage name is only ever an internal alias, such as glibc's __GI_strdup. */
static const char *symbol_of(Dwarf_Die *die)
{
	const char *symbol = text_of(die, DW_AT_linkage_name);

	if (symbol == NULL)
		symbol = text_of(die, DW_AT_MIPS_linkage_name);
	return symbol != NULL && symbol_is_mangled(symbol) ? symbol : text_of(die, DW_AT_name);
}

/* GCC describes a function that it split and joined again as inlined at its own declaration. */
static bool is_rejoined_part(Dwarf_Die *die)
{
	const uint32_t line = number_of(die, DW_AT_call_line);
	const uint32_t column = number_of(die, DW_AT_call_column);

	return line != 0 && column != 0 && line == number_of(die, DW_AT_decl_line) &&
	       column == number_of(die, DW_AT_decl_column);
}

typedef void die_visitor(Dwarf_Die *die, void *context);

/* Visits every entry with this tag beneath `top`. */
static void walk(Dwarf_Die *top, int tag, die_visitor *visit, void *context)
{
	Dwarf_Die path[DEEPEST_NESTING];
	size_t depth = dwarf_child(top, &path[0]) == 0;

	while (depth > 0) {
		Dwarf_Die *die = &path[depth - 1];
		const int found = dwarf_tag(die);
		const bool may_hold_code =
			found == DW_TAG_subprogram || found == DW_TAG_inlined_subroutine ||
			found == DW_TAG_lexical_block || found == DW_TAG_namespace ||
			found == DW_TAG_structure_type || found == DW_TAG_class_type ||
			found == DW_TAG_union_type || found == DW_TAG_module;

		if (found == tag)
			visit(die, context);
		if (may_hold_code && depth < DEEPEST_NESTING &&
		    !dwarf_hasattr(die, DW_AT_declaration) && dwarf_child(die, &path[depth]) == 0) {
			depth++;
			continue;
		}
		while (depth > 0 && dwarf_siblingof(&path[depth - 1], &path[depth - 1]) != 0)
			depth--;
	}
}

static void add_function(Dwarf_Die *die, void *context)
{
	struct debug_unit *unit = context;

	if (add_ranges(&unit->ranges, die, unit->function_count))
		APPEND(unit->functions, unit->function_count) = *die;
}

static struct debug_unit *unit_at(struct debug_info *info, uint64_t address)
{
	const uint32_t index = find_range(&info->ranges, address);

	return index != NO_INDEX ? &info->units[index] : NULL;
}

static Dwarf_Die *function_at(struct debug_unit *unit, uint64_t address)
{
	if (!unit->functions_listed) {
		walk(&unit->tree, DW_TAG_subprogram, add_function, unit);
		memory_sort(unit->ranges.ranges, unit->ranges.count, sizeof(struct range),
			    compare_ranges);
		unit->functions_listed = true;
	}
	const uint32_t index = find_range(&unit->ranges, address);

	return index != NO_INDEX ? &unit->functions[index] : NULL;
}

/* Stores the function, then the inlined calls around `address`, outermost first. */
static size_t find_scopes(Dwarf_Die scope, uint64_t address, Dwarf_Die scopes[MAX_INLINED])
{
	size_t count = 0;
	int status = 0;

	scopes[count++] = scope;
	for (status = dwarf_child(&scope, &scope); status == 0 && count < MAX_INLINED;) {
		const int tag = dwarf_tag(&scope);

		if ((tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) ||
		    dwarf_haspc(&scope, address) != 1) {
			status = dwarf_siblingof(&scope, &scope);
			continue;
		}
		if (tag == DW_TAG_inlined_subroutine && !is_rejoined_part(&scope))
			scopes[count++] = scope;
		status = dwarf_child(&scope, &scope);
	}
	return count;
}

static const char *call_file_of(Dwarf_Die *die, struct debug_unit *unit)
{
	Dwarf_Files *files = NULL;

	if (!dwarf_hasattr(die, DW_AT_call_file) ||
	    dwarf_getsrcfiles(&unit->tree, &files, NULL) != 0)
		return NULL;
	return dwarf_filesrc(files, number_of(die, DW_AT_call_file), NULL, NULL);
}

size_t debug_info_frames(struct debug_info *info, uint64_t address,
			 struct source_frame frames[MAX_INLINED])
{
	struct debug_unit *unit = unit_at(info, address);
	Dwarf_Die scopes[MAX_INLINED];
	int line = 0;

	if (unit == NULL)
		return 0;
	Dwarf_Line *row = dwarf_getsrc_die(&unit->lines, address);
	const Dwarf_Die *function = function_at(unit, address);
	const size_t count = function != NULL ? find_scopes(*function, address, scopes) : 0;

	dwarf_lineno(row, &line);
	frames[0] = (struct source_frame){
		.directory = text_of(&unit->lines, DW_AT_comp_dir),
		.file = dwarf_linesrc(row, NULL, NULL),
		.line = (uint32_t)line,
	};
	for (size_t i = 0; i < count; i++) {
		Dwarf_Die *scope = &scopes[count - 1 - i];

		frames[i].symbol = symbol_of(scope);
		if (i + 1 < count)
			frames[i + 1] = (struct source_frame){
				.directory = frames[0].directory,
				.file = call_file_of(scope, unit),
				.line = number_of(scope, DW_AT_call_line),
			};
	}
	return MAX_OF(count, 1);
}

static const char *interned_symbol(struct debug_info *info, Dwarf_Die *die)
{
	const char *symbol = symbol_of(die);

	return string_intern(&info->symbols, symbol != NULL ? symbol : "");
}

static void add_copy(Dwarf_Die *die, void *context)
{
	struct debug_info *info = context;
	const uint32_t fresh = (uint32_t)info->inlined_count;

	if (is_rejoined_part(die))
		return;
	const char *symbol = interned_symbol(info, die);

	if (map_intern(&info->inlined, (uintptr_t)symbol, number_of(die, DW_AT_decl_line), fresh) ==
	    fresh)
		APPEND(info->inlined_symbols, info->inlined_count) = symbol;
}

static void list_copies(struct debug_info *info, struct debug_unit *unit)
{
	if (!unit->copies_listed)
		walk(&unit->tree, DW_TAG_inlined_subroutine, add_copy, info);
	unit->copies_listed = true;
}

static void list_all_copies(struct debug_info *info)
{
	for (size_t i = 0; !info->all_copies_listed && i < info->unit_count; i++)
		list_copies(info, &info->units[i]);
	info->all_copies_listed = true;
}

enum inlined_copies debug_info_inlined(struct debug_info *info, uint64_t address, bool any_unit)
{
	struct debug_unit *unit = unit_at(info, address);
	Dwarf_Die *function = unit != NULL ? function_at(unit, address) : NULL;

	if (function == NULL)
		return INLINED_UNKNOWN;
	if (any_unit)
		list_all_copies(info);
	else
		list_copies(info, unit);
	return map_get(&info->inlined, (uintptr_t)interned_symbol(info, function),
		       number_of(function, DW_AT_decl_line)) != MAP_ABSENT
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
