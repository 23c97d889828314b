/* The entry to the guard from a diverted system call, with unwind rules at every instruction. */
#include <cet.h>
#include <sys/syscall.h>

#define RED_ZONE 128
#define JUMP_BYTES 5

#ifdef __x86_64__
#define WORD 8
#define AX rax
#define BX rbx
#define SP rsp
#define PC rip
#define ARGUMENTS_LAST_FIRST r9, r8, r10, rdx, rsi, rdi
#define ARGUMENTS rdi, rsi, rdx, r10, r8, r9
#else
#define WORD 4
#define AX eax
#define BX ebx
#define SP esp
#define PC eip
#define ARGUMENTS_LAST_FIRST ebp, edi, esi, edx, ecx, ebx
#define ARGUMENTS ebx, ecx, edx, esi, edi, ebp
#endif

.macro function name
	.globl \name
	.hidden \name
	.type \name, @function
\name:
.endm

	.text

/*
 * Above the return address to the stub lies the address after the system call in libc. Unwinders
 * are given that one, so a thread can be cancelled while it waits in here.
 */
function guard_entry
	.cfi_startproc
	.cfi_def_cfa_offset 2 * WORD + RED_ZONE
	.cfi_offset %PC, -(WORD + RED_ZONE)
	_CET_ENDBR
	pushf
	.cfi_adjust_cfa_offset WORD
	.irp register, ARGUMENTS_LAST_FIRST, AX /* a struct system_call */
	push %\register
	.cfi_adjust_cfa_offset WORD
	.endr
	push %BX
	.cfi_adjust_cfa_offset WORD
	.cfi_rel_offset %BX, 0
	mov %SP, %BX
	.cfi_def_cfa_register %BX
	and $-16, %SP
	lea WORD(%BX), %AX
#ifdef __x86_64__
	mov %rax, %rdi
#else
	sub $12, %esp
	push %eax
#endif
	call guard_call
	mov %BX, %SP
	.cfi_def_cfa_register %SP
	pop %BX
	.cfi_adjust_cfa_offset -WORD
	.cfi_restore %BX
	movzbl %al, %eax
	imul $JUMP_BYTES, %eax
	add %AX, 8 * WORD(%SP)
	.irp register, AX, ARGUMENTS
	pop %\register
	.cfi_adjust_cfa_offset -WORD
	.endr
	popf
	.cfi_adjust_cfa_offset -WORD
	ret $WORD + RED_ZONE
	.cfi_endproc
	.size guard_entry, . - guard_entry

	.section .note.GNU-stack, "", @progbits
