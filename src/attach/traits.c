#include "attach/traits.h"

#include <string.h>

#include "attach/name_list.h"
#include "attach/returns.h"

static const char *const allocator_libraries[] = {"libc.so.*",    "libstdc++.so.*", "libjemalloc*",
						  "libtcmalloc*", "libmimalloc*",   NULL};

/* Each takes at most three integers. */
static const char *const plain_allocators[] = {
	"malloc",      "calloc",         "realloc",        "reallocarray",  "free",
	"valloc",      "aligned_alloc",  "posix_memalign", "memalign",      "pvalloc",
	"free_sized",  "mallocx",        "rallocx",        "dallocx",       "sdallocx",
	"_Zn[wa][mj]", "_Zn[wa][mj]*_t", "_Zd[la]Pv",      "_Zd[la]Pv[mj]", "_Zd[la]Pv*_t",
	"mi_malloc",   "mi_zalloc",      "mi_calloc",      "mi_realloc",    "mi_free",
	NULL};

static void find_plain_allocator(const struct symbol *symbol, void *is_found)
{
	if (symbol->is_exported && name_is_listed(symbol->name, plain_allocators) &&
	    strstr(symbol->name, "hot_cold") == NULL)
		*(bool *)is_found = true;
}

static bool has_plain_calls(const struct module *module, const struct target *target)
{
	bool is_found = false;

	if (!module->is_executable && name_is_listed(module->soname, allocator_libraries))
		function_visit_names(module, target->address, find_plain_allocator, &is_found);
	return is_found;
}

unsigned traits_of(const struct run *run, const struct module *module, const struct target *target,
		   const struct rule *rule)
{
	const bool is_timed =
		run->options->time && (rule->kind == RULE_FUNC || rule->kind == RULE_CALLS);

	/* An allocator that notes its caller is better off with a thunk than uncounted. */
	if (returns_must_stay(module, target) ||
	    (is_timed && returns_are_read(module, target->address)))
		return HIT_KEEP_RETURN;
	return rule_is_standard(rule, run->options) && has_plain_calls(module, target)
		       ? HIT_PLAIN_CALLS
		       : 0;
}

static bool has_operand(const struct rule *rule, enum operand_kind kind)
{
	for (size_t i = 0; i < rule->size.count; i++)
		if (rule->size.operands[i].kind == kind)
			return true;
	return rule->pointer.kind == kind || rule->pool.kind == kind || rule->result.kind == kind;
}

const char *traits_refusal(const struct target *target, const struct rule *rule)
{
	if (has_operand(rule, OPERAND_FOREIGN))
		return WORD_BYTES == 8 ? "its SPEC names a register that a 64-bit process lacks"
				       : "its SPEC names a register that a 32-bit process lacks";
	if (!has_operand(rule, OPERAND_ARGUMENT))
		return NULL;
	if (target->is_clone)
		return "the compiler may have moved this clone's arguments: name registers, not "
		       "argN";
	if (WORD_BYTES == 4 && target->is_static)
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
