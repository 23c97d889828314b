/*
 * call_in_thread(context, work, flags): clones a thread on this stack, which calls work(context)
 * and exits. `flags` has CLONE_VFORK, so the two never use the stack at once.
 */
#include <cet.h>
#include <sys/syscall.h>

	.text
	.globl	call_in_thread
	.hidden	call_in_thread
	.type	call_in_thread, @function
call_in_thread:
	.cfi_startproc
#ifdef __x86_64__
	mov	%rdi, %r8
	mov	%rsi, %r9
	mov	%rdx, %rdi
	xor	%esi, %esi
	mov	$SYS_clone, %eax
	syscall
	test	%eax, %eax
	jz	1f
	ret
1:	.cfi_undefined %rip
	push	%rax
	mov	%r8, %rdi
	call	*%r9
	xor	%edi, %edi
	mov	$SYS_exit, %eax
	syscall
#else
	mov	%ebx, %edx
	.cfi_register %ebx, %edx
	mov	12(%esp), %ebx
	xor	%ecx, %ecx
	mov	$SYS_clone, %eax
	int	$0x80
	mov	%edx, %ebx
	.cfi_restore %ebx
	test	%eax, %eax
	jz	1f
	ret
1:	.cfi_undefined %eip
	sub	$8, %esp
	push	12(%esp)
	call	*20(%esp)
	xor	%ebx, %ebx
	mov	$SYS_exit, %eax
	int	$0x80
#endif
	.cfi_endproc
	.size	call_in_thread, . - call_in_thread

	.section .note.GNU-stack, "", @progbits
