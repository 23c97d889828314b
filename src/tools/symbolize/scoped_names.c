#include "symbolize/scoped_names.h"

#include "symbolize/demangler.h"
#include "util/xalloc.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Damaged DWARF may refer in circles. */
#define MAX_SCOPES 32

struct die_list {
	Dwarf_Die *dies;
	size_t count;
};

void scoped_names_deinit(struct scoped_names *names)
{
	for (size_t i = 0; i < names->children_count; i++)
		free(names->children[i].dies);
	free(names->children);
	free((void *)names->names);
	map_deinit(&names->name_by_entry);
	map_deinit(&names->children_by_entry);
	string_table_deinit(&names->strings);
}

static struct die_list children_of(struct scoped_names *names, Dwarf_Die parent)
{
	const uint32_t fresh = (uint32_t)names->children_count;
	const uint32_t index =
		map_intern(&names->children_by_entry, (uintptr_t)parent.addr, 0, fresh);
	struct die_list list = {0};
	Dwarf_Die child;

	if (index < fresh)
		return names->children[index];
	for (int status = dwarf_child(&parent, &child); status == 0;
	     status = dwarf_siblingof(&child, &child))
		APPEND(list.dies, list.count) = child;
	return APPEND(names->children, names->children_count) = list;
}

/*
 * The innermost scope around `die` but for blocks; the unit if there is none. DWARF has no link to
 * a parent, but an entry lies between its ancestor and that ancestor's next sibling.
 */
static Dwarf_Die scope_of(struct scoped_names *names, Dwarf_Die die)
{
	Dwarf_Die at = die;

	dwarf_diecu(&die, &at, NULL, NULL);
	for (Dwarf_Die scope = at;;) {
		const struct die_list list = children_of(names, at);
		const size_t rank =
			memory_rank(list.dies, list.count, sizeof(Dwarf_Die), (uintptr_t)die.addr);

		_Static_assert(offsetof(Dwarf_Die, addr) == 0, "memory_rank's key comes first");
		if (list.dies == NULL || rank == 0 || list.dies[rank - 1].addr == die.addr)
			return scope;
		at = list.dies[rank - 1];
		if (dwarf_tag(&at) != DW_TAG_lexical_block)
			scope = at;
	}
}

static bool is_class(Dwarf_Die *die)
{
	const int tag = dwarf_tag(die);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_function(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_subprogram || dwarf_tag(die) == DW_TAG_inlined_subroutine;
}

static bool is_call_operator(const char *name)
{
	return name != NULL && strncmp(name, "operator()", strlen("operator()")) == 0;
}

static bool is_lambda(struct scoped_names *names, Dwarf_Die die)
{
	if (!is_class(&die) || die_text(&die, DW_AT_name) != NULL)
		return false;
	const struct die_list members = children_of(names, die);

	for (size_t i = 0; i < members.count; i++)
		if (is_call_operator(die_text(&members.dies[i], DW_AT_name)))
			return true;
	return false;
}

static uint64_t position_of(Dwarf_Die *die)
{
	return die_number(die, DW_AT_decl_line) << 32 | die_number(die, DW_AT_decl_column);
}

/* How many lambdas of `scope` and its blocks come before this one in the source. */
static size_t count_earlier(struct scoped_names *names, Dwarf_Die scope, Dwarf_Die *lambda)
{
	AUTO(memory_release) Dwarf_Die *blocks = NULL;
	size_t block_count = 0;
	size_t count = 0;

	APPEND(blocks, block_count) = scope;
	for (size_t next = 0; next < block_count; next++) {
		const struct die_list list = children_of(names, blocks[next]);

		for (size_t i = 0; i < list.count; i++) {
			Dwarf_Die *die = &list.dies[i];

			if (dwarf_tag(die) == DW_TAG_lexical_block)
				APPEND(blocks, block_count) = *die;
			else if (is_lambda(names, *die))
				count += position_of(die) != position_of(lambda)
						 ? position_of(die) < position_of(lambda)
						 : die->addr < lambda->addr;
		}
	}
	return count;
}

/* In a function, a number outlasts edits elsewhere. Outside one, other files would repeat it. */
static const char *lambda_name(struct scoped_names *names, Dwarf_Die lambda, Dwarf_Die scope)
{
	Dwarf_Die unit;

	if (is_function(&scope))
		return string_format(&names->strings, "{lambda#%zu}",
				     count_earlier(names, scope, &lambda) + 1);
	const char *file = die_text(dwarf_diecu(&lambda, &unit, NULL, NULL), DW_AT_name);

	return string_format(&names->strings, "{lambda@%s:%" PRIu64 ":%" PRIu64 "}",
			     file != NULL ? basename(file) : "",
			     die_number(&lambda, DW_AT_decl_line),
			     die_number(&lambda, DW_AT_decl_column));
}

static const char *own_name(struct scoped_names *names, Dwarf_Die die, Dwarf_Die scope)
{
	const char *name = die_text(&die, DW_AT_name);

	if (name != NULL)
		return name;
	if (dwarf_tag(&die) == DW_TAG_namespace)
		return "(anonymous namespace)";
	return is_lambda(names, die) ? lambda_name(names, die, scope) : "{unnamed type}";
}

static const char *build_name(struct scoped_names *names, Dwarf_Die die)
{
	Dwarf_Die scope = scope_of(names, die);
	const char *name = own_name(names, die, scope);

	for (int i = 0; i < MAX_SCOPES; i++) {
		const char *symbol =
			is_function(&scope) ? names->linkage_name(&scope, names->context) : NULL;
		AUTO(memory_release) char *outer = symbol != NULL ? demangle_whole(symbol) : NULL;

		if (outer != NULL)
			return string_format(&names->strings, "%s::%s", outer, name);
		if (!is_function(&scope) && !is_class(&scope) &&
		    dwarf_tag(&scope) != DW_TAG_namespace)
			break;
		die = die_declaration(scope);
		scope = scope_of(names, die);
		name = string_format(&names->strings, "%s::%s", own_name(names, die, scope), name);
	}
	return name;
}

const char *scoped_name(struct scoped_names *names, Dwarf_Die *function)
{
	Dwarf_Die declaration = die_declaration(*function);
	const uint32_t fresh = (uint32_t)names->name_count;

	if (die_text(&declaration, DW_AT_name) == NULL)
		return NULL;
	const uint32_t index =
		map_intern(&names->name_by_entry, (uintptr_t)declaration.addr, 0, fresh);

	if (index >= fresh)
		APPEND(names->names, names->name_count) = build_name(names, declaration);
	return names->names[index];
}
