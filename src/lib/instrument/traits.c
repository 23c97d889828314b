#include "instrument/traits.h"

#include <string.h>

#include "hit/probe_state.h"
#include "instrument/name_list.h"
#include "instrument/return_safety.h"
#include "instrument/x86/code_traits.h"
#include "modules/symbol_tables.h"

struct allocator_names {
	bool is_named, is_exported;
};

static const char *const allocator_libraries[] = {"libstdc++.so.*", "libjemalloc*", "libtcmalloc*",
						  "libmimalloc*", NULL};

/* Each takes at most three integers. */
static const char *const standard_allocators[] = {
	"malloc",      "calloc",         "realloc",        "reallocarray",  "free",
	"valloc",      "aligned_alloc",  "posix_memalign", "memalign",      "pvalloc",
	"free_sized",  "mallocx",        "rallocx",        "dallocx",       "sdallocx",
	"_Zn[wa][mj]", "_Zn[wa][mj]*_t", "_Zd[la]Pv",      "_Zd[la]Pv[mj]", "_Zd[la]Pv*_t",
	"mi_malloc",   "mi_zalloc",      "mi_calloc",      "mi_realloc",    "mi_free",
	NULL};

static void find_standard_allocator(const struct symbol *symbol, void *context)
{
	struct allocator_names *allocator_names = context;

	if (name_is_listed(symbol->name, standard_allocators) &&
	    strstr(symbol->name, "hot_cold") == NULL && strchr(symbol->name, '.') == NULL) {
		allocator_names->is_named = true;
		allocator_names->is_exported |= symbol->is_exported;
	}
}

static bool has_standard_abi(const struct module *module, const struct probe_point *point)
{
	struct allocator_names allocator_names = {0};

	function_visit_names(module, point->address, find_standard_allocator, &allocator_names);
	if (allocator_names.is_exported && !module->is_executable &&
	    (module->is_libc || name_is_listed(module->soname, allocator_libraries)))
		return true;
	return allocator_names.is_named && code_calls_unknown_code(module, point->address);
}

/* A rule of the shipped sets for malloc and the libraries that replace it. */
static bool rule_is_standard(const struct rule *rule, const struct options *options)
{
	return rule->shipped_set != NULL && rule_has_heap(rule->kind) &&
	       strcmp(options->heaps[rule->heap].name, "malloc") == 0;
}

unsigned traits_of(const struct instrument_pass *pass, const struct module *module,
		   const struct probe_point *point, const struct rule *rule)
{
	const bool counts_calls = rule->kind == RULE_FUNC || rule->kind == RULE_CALLS;

	if (counts_calls && !pass->options->time && !rule_awaits_return(rule))
		return 0;
	/* An allocator that notes its caller is better off with a thunk than uncounted. */
	if (return_must_stay(module, point) || ((counts_calls || rule->kind == RULE_WITHIN) &&
						code_reads_return_address(module, point->address)))
		return HIT_KEEP_RETURN;
	/* The C runtime's start files call it in every program, and have no unwind rules. */
	if (strcmp(point->name, "deregister_tm_clones") == 0)
		return HIT_TRUSTS_CALLERS;
	return rule_is_standard(rule, pass->options) && has_standard_abi(module, point)
		       ? HIT_STANDARD_ABI
		       : 0;
}

static bool has_operand(const struct rule *rule, enum operand_kind kind)
{
	return (rule->uses & OPERAND_BIT(kind)) != 0;
}

const char *traits_refusal(const struct probe_point *point, const struct rule *rule)
{
	if (has_operand(rule, OPERAND_FOREIGN))
		return WORD_BYTES == 8 ? "its SPEC names a register that a 64-bit process lacks"
				       : "its SPEC names a register that a 32-bit process lacks";
	if (!has_operand(rule, OPERAND_ARGUMENT))
		return NULL;
	if (point->is_clone)
		return "the compiler may have moved this clone's arguments: name registers, not "
		       "argN";
	if (WORD_BYTES == 4 && point->is_static)
		return "a static i386 function may take its arguments in registers: name those, "
		       "not argN";
	return NULL;
}

struct extent traits_go_code(const struct module *module)
{
	struct extent code = {0};
	struct symbol symbol;

	if (!module->is_go)
		return code;
	if (module->symbols->made_bytes != 0 &&
	    symbols_get(module, symbols_exported_count(module), &symbol)) {
		code.start = symbol.address;
		if (symbols_get(module, symbols_count(module) - 1, &symbol))
			return (struct extent){code.start, symbol.address + symbol.size};
	}
	for (size_t i = symbols_exported_count(module); i < symbols_count(module); i++) {
		if (!symbols_get(module, i, &symbol))
			continue;
		if (strcmp(symbol.name, "runtime.text") == 0)
			code.start = symbol.address;
		else if (strcmp(symbol.name, "runtime.etext") == 0)
			code.end = symbol.address;
	}
	return code.start != 0 && code.end != 0 ? code
						: (struct extent){module->start, module->end};
}
