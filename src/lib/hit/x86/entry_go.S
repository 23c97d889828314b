/*
 * The entry for Go functions. A goroutine's stack may have only a few hundred bytes left, so the
 * hit runs on the thread's system stack, as the runtime's own systemstack does. In Go's calling
 * convention %r14 holds the goroutine, and %r12, %r13 and the flags are free at a function's entry.
 * Go's signal handler does not preempt a goroutine at a pc that it does not know.
 */
#include "arch/x86/assembly.h"

#ifdef __x86_64__
#include "hit/x86/layout.h"

/* Fields of Go's struct g and struct m that have stayed in place since Go 1.17. */
#define G_STACKGUARD1 24 /* all ones, except for the system stack and the signal stack */
#define G_M 48
#define G_SCHED_SP 56
#define M_G0 0

/* A struct registers by DWARF number, then the probe and the registers that are not arguments. */
#define REGISTER(number) (8 * (number))
#define PROBE REGISTER(17)
#define CLOSURE REGISTER(18)
#define LATER_ARGUMENT(number) REGISTER(19 + (number) - 9)
#define FRAME_BYTES REGISTER(22)

function hit_entry_go
	.cfi_undefined %rip
	mov	%rsp, %r12
	mov	%r14, %r13
	/* Only runtime.exit is called without one, when a signal finds the runtime broken. */
	test	%r14, %r14
	jz	2f
	cmpq	$-1, G_STACKGUARD1(%r14)
	jne	1f
	mov	G_M(%r14), %r13
	mov	M_G0(%r13), %r13
	mov	G_SCHED_SP(%r13), %rsp
1:	sub	$FRAME_BYTES, %rsp
	and	$-16, %rsp
	mov	%rax, PROBE(%rsp)
	mov	%rdx, CLOSURE(%rsp)
	.irp	n, 9, 10, 11
	mov	%r\n, LATER_ARGUMENT(\n)(%rsp)
	.endr
	/* Go's arguments, in the places of %rdi, %rsi, %rdx, %rcx, %r8 and %r9. */
	mov	(%r12), %rdx
	mov	%rdx, REGISTER(5)(%rsp)
	mov	%rbx, REGISTER(4)(%rsp)
	mov	%rcx, REGISTER(1)(%rsp)
	mov	%rdi, REGISTER(2)(%rsp)
	mov	%rsi, REGISTER(8)(%rsp)
	mov	%r8, REGISTER(9)(%rsp)
	mov	%rbp, REGISTER(6)(%rsp)
	lea	8(%r12), %rdx
	mov	%rdx, REGISTER(7)(%rsp)
	mov	%rsp, %rdi
	mov	%rax, %rsi
	mov	%r14, %rdx
	mov	%r13, %rcx
	call	go_hit_dispatch
	mov	REGISTER(1)(%rsp), %rcx
	mov	REGISTER(2)(%rsp), %rdi
	mov	REGISTER(8)(%rsp), %rsi
	mov	REGISTER(9)(%rsp), %r8
	.irp	n, 9, 10, 11
	mov	LATER_ARGUMENT(\n)(%rsp), %r\n
	.endr
	mov	CLOSURE(%rsp), %rdx
	mov	PROBE(%rsp), %r13
	mov	%r12, %rsp
	pop	%rax
	jmp	*PROBE_RESUME(%r13)
2:	mov	%rax, %r13
	pop	%rax
	jmp	*PROBE_RESUME(%r13)
end_function hit_entry_go
#endif
