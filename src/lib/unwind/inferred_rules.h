/*
 * musl is built with neither unwind tables nor frame pointers, so a stack would end at its first
 * frame there. This infers rules from the code, by following each function's pushes and its
 * arithmetic on sp. A wrong rule gives a wrong stack, and never a fault.
 */
#pragma once

#include "unwind/cfi.h"

struct inferred_rule {
	uint32_t start;   /* from the module's start; the rule holds up to the next one's */
	uint16_t words;   /* from sp or bp up to the caller's sp; 0 if nothing is known */
	uint8_t bp_words; /* from where bp is saved up to the caller's sp; 0 if it is not saved */
	bool is_from_bp : 1;
	bool is_outermost : 1;
};

/* Sets the module's rules if it holds musl. Call it before patching. Not for the hit path. */
void inferred_rules_build(struct module *module);

/* Safe on the hit path. */
static inline bool inferred_rules_find(const struct module *module, uintptr_t pc,
				       struct cfi_row *row)
{
	const struct inferred_rule *rule = module->inferred_rules;

	for (size_t count = module->inferred_rule_count; count > 1; count -= count / 2)
		if (rule[count / 2].start <= pc - module->start)
			rule += count / 2;
	if (rule == NULL || rule->start > pc - module->start || rule->words == 0)
		return false;
	*row = (struct cfi_row){.cfa = {CFI_IN_REGISTER, rule->is_from_bp ? CPU_BP : CPU_SP},
				.cfa_offset = rule->words * (int32_t)WORD_BYTES};
	row->saved[CPU_PC] = (struct cfi_place){rule->is_outermost ? CFI_UNDEFINED : CFI_AT_OFFSET,
						-(int32_t)WORD_BYTES};
	if (rule->bp_words != 0)
		row->saved[CPU_BP] =
			(struct cfi_place){CFI_AT_OFFSET, -rule->bp_words * (int32_t)WORD_BYTES};
	return true;
}
