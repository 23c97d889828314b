/* Room for the thunks, and their unwind rules. thunks.h explains; thunks.c writes the code. */
#include "arch/x86/assembly.h"
#include "unwind/thunk_layout.h"

#ifdef __x86_64__
#define SP 7
#define PC 16
#define LOG2_WORD 3
#else
#define SP 4
#define PC 8
#define LOG2_WORD 2
#endif

#define CFA_EXPRESSION 0x10
#define CFA_VAL_EXPRESSION 0x16
#define OP_CONST1S 0x09
#define OP_CONST4S 0x0d
#define OP_AND 0x1a
#define OP_PLUS 0x22
#define OP_SHL 0x24
#define OP_EQ 0x29
#define OP_LIT(number) (0x30 + (number))
#define OP_REGISTER(number) (0x70 + (number)), 0
#define BYTES4(value) (value)&0xff, ((value) >> 8) & 0xff, ((value) >> 16) & 0xff, ((value) >> 24) & 0xff

.macro bank name, cfa_bias, to_addresses
	.globl \name
	.hidden \name
\name:
	.cfi_startproc simple
	.cfi_def_cfa SP, \cfa_bias
	/* The caller's sp is ours, but for the word that the final `ret` pops. */
	.cfi_escape CFA_VAL_EXPRESSION, SP, 11, OP_REGISTER(SP), OP_REGISTER(PC), \
		OP_LIT(THUNK_BYTES - 1), OP_AND, OP_LIT(THUNK_LAST_BYTE), OP_EQ, \
		OP_LIT(LOG2_WORD), OP_SHL, OP_PLUS
	/* The return address is at this thunk's offset in the other bank. */
	.cfi_escape CFA_EXPRESSION, PC, 11, OP_REGISTER(PC), OP_CONST1S, 0x100 - THUNK_BYTES, \
		OP_AND, OP_CONST4S, BYTES4(\to_addresses), OP_PLUS
	.skip THUNK_BANK_BYTES
	.cfi_endproc
.endm

	.section .thunk_banks, "a", @nobits
	.balign 4096
	bank thunk_bank_libgcc, 1, THUNK_BANK_BYTES
	bank thunk_bank_libunwind, 0, -THUNK_BANK_BYTES
