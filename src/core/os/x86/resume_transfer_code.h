/*
 * The code that resume_transfer.h describes, as a macro for each word size. The file that includes
 * this defines CFI(directive), to keep or to drop the rules for unwinding.
 */
#pragma once

#include "os/x86/resume_transfer.h"

/* clang-format off */
#ifdef __ASSEMBLER__
#define AT(index) (\word * (index))
#define FROM_TOP(index) AT((index) - TRANSFER_WORDS)
#define POLL_RESULT (AT(TRANSFER_POLLFD) + 6)
#define SOL_SOCKET 1
#define SCM_RIGHTS 1

.macro system_call word
.if \word == 8
	syscall
.else
	int	$0x80
.endif
.endm

/* Loads the registers from the frame's words, from number `from` on. */
.macro load_words word, sp, from, registers:vararg
	.set	.Lindex, \from
	.irp	register, \registers
	mov	AT(.Lindex)(\sp), \register
	.set	.Lindex, .Lindex + 1
	.endr
.endm

.macro resume_transfer_with word, poll, sp, ax, first, second, third, fourth, fifth, sixth
	CFI(.cfi_def_cfa_offset AT(TRANSFER_WORDS))
.if \word == 8
	CFI(.cfi_offset %rip, FROM_TOP(TRANSFER_PC))
.else
	CFI(.cfi_offset %eip, FROM_TOP(TRANSFER_PC))
	CFI(.cfi_offset %ebx, FROM_TOP(TRANSFER_SAVED))
	CFI(.cfi_offset %esi, FROM_TOP(TRANSFER_SAVED + 3))
	CFI(.cfi_offset %edi, FROM_TOP(TRANSFER_SAVED + 4))
	CFI(.cfi_offset %ebp, FROM_TOP(TRANSFER_SAVED + 5))
.endif
.Lpoll\word:
	system_call \word
	cmp	$1, \ax
	jne	.Lend\word
	mov	POLL_RESULT(\sp), %ax
	test	%ax, AT(TRANSFER_LAST_EVENTS)(\sp)
	jnz	.Lend\word
.Ltransfer\word:
	mov	AT(TRANSFER_NUMBER)(\sp), \ax
	load_words \word, \sp, TRANSFER_ARGUMENTS, \first, \second, \third, \fourth, \fifth, \sixth
	.org	.Lpoll\word + RESUME_TRANSFER_CALL, 0x90
	system_call \word
	test	\ax, \ax
	jle	.Lend\word
	add	\ax, AT(TRANSFER_DONE)(\sp)

	mov	AT(TRANSFER_OWN_MESSAGE)(\sp), \first
	mov	AT(TRANSFER_MESSAGE + MESSAGE_FLAGS)(\sp), %edx
	or	%edx, AT(MESSAGE_FLAGS)(\first)
	mov	AT(TRANSFER_MESSAGE + MESSAGE_CONTROL_BYTES)(\sp), \third
	mov	\third, AT(MESSAGE_CONTROL_BYTES)(\first)

	/* A receive ends with the bytes that descriptors came with. */
	mov	AT(TRANSFER_MESSAGE + MESSAGE_CONTROL)(\sp), \first
	add	\first, \third
	jmp	3f
1:	cmpl	$ SOL_SOCKET, AT(1)(\first)
	jne	2f
	cmpl	$ SCM_RIGHTS, AT(1) + 4(\first)
	je	.Lend\word
2:	add	(\first), \first
	add	$ AT(1) - 1, \first
	and	$-AT(1), \first
3:	cmp	\third, \first
	jb	1b

	cmp	AT(TRANSFER_PART + 1)(\sp), \ax
	jne	.Lend\word
	xor	\first, \first
	xchg	\first, AT(TRANSFER_LATER_AT)(\sp)
	test	\first, \first
	jz	.Lend\word

	mov	AT(TRANSFER_LATER)(\sp), \ax
	mov	\ax, (\first)
	mov	AT(TRANSFER_LATER + 1)(\sp), \ax
	mov	\ax, AT(1)(\first)
	mov	AT(TRANSFER_CONTROL_ROOM)(\sp), \ax
	mov	\ax, AT(TRANSFER_MESSAGE + MESSAGE_CONTROL_BYTES)(\sp)
	cmpl	$0, AT(TRANSFER_POLLFD)(\sp)
	js	.Ltransfer\word
	mov	$ \poll, %eax
	lea	AT(TRANSFER_POLLFD)(\sp), \first
	mov	$1, \second
	mov	AT(TRANSFER_TIMEOUT)(\sp), \third
	jmp	.Lpoll\word

.Lend\word:
	mov	AT(TRANSFER_DONE)(\sp), \ax
	load_words \word, \sp, TRANSFER_SAVED, \first, \second, \third, \fourth, \fifth, \sixth
	push	AT(TRANSFER_FLAGS)(\sp)
	CFI(.cfi_adjust_cfa_offset AT(1))
	popf
	CFI(.cfi_adjust_cfa_offset -AT(1))
.if \word == 8
	/* A system call destroys %rcx anyway, and a shadow stack would refuse a return. */
	mov	AT(TRANSFER_PC)(\sp), %rcx
	lea	AT(TRANSFER_WORDS)(\sp), \sp
	CFI(.cfi_def_cfa_offset 0)
	CFI(.cfi_register %rip, %rcx)
	notrack jmp *%rcx
.else
	lea	AT(TRANSFER_PC)(\sp), \sp
	CFI(.cfi_def_cfa_offset AT(TRANSFER_WORDS - TRANSFER_PC))
	CFI(.cfi_restore %ebx)
	CFI(.cfi_restore %esi)
	CFI(.cfi_restore %edi)
	CFI(.cfi_restore %ebp)
	ret	$ AT(TRANSFER_WORDS - TRANSFER_PC - 1)
.endif
	.org	.Lpoll\word + RESUME_TRANSFER_BYTES - 4, 0xcc
	.long	RESUME_TRANSFER_LAYOUT
.endm

.macro resume_transfer_x86_64
	resume_transfer_with 8, SYS_POLL_X86_64, %rsp, %rax, %rdi, %rsi, %rdx, %r10, %r8, %r9
.endm

.macro resume_transfer_i386
	resume_transfer_with 4, SYS_POLL_I386, %esp, %eax, %ebx, %ecx, %edx, %esi, %edi, %ebp
.endm
#endif
