/* resume_transfer as data, for resume_code.c: for x86-64, and then for i386. */
#include "arch/x86/assembly.h"

#define CFI(...)
#include "os/x86/resume_transfer_code.h"

	.section .rodata
	.globl	resume_code_bytes
	.hidden	resume_code_bytes
resume_code_bytes:
	resume_transfer_x86_64
	.code32
	resume_transfer_i386
