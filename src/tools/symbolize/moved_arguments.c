#include "symbolize/moved_arguments.h"

#include "config/pattern.h"
#include "symbolize/lookup.h"
#include "symbolize/x86/argument_places.h"

#include <dwarf.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

/* Bit N-1 for each argN in the value. */
static uint32_t arguments_of(const struct operand *operand)
{
	if (operand == NULL)
		return 0;
	if (operand->kind == OPERAND_ARGUMENT)
		return 1U << (operand->value - 1);
	return arguments_of(operand->left) | arguments_of(operand->right);
}

static uint32_t arguments_of_rule(const struct rule *rule)
{
	const struct clauses *clauses = rule->clauses;
	uint32_t used = arguments_of(&rule->size) | arguments_of(&rule->pointer) |
			arguments_of(&rule->next) | arguments_of(&rule->pool) |
			arguments_of(&rule->result);

	if (clauses == NULL)
		return used;
	for (size_t i = 0; i < clauses->condition_count; i++)
		used |= arguments_of(&clauses->conditions[i].left) |
			arguments_of(&clauses->conditions[i].right);
	for (size_t i = 0; i < clauses->saved_count; i++)
		used |= arguments_of(&clauses->saved[i]);
	return used | arguments_of(&clauses->key) | arguments_of(&clauses->sum);
}

static bool made_probe(const struct profile *profile, const struct rule *rule,
		       const struct probe *probe)
{
	static const enum rule_kind kinds[] = {
		[PROFILE_ROLE_FUNC] = RULE_FUNC,   [PROFILE_ROLE_CALLS] = RULE_CALLS,
		[PROFILE_ROLE_ALLOC] = RULE_ALLOC, [PROFILE_ROLE_REALLOC] = RULE_REALLOC,
		[PROFILE_ROLE_FREE] = RULE_FREE,   [PROFILE_ROLE_RESET] = RULE_RESET};

	if (probe->role >= COUNT_OF(kinds) || rule->kind != kinds[probe->role] ||
	    strcmp(rule_clauses_text(rule), probe->clauses) != 0 ||
	    (rule_has_heap(rule->kind) &&
	     strcmp(profile->options.heaps[rule->heap].name, probe->heap) != 0) ||
	    !loaded_file_matches(&profile->modules[probe->module], &rule->pattern))
		return false;
	return rule->pattern.kind == PATTERN_ADDRESS
		       ? rule->pattern.address == probe->address
		       : pattern_match_symbol(&rule->pattern, probe->raw_symbol) != MATCH_NONE;
}

/* As in the library, the user's rule comes before a shipped one. */
static const struct rule *rule_of(const struct profile *profile, const struct probe *probe)
{
	const struct rule *found = NULL;

	for (size_t i = 0; i < profile->options.rule_count; i++) {
		const struct rule *rule = &profile->options.rules[i];

		if ((found == NULL || (found->shipped_set != NULL && rule->shipped_set == NULL)) &&
		    made_probe(profile, rule, probe))
			found = rule;
	}
	return found;
}

/* Only then can the compiler have seen every call. */
static bool is_local(struct dso *dso, uint64_t address)
{
	struct symbol_table *table = dso_symbols(dso);

	if (symbol_table_find(table, address) == NULL)
		return false;
	for (size_t i = memory_rank(table->symbols, table->count, sizeof(*table->symbols), address);
	     i-- > 0 && table->symbols[i].start == address;)
		if (!table->symbols[i].is_local)
			return false;
	return true;
}

/* GCC renames each function whose arguments it changes, and the library refuses those. */
static bool is_all_by_gcc(struct dso *dso)
{
	struct cursor comments = image_section(&dso->main, ".comment");
	bool has_gcc = false;

	if (cursor_left(&comments) == 0)
		comments = image_section(&dso->debug, ".comment");
	while (cursor_left(&comments) > 0 && !comments.failed) {
		const char *tool = cursor_text(&comments);

		if (strstr(tool, "clang") != NULL || strstr(tool, "rustc") != NULL ||
		    strstr(tool, "zig") != NULL || strstr(tool, "oneAPI") != NULL)
			return false;
		has_gcc |= strncmp(tool, "GCC:", strlen("GCC:")) == 0;
	}
	return has_gcc;
}

