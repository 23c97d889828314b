/*
 * The input of planning: a module's bytes as they were before any patch, and the bounds of its
 * functions. The bytes may be a copy at another address. Not for the hit path.
 */
#pragma once

#include "base/extent.h"
#include "patch/x86/decode.h"

#define CODE_MAX_REGIONS 16

struct code_region {
	struct extent span;
	const uint8_t *bytes;
	bool is_code;
	int protection; /* as it is mapped */
};

struct function {
	struct extent span; /* empty if its size is unknown */
	uintptr_t limit;    /* padding may reach this far, and no other symbol lies before it */
	uintptr_t lsda;     /* its table of landing pads, or 0 */
	struct extent cold; /* its .cold part, if known */
	const struct forwarder *forwarders; /* see request.h */
};

struct code {
	struct code_region regions[CODE_MAX_REGIONS];
	size_t region_count;
	uintptr_t bias;
	/* Sets `span` and `lsda` of the function that holds an address, if there is one. */
	bool (*function_at)(const struct code *code, uintptr_t address, struct function *function);
	/* The lowest symbol or function start above an address. */
	uintptr_t (*start_after)(const struct code *code, uintptr_t address);
	const void *context;

	struct extent swept; /* private: how far code_insn_holding has decoded */
};

const struct code_region *code_region(const struct code *code, uintptr_t address);

/* The bytes at `address` and how many there are from there on, or NULL and 0. */
const uint8_t *code_bytes(const struct code *code, uintptr_t address, size_t *available);

bool code_is_executable(const struct code *code, uintptr_t address);

bool code_decode(const struct code *code, uintptr_t address, struct insn *insn);

/* Decodes from the start of its function up to the instruction that holds `address`. */
bool code_insn_holding(struct code *code, uintptr_t address, struct insn *insn);
