/* Included first by every assembly file. */
#pragma once

/* clang-format off */
#ifdef __ASSEMBLER__
	.section .note.GNU-stack, "", @progbits

.macro function name, section=.text
	.section \section, "ax", @progbits
	.balign 32
	.globl \name
	.hidden \name
	.type \name, @function
\name:
	.cfi_startproc
.endm

.macro end_function name
	.cfi_endproc
	.size \name, . - \name
.endm
#endif
		/* clang-format on */