static void report(struct findings *findings, const char *function, size_t number,
		   struct argument_place place)
{
	struct string_table *texts = symbolizer_strings(findings->symbolizer);
	const char *cure = "name another value, or build it with external linkage";

	if (place.kind == ARGUMENT_UNVERIFIED) {
		findings_add(
			findings, PROFILE_NOTE_WARNING,
			string_format(texts,
				      "%s is a local function, so the compiler may have moved its "
				      "arguments, and no debug information tells: build with -g, "
				      "or name registers instead of argN",
				      function));
		return;
	}
	if (place.kind == ARGUMENT_MOVED)
		cure = string_format(texts, "write %s in its place", place.register_name);
	else if (place.kind == ARGUMENT_CONSTANT)
		cure = string_format(texts, "write %" PRIu64 " in its place", place.constant);
	findings_add(
		findings, PROFILE_NOTE_MISSING,
		string_format(texts,
			      "the compiler %s arg%zu of %s, so its SPEC reads another value: %s",
			      place.kind == ARGUMENT_MOVED ? "moved" : "dropped", number, function,
			      cure));
}

/*
 * debug_info leaves out the large sections of locations, so this reads the entry again from the
 * whole file, which it returns. If that fails, as for split DWARF, `function` stays as it is.
 */
static Dwarf *add_locations(const struct dso *dso, Dwarf_Die *function, uint64_t address)
{
	Elf *elf = image_debug_sections(&dso->debug) != DEBUG_NONE ? dso->debug.elf : dso->main.elf;
	Dwarf *whole = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	Dwarf_Die same;

	if (whole != NULL && dwarf_offdie(whole, dwarf_dieoffset(function), &same) != NULL &&
	    dwarf_tag(&same) == DW_TAG_subprogram && dwarf_haspc(&same, address) == 1)
		*function = same;
	return whole;
}

static void check_probe(struct findings *findings, const struct probe *probe)
{
	struct dso *dso = findings->dsos[probe->module];

	/* The library refuses argN for a static i386 function. */
	if (!dso->opened || !dso_open(dso) ||
	    (dso_is_system(dso) && strcmp(probe->heap, "malloc") == 0) ||
	    !is_local(dso, probe->address) ||
	    gelf_getclass(dso->main.elf != NULL ? dso->main.elf : dso->debug.elf) != ELFCLASS64)
		return;
	const struct rule *rule = rule_of(findings->profile, probe);
	const uint32_t used = rule != NULL ? arguments_of_rule(rule) : 0;

	if (used == 0 || is_all_by_gcc(dso))
		return;
	struct debug_info *info = dso_debug_info(dso);
	const char *name = frame_for_symbol(findings->symbolizer, probe->raw_symbol, probe->address,
					    dso->module.name)
				   .name;
	Dwarf_Die function;
	const bool is_described =
		info != NULL && debug_info_function(info, probe->address, &function);
	Dwarf *whole = is_described ? add_locations(dso, &function, probe->address) : NULL;

	for (size_t number = 1; number <= sizeof(used) * CHAR_BIT; number++) {
		if (!(used >> (number - 1) & 1))
			continue;
		const struct argument_place place =
			is_described ? argument_place(&function, probe->address, number)
				     : (struct argument_place){.kind = ARGUMENT_UNVERIFIED};

		if (place.kind != ARGUMENT_IN_PLACE)
			report(findings, name, number, place);
	}
	dwarf_end(whole);
}

void moved_arguments_find(struct findings *findings)
{
	const struct profile *profile = findings->profile;
	const bool is_listing = profile->header.flags & PROFILE_LISTED;

	for (size_t i = 0; i < profile->probe_count; i++) {
		const struct probe *probe = &profile->probes[i];

		if (probe->module != NO_INDEX && probe->refused == NULL &&
		    probe->role != PROFILE_ROLE_CALLS &&
		    (probe->hits != 0 || probe->clauses[0] != '\0' || is_listing))
			check_probe(findings, probe);
	}
}
