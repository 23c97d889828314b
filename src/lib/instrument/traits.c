#include "instrument/traits.h"

#include <string.h>

#include "hit/probe_state.h"
#include "instrument/name_list.h"
#include "instrument/return_safety.h"
#include "patch/x86/decode.h"

#define MAX_DECODED 400

struct allocator_names {
	bool is_named, is_exported;
};

static const char *const allocator_libraries[] = {"libc.so.*",    "libstdc++.so.*", "libjemalloc*",
						  "libtcmalloc*", "libmimalloc*",   NULL};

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

static bool jumps_through_got(const struct insn *insn)
{
	const uint8_t modrm = *(const uint8_t *)(insn->address + insn->opcode_at + 1);

	/* The second form is i386's, off %ebx. */
	return insn->kind == INSN_INDIRECT_JUMP && (modrm == 0x25 || (!IS_64_BIT && modrm == 0xa3));
}

/*
 * Whether the code at `address` leads to a function that its compiler could not see. -fipa-ra then
 * had to assume that it changes all the registers that a call may change.
 */
static bool calls_unknown_code(const struct module *module, uintptr_t address, size_t *budget)
{
	struct extent function;
	struct insn insn;

	if (!function_holding(module, address, &function))
		return false;
	for (; extent_holds(function, address) && *budget > 0; address = insn_end(&insn)) {
		--*budget;
		if (!decode((const uint8_t *)address, function.end - address, address, &insn) ||
		    insn.kind == INSN_BREAKPOINT)
			return false;
		if (insn.kind == INSN_INDIRECT_CALL || jumps_through_got(&insn))
			return true;
		if ((insn.kind != INSN_CALL && insn.kind != INSN_JUMP) ||
		    extent_holds(function, insn.target))
			continue;
		/* That is a patch of ours, and what follows it may be no instruction. */
		if (module_code_at(module, insn.target) == NULL)
			return false;
		if (calls_unknown_code(module, insn.target, budget))
			return true;
	}
	return false;
}

static bool has_standard_abi(const struct module *module, const struct probe_point *point)
{
	struct allocator_names allocator_names = {0};
	size_t budget = MAX_DECODED;

	function_visit_names(module, point->address, find_standard_allocator, &allocator_names);
	if (allocator_names.is_exported && !module->is_executable &&
	    name_is_listed(module->soname, allocator_libraries))
		return true;
	return allocator_names.is_named && calls_unknown_code(module, point->address, &budget);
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

	if (counts_calls && !pass->options->time)
		return 0;
	/* An allocator that notes its caller is better off with a thunk than uncounted. */
	if (return_must_stay(module, point) ||
	    ((counts_calls || rule->kind == RULE_WITHIN) && return_is_read(module, point->address)))
		return HIT_KEEP_RETURN;
	return rule_is_standard(rule, pass->options) && has_standard_abi(module, point)
		       ? HIT_STANDARD_ABI
		       : 0;
}

static bool has_operand(const struct rule *rule, enum operand_kind kind)
{
	for (size_t i = 0; i < rule->size.count; i++)
		if (rule->size.operands[i].kind == kind)
			return true;
	return rule->pointer.kind == kind || rule->pool.kind == kind || rule->result.kind == kind ||
	       rule->next.kind == kind;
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
