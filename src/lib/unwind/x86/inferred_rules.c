#include "unwind/inferred_rules.h"

#include <string.h>

#include "modules/symbols.h"
#include "os/vm.h"
#include "patch/x86/decode.h"

#define MAX_PENDING 4096
#define MAX_FUNCTIONS 65535

/* What is known at one byte of code. */
struct code_state {
	uint16_t words;
	uint8_t bp_words;
	bool is_from_bp : 1, is_outermost : 1, starts_function : 1;
	uint16_t function; /* that reached it last, from 1; 0 if no instruction starts here */
};

struct pending_branch {
	uintptr_t address;
	struct code_state state;
};

struct inference {
	const struct module *module;
	struct extent code;
	struct extent reached;
	struct code_state *states;
	size_t function_count, pending_count;
	uintptr_t functions[MAX_FUNCTIONS];
	struct pending_branch pending[MAX_PENDING];
};

static void add_function(struct inference *self, uintptr_t address)
{
	struct fde fde;

	if (!extent_holds(self->code, address) ||
	    self->states[address - self->code.start].starts_function ||
	    self->function_count == MAX_FUNCTIONS || eh_frame_find(self->module, address, &fde))
		return;
	self->states[address - self->code.start].starts_function = true;
	self->functions[self->function_count++] = address;
}

/* How many words the instruction pushes. */
static intptr_t pushed_words(const uint8_t *bytes, const struct insn *insn)
{
	const uint8_t *opcode = bytes + insn->opcode_at;

	if ((*opcode & 0xf8) == 0x50 || *opcode == 0x68 || *opcode == 0x6a ||
	    (*opcode == 0xff && (opcode[1] & 0x38) == 0x30))
		return 1;
	if ((*opcode & 0xf8) == 0x58)
		return -1;
	/* sub and add of a constant to %rsp */
	if (bytes[0] != 0x48 || (*opcode != 0x81 && *opcode != 0x83) ||
	    (opcode[1] != 0xec && opcode[1] != 0xc4))
		return 0;
	const intptr_t amount =
		(intptr_t)(*opcode == 0x83 ? distance8_at(opcode + 2) : distance32_at(opcode + 2));

	return (opcode[1] == 0xec ? amount : -amount) / (intptr_t)WORD_BYTES;
}

static struct code_state state_after(struct code_state state, const struct insn *insn)
{
	const uint8_t *bytes = (const uint8_t *)insn->address;
	const bool restores_bp = bytes[0] == 0x5d || bytes[0] == 0xc9; /* pop %rbp, leave */

	if (restores_bp && state.bp_words != 0)
		return (struct code_state){.words = (uint16_t)(state.bp_words - 1),
					   .function = state.function};
	if (state.is_from_bp || state.is_outermost)
		return state;
	const intptr_t words = state.words + pushed_words(bytes, insn);

	/* A new thread pops its argument off a stack that has no return address. */
	state.is_outermost = words < 1;
	state.words = (uint16_t)MIN_OF(MAX_OF(words, 1), UINT16_MAX);
	if (bytes[0] == 0x55 && state.bp_words == 0 && words <= UINT8_MAX)
		state.bp_words = (uint8_t)words;
	/* mov %rsp,%rbp sets up a frame only in the prologue. Elsewhere it keeps a buffer's
	 * address. */
	state.is_from_bp = state.words == 2 && state.bp_words == 2 && insn->size == 3 &&
			   memcmp(bytes, "\x48\x89\xe5", 3) == 0;
	return state;
}

static void add_branch(struct inference *self, uintptr_t address, struct code_state state)
{
	if (self->pending_count < MAX_PENDING)
		self->pending[self->pending_count++] = (struct pending_branch){address, state};
}

static bool takes_code_address(const struct insn *insn)
{
	return insn->kind == INSN_OTHER && insn->relative_at != 0 &&
	       ((const uint8_t *)insn->address)[insn->opcode_at] == 0x8d;
}

/*
 * Follows the code until it ends or joins what this function has reached. After a call that never
 * returns it runs into the next function, which overwrites that when its own turn comes.
 */
