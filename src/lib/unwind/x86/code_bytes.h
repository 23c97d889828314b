/* What a stack walk reads from machine code, where unwind rules do not tell. Hit path. */
#pragma once

#include "os/vm.h"

#define LONGEST_CALL 7
#define BREAKPOINT_OPCODE 0xcc
/* The instructions of an i386 get_pc_thunk start at these offsets. */
#define PC_THUNK_LAST_OFFSET 3

static inline bool is_indirect_call(const uint8_t *code)
{
	return code[0] == 0xff && (code[1] & 0x38) == 0x10;
}

/* Whether a call may end at `pc`, so that it can be a return address. */
static inline bool call_precedes(uintptr_t pc)
{
	const uint8_t *code = (const uint8_t *)pc;
	/* Generated code may start a mapping, with nothing before it. */
	const bool is_at_start = !vm_is_readable(pc - LONGEST_CALL);
	const size_t longest = is_at_start ? (pc - 1) % PAGE_BYTES + 1 : LONGEST_CALL;

	if (is_at_start && !vm_is_readable(pc - 1))
		return false;
	/* A breakpoint or a jump that covers a call hides its bytes. */
	if (longest >= 5 && (code[-5] == 0xe8 || code[-5] == 0xe9 || code[-5] == BREAKPOINT_OPCODE))
		return true;
	for (size_t length = 2; length <= longest; length++)
		if (is_indirect_call(code - length))
			return true;
	return false;
}

/* Whether these bytes are i386's `mov (%esp), %reg; ret`. */
static inline bool is_pc_thunk(uintptr_t code)
{
	return WORD_BYTES == 4 && (code & 0xffffc7ff) == 0xc324048b;
}

/*
 * HotSpot's interpreter pushes a return address and jumps, so no call precedes it. The code there
 * starts by loading the frame's saved stack pointer: `mov -16(%rbp), REGISTER`.
 */
static inline bool resumes_jvm_interpreter(uintptr_t pc)
{
	const uint8_t *code = (const uint8_t *)pc;

	return WORD_BYTES == 8 && vm_is_readable(pc + 3) && (code[0] & ~4) == 0x48 &&
	       code[1] == 0x8b && (code[2] & ~0x38) == 0x45 && code[3] == 0xf0;
}

/* The trampolines that libgcc knows by their bytes: sigreturn's number is loaded, then the call. */
static inline bool is_signal_trampoline(uintptr_t pc)
{
	uint64_t code;

	if (!vm_is_readable(pc) || !vm_is_readable(pc + sizeof(code) - 1))
		return false;
	__builtin_memcpy(&code, (const void *)pc, sizeof(code));
	if (WORD_BYTES == 8)
		return code == 0x0f0000000fc0c748U;
	return code == 0x80cd00000077b858U || code << 8 == 0x80cd000000adb800U;
}
