/* call_on_stack(context, work, top): calls work(context) on the stack that ends at `top`. */
#include <cet.h>

	.text
	.globl	call_on_stack
	.hidden	call_on_stack
	.type	call_on_stack, @function
call_on_stack:
	.cfi_startproc
#ifdef __x86_64__
	push	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	mov	%rdx, %rsp
	call	*%rsi
	leave
	.cfi_def_cfa %rsp, 8
#else
	push	%ebp
	.cfi_def_cfa_offset 8
	.cfi_offset %ebp, -8
	mov	%esp, %ebp
	.cfi_def_cfa_register %ebp
	mov	16(%ebp), %esp
	sub	$12, %esp
	push	8(%ebp)
	call	*12(%ebp)
	leave
	.cfi_def_cfa %esp, 4
#endif
	ret
	.cfi_endproc
	.size	call_on_stack, . - call_on_stack

	.section .note.GNU-stack, "", @progbits
