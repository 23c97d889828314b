/* The x86 opcodes that planning and installing depend on. Not for the hit path, but for constants.
 */
#pragma once

#include "patch/code.h"

#define JUMP_BYTES 5
#define DISTANCE_BYTES sizeof(int32_t)
#define BREAKPOINT_BYTE 0xcc
#define OPCODE_CALL 0xe8
#define OPCODE_JUMP 0xe9

/* The bytes of a jump at `address` to `target`. */
void encoding_jump(uint8_t bytes[JUMP_BYTES], uintptr_t address, uintptr_t target);

/* The bytes of a distance to `target`, for a branch that ends with them at `address`. */
void encoding_distance(uint8_t bytes[DISTANCE_BYTES], uintptr_t address, uintptr_t target);

/* Whether relocate_patch can write an equivalent of the instruction at another address. */
bool encoding_is_movable(const struct code *code, const struct insn *insn);

/* Whether the operand of an indirect call is the stack pointer, or is addressed by it. */
bool encoding_uses_stack_pointer(const struct insn *insn, const uint8_t *bytes);

/* The displacement of such an operand. */
intptr_t encoding_stack_offset(const uint8_t *modrm);

/*
 * Whether `address` starts a sigreturn trampoline. Unwinders recognise one by its bytes, and it has
 * no return address on the stack, so it must not be patched.
 */
bool encoding_is_signal_return(const struct code *code, uintptr_t address);

/* Whether the processor checks this thread's return addresses, which a relocated call would fail.
 */
bool cpu_has_shadow_stack(void);