static void follow(struct inference *self, uintptr_t at, struct code_state state, uintptr_t start)
{
	struct insn insn;

	for (; extent_holds(self->code, at); at = insn_end(&insn)) {
		struct code_state *here = &self->states[at - self->code.start];

		if (here->function == state.function || (here->starts_function && at != start) ||
		    !decode((const uint8_t *)at, self->code.end - at, at, &insn))
			return;
		state.starts_function = here->starts_function;
		*here = state;
		self->reached = (struct extent){MIN_OF(self->reached.start, at),
						MAX_OF(self->reached.end, insn_end(&insn))};
		state = state_after(state, &insn);
		if (insn.kind == INSN_CALL || takes_code_address(&insn))
			add_function(self, insn.target);
		else if (insn_is_direct_jump(&insn))
			add_branch(self, insn.target, state);
		if (insn.kind == INSN_JUMP || insn.kind == INSN_RETURN ||
		    insn.kind == INSN_BREAKPOINT ||
		    (insn.kind == INSN_INDIRECT_JUMP && state.words == 1))
			return;
	}
}

static void follow_functions(struct inference *self)
{
	for (size_t i = 0; i < self->function_count; i++) {
		add_branch(self, self->functions[i],
			   (struct code_state){.words = 1, .function = (uint16_t)(i + 1)});
		while (self->pending_count > 0) {
			const struct pending_branch branch = self->pending[--self->pending_count];

			follow(self, branch.address, branch.state, self->functions[i]);
		}
	}
}

/* Counts the places where the rule changes, and lists them unless `rules` is NULL. */
static size_t list_rules(const struct inference *self, struct inferred_rule *rules)
{
	struct inferred_rule last = {0};
	uintptr_t last_insn = 0;
	size_t count = 0;

	for (uintptr_t at = self->reached.start; at <= self->reached.end; at++) {
		const struct code_state state = at < self->reached.end
							? self->states[at - self->code.start]
							: (struct code_state){0};
		const struct inferred_rule rule = {(uint32_t)(at - self->module->start),
						   state.words, state.bp_words, state.is_from_bp,
						   state.is_outermost};

		if (state.function != 0)
			last_insn = at;
		else if (at - last_insn < INSN_MAX_BYTES && at < self->reached.end)
			continue;
		if (rule.words == last.words && rule.bp_words == last.bp_words &&
		    rule.is_from_bp == last.is_from_bp && rule.is_outermost == last.is_outermost)
			continue;
		if (rules != NULL)
			rules[count] = rule;
		last = rule;
		count++;
	}
	return count;
}

static void infer(struct inference *self, struct module *module)
{
	struct symbol symbol;

	for (size_t i = 0; i < symbols_count(module); i++)
		if (symbols_get(module, i, &symbol) && symbol.kind == SYMBOL_FUNCTION)
			add_function(self, symbol.address);
	follow_functions(self);

	const size_t count = list_rules(self, NULL);
	struct inferred_rule *rules = count > 0 ? vm_map(count * sizeof(*rules)) : NULL;

	if (rules == NULL)
		return;
	module->inferred_rule_count = list_rules(self, rules);
	STORE_RELEASE(module->inferred_rules, rules);
}

static bool holds_musl(const struct module *module)
{
	return (module->is_libc && module->is_loader) ||
	       (module->is_static && symbols_address(module, "__init_libc") != 0);
}

void inferred_rules_build(struct module *module)
{
	if (!IS_64_BIT || module->code_count == 0 || !holds_musl(module))
		return;
	const size_t state_bytes =
		(module->code[0].end - module->code[0].start) * sizeof(struct code_state);
	struct inference *self = vm_map(sizeof(*self) + state_bytes);

	if (self == NULL)
		return;
	self->module = module;
	self->code = module->code[0];
	self->reached = (struct extent){UINTPTR_MAX, 0};
	self->states = (struct code_state *)(self + 1);
	infer(self, module);
	vm_unmap(self, sizeof(*self) + state_bytes);
}
