/*
 * Decodes one instruction into what patching needs. The only user of capstone. Not thread-safe:
 * hold the instrument lock. Not for the hit path.
 */
#pragma once

#include "patch/x86/shape.h"

#define ENDBR_BYTES 4

enum insn_kind {
	INSN_OTHER,
	INSN_NOP,
	INSN_JUMP,
	INSN_BRANCH,  /* on a condition */
	INSN_COUNTED, /* jrcxz and loop, which have only a short form */
	INSN_CALL,
	INSN_INDIRECT_CALL,
	INSN_INDIRECT_JUMP,
	INSN_RETURN,
	INSN_SYSTEM_CALL,
	INSN_BREAKPOINT,
	INSN_UNMOVABLE, /* far and 16-bit transfers, xbegin, interrupts */
};

struct insn {
	uintptr_t address;
	uintptr_t target; /* of a direct transfer or of a RIP-relative operand */
	enum insn_kind kind;
	uint8_t size;
	uint8_t opcode_at;   /* after the prefixes */
	uint8_t relative_at; /* where the distance to `target` is, or 0 if there is none */
};

struct insn_effects {
	bool may_fault; /* other than on the stack or the module's own data */
	bool writes_ax;
};

/* Each reads at most `available` bytes. What capstone does not know yields 0 or false. */
size_t decode_size(const uint8_t *bytes, size_t available);
bool decode(const uint8_t *bytes, size_t available, uintptr_t address, struct insn *insn);

/* Sets every effect for an instruction that capstone does not know. */
struct insn_effects decode_effects(const uint8_t *bytes, size_t available);

bool decode_is_endbr(const uint8_t *bytes, size_t available);

static inline uintptr_t insn_end(const struct insn *insn)
{
	return insn->address + insn->size;
}

static inline bool insn_is_padding(const struct insn *insn)
{
	return insn->kind == INSN_NOP || insn->kind == INSN_BREAKPOINT;
}

static inline bool insn_is_call(const struct insn *insn)
{
	return insn->kind == INSN_CALL || insn->kind == INSN_INDIRECT_CALL;
}

static inline bool insn_is_direct_jump(const struct insn *insn)
{
	return insn->kind == INSN_JUMP || insn->kind == INSN_BRANCH || insn->kind == INSN_COUNTED;
}

/* Whether it has an 8-bit distance. */
static inline bool insn_is_short_jump(const struct insn *insn)
{
	return insn_is_direct_jump(insn) && insn->relative_at == insn->size - 1;
}

/* A signed distance as the processor adds it to an address. */
static inline uintptr_t distance8_at(const uint8_t *bytes)
{
	return (uintptr_t)(intptr_t)(int8_t)*bytes;
}

static inline uintptr_t distance32_at(const uint8_t *bytes)
{
	int32_t distance;

	__builtin_memcpy(&distance, bytes, sizeof(distance));
	return (uintptr_t)(intptr_t)distance;
}

/* In 64-bit code, such a ModRM byte is followed by a distance from the instruction's end. */
static inline bool modrm_is_relative(uint8_t modrm)
{
	return IS_64_BIT && (modrm & 0xc7) == 0x05;
}
