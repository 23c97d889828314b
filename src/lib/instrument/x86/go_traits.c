#include "instrument/x86/go_traits.h"

#include <string.h>

#include "hit/go_hit.h"
#include "instrument/name_list.h"
#include "patch/stub_region.h"
#include "patch/x86/encoding.h"
#include "writer/shared_records.h"

#define LONGEST_CHECK_BYTES 20
#define WRAPPER_BYTES 64
#define OPCODE_RETURN 0xc3

/* Code that may run without a goroutine, on a stack that has no room to spare. */
static const char *const low_level[] = {"runtime.*", "runtime/*", "internal/*", "syscall.*", NULL};

struct go_code {
	uint8_t bytes[WRAPPER_BYTES];
	size_t size;
};

/* An earlier session may have patched it. */
static struct go_code read_code(struct extent function)
{
	const struct patch_site *site =
		patch_site_in((struct extent){function.start, function.start + 1});
	struct go_code code = {.size = MIN_OF(function.end - function.start, sizeof(code.bytes))};

	memcpy(code.bytes, (const void *)function.start, code.size);
	if (site != NULL && site->address == function.start)
		memcpy(code.bytes, site->original, site->written);
	return code;
}

#define HAS(code, reach, text)                                                                     \
	(memmem((code)->bytes, MIN_OF((code)->size, reach), text, sizeof(text) - 1) != NULL)

/* It compares sp, or sp less its frame, with the limit in the goroutine that %r14 points to. */
static bool starts_with_stack_check(const struct go_code *code)
{
	return HAS(code, 3, "\x49\x3b\x66") ||
	       ((HAS(code, 2, "\x4c\x8d") || HAS(code, 3, "\x49\x89\xe4")) &&
		HAS(code, LONGEST_CHECK_BYTES, "\x4d\x3b\x66"));
}

/* A wrapper that assembly calls clears %xmm15 and loads %r14, which it cannot rely on. */
static bool is_abi_wrapper(const struct go_code *code)
{
	return HAS(code, WRAPPER_BYTES, "\x45\x0f\x57\xff");
}

/* Go turns a fault into a panic only if it knows the pc, and it does not know a stub's. */
static bool may_fault_in_stub(const struct go_code *code)
{
	for (size_t at = 0, size; at < MIN_OF(code->size, JUMP_BYTES); at += size) {
		if (code->bytes[at] == OPCODE_RETURN) {
			size = 1;
			continue;
		}
		size = decode_size(code->bytes + at, code->size - at);
		if (size == 0 || (code->bytes[at] != BREAKPOINT_BYTE &&
				  decode_effects(code->bytes + at, size).may_fault))
			return true;
	}
	return false;
}

static void find_label(const struct symbol *symbol, void *is_found)
{
	*(bool *)is_found |= symbol->kind == SYMBOL_LABEL;
}

static bool is_low_level(const struct module *module, const struct probe_point *point,
			 const struct go_code *code)
{
	bool is_assembly = strstr(point->name, ".abi0") != NULL;

	function_visit_names(module, point->address, find_label, &is_assembly);
	return is_assembly || point->name[0] == '\0' || name_is_listed(point->name, low_level) ||
	       is_abi_wrapper(code);
}

static const char *refusal_for_code(const struct module *module, const struct probe_point *point)
{
	struct extent function;

	if (!function_holding(module, point->address, &function) ||
	    function.start != point->address)
		return "it is not the start of a Go function";
	const struct go_code code = read_code(function);

	if (starts_with_stack_check(&code))
		return NULL;
	if (is_low_level(module, point, &code))
		return "it is Go's assembly or low-level code, or older than Go 1.17, and may run "
		       "without a goroutine";
	if (may_fault_in_stub(&code))
		return "its first instructions may fault, and Go could not turn that into a panic";
	if (record_store->header->flags & PROFILE_ATTACHED)
		return "a goroutine may be suspended in its first instructions; start the program "
		       "with trapprof";
	return NULL;
}

const char *go_traits_refusal(const struct options *options, const struct module *module,
			      const struct probe_point *point, const struct rule *rule)
{
	if (!IS_64_BIT)
		return "Go code can be probed only on x86-64";
	if (options->engine == ENGINE_TRAP || options->engine == ENGINE_LEAPFROG)
		return refusal_text(REFUSE_RAW_SIGNAL_CALLS);
	if (rule->uses & (OPERAND_BIT(OPERAND_REGISTER) | OPERAND_BIT(OPERAND_FOREIGN)))
		return "a Go function's values go by arg1 to arg6, and not by register";
	if (!rule_counts_calls(rule->kind) &&
	    !(rule->kind == RULE_ALLOC && options->heaps[rule->heap].collected &&
	      rule->clauses == NULL))
		return "Go moves its stacks, so a return cannot be watched: only calls and a "
		       "collected heap can be counted";

	const char *refusal = refusal_for_code(module, point);
	struct extent function;

	if (refusal == NULL && rule->kind == RULE_ALLOC &&
	    function_holding(module, point->address, &function))
		go_hit_note_allocator(function);
	return refusal;
}
