/*
 * entry.h for x86-64. A stub arrives with the probe in %rax, and the program's %rax on top of the
 * return address. Flags are kept with lahf and seto, since popf is slow; the direction flag
 * stays as it is (see direction.h). The red zone keeps signal frames off the words just below the
 * stack pointer.
 */
#include "arch/x86/assembly.h"

#ifdef __x86_64__
#include "hit/interceptor_list.h"
#include "hit/x86/layout.h"
#include "thread/thread_table_layout.h"
#include "unwind/thunk_layout.h"

/*
 * this_thread: afterwards TLS(offset) is a field, through %rsi. It changes %rax, %rcx and the
 * flags.
 */
#ifdef MAPPED_IMAGE
#define TLS(offset) (THREAD_TABLE_TLS + offset)(%rsi)
.macro find_thread_tls missing
	mov	%fs:0, %rcx
	imul	$THREAD_TABLE_MULTIPLIER, %ecx, %esi
	shr	$32 - THREAD_TABLE_BITS, %esi
	lea	thread_table(%rip), %rax
	mov	(%rax, %rsi, 8), %rsi
	mov	thread_table_id_offset(%rip), %rax
	mov	%fs:(%rax), %eax
	test	%rsi, %rsi
	jz	\missing
8:	cmp	%eax, THREAD_TABLE_ID(%rsi)
	jne	7f
	cmp	%rcx, THREAD_TABLE_POINTER(%rsi)
	jne	\missing
.endm

/* The rare turn of that search, apart so that the common one takes no jump. */
.macro find_further_tls missing
7:	mov	THREAD_TABLE_NEXT(%rsi), %rsi
	test	%rsi, %rsi
	jnz	8b
	jmp	\missing
.endm
#else
#define TLS(offset) %fs:offset(%rsi)
.macro find_thread_tls missing
	mov	thread_tls@gottpoff(%rip), %rsi
.endm

.macro find_further_tls missing
.endm
#endif

/* A struct registers, then the arithmetic flags, and under clang all of them. */
#define REGISTER(number) (8 * (number))
#define FLAGS REGISTER(17)
#define ALL_FLAGS REGISTER(18)
#define FRAME_BYTES REGISTER(19)
#define DIRECTION_FLAG 0x400

/* clang cannot be kept from using string instructions, so its code needs the flag clear. */
.macro clear_direction
#ifdef __clang__
	pushf
	pop	%rax
	mov	%rax, ALL_FLAGS(%rsp)
	cld
#endif
.endm

.macro restore_flags
#ifdef __clang__
	testl	$DIRECTION_FLAG, ALL_FLAGS(%rsp)
	jz	9f
	std
9:
#endif
	mov	FLAGS(%rsp), %rax
	add	$0x7f, %al
	sahf
.endm

.macro save_scratch
	mov	%rdx, REGISTER(1)(%rsp)
	mov	%rcx, REGISTER(2)(%rsp)
	mov	%rsi, REGISTER(4)(%rsp)
	mov	%rdi, REGISTER(5)(%rsp)
	.irp	n, 8, 9, 10, 11
	mov	%r\n, REGISTER(\n)(%rsp)
	.endr
.endm

.macro restore_scratch
	mov	REGISTER(1)(%rsp), %rdx
	mov	REGISTER(2)(%rsp), %rcx
	mov	REGISTER(4)(%rsp), %rsi
	mov	REGISTER(5)(%rsp), %rdi
	.irp	n, 8, 9, 10, 11
	mov	REGISTER(\n)(%rsp), %r\n
	.endr
	restore_flags
	mov	REGISTER(0)(%rsp), %rax
.endm

/* Saves the scratch registers and the flags, with %rax at -8(%rbp), and aligns the stack. */
.macro open_frame above
	push	%rbp
	.cfi_def_cfa_offset \above + 8
	.cfi_offset %rbp, -(\above + 8)
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	push	%rax
	lahf
	seto	%al
	sub	$FRAME_BYTES, %rsp
	and	$-16, %rsp
	mov	%rax, FLAGS(%rsp)
	clear_direction
	save_scratch
.endm

function hit_entry_pass
	.cfi_def_cfa_offset 16
	mov	PROBE_RESUME(%rax), %rax
	mov	%rax, -8(%rsp)
	pop	%rax
	.cfi_def_cfa_offset 8
	jmp	*-16(%rsp)
end_function hit_entry_pass

.macro saving_entry name, dispatcher
function \name
	.cfi_def_cfa_offset 16
	open_frame 16
	mov	%rbx, REGISTER(3)(%rsp)
	.irp	n, 12, 13, 14, 15
	mov	%r\n, REGISTER(\n)(%rsp)
	.endr
	mov	8(%rbp), %rax
	mov	(%rbp), %rdx
	lea	16(%rbp), %rcx
	mov	%rax, REGISTER(0)(%rsp)
	mov	%rdx, REGISTER(6)(%rsp)
	mov	%rcx, REGISTER(7)(%rsp)
	mov	%rsp, %rdi
	mov	-8(%rbp), %rsi
	call	\dispatcher
	mov	-8(%rbp), %rdx
	mov	PROBE_RESUME(%rdx), %rdx
	test	%al, %al
	jnz	1f
	mov	%rdx, 8(%rbp)
	restore_scratch
	.cfi_remember_state
	leave
	.cfi_def_cfa %rsp, 16
	.cfi_restore %rbp
	lea	8(%rsp), %rsp
	.cfi_def_cfa_offset 8
	jmp	*-8(%rsp)

	/* Enter the thunk at its start, with the function's address where it will look for it. */
	.cfi_restore_state
1:	mov	16(%rbp), %rax
	sub	$THUNK_RETURN_POINT, %rax
	mov	%rax, 8(%rbp)
	.cfi_offset %rip, -16
	mov	%rdx, 16(%rbp)
	restore_scratch
	leave
	.cfi_def_cfa %rsp, 16
	.cfi_restore %rbp
	lea	16(%rsp), %rsp
	.cfi_def_cfa_offset 0
	jmp	*-16(%rsp)
end_function \name
.endm

	saving_entry hit_entry_general, dispatch_enter
	saving_entry hit_entry_counted, dispatch_counted
	saving_entry hit_entry_timed, dispatch_timed
	saving_entry hit_entry_clauses, dispatch_clauses

.macro leave_stackless_entry
	add	$0x7f, %al
	sahf
	mov	-8(%rsp), %rcx
	mov	-16(%rsp), %rsi
.endm

/* thread_enter_fast and record_stackless, in four registers. Else it jumps to hit_entry_general. */
function hit_entry_stackless
	.cfi_def_cfa_offset 16
	mov	%rcx, -8(%rsp)
	mov	%rsi, -16(%rsp)
	mov	%rax, -24(%rsp)
	lahf
	seto	%al
	mov	%rax, -32(%rsp)
	find_thread_tls 1f
	mov	TLS(THREAD_GENERATION), %eax
	mov	TLS(THREAD_READY), %rsi
	test	%rsi, %rsi
	jz	1f
	cmpq	$0, STATE_ENTERED_AT(%rsi)
	jne	1f
	lea	8(%rsp), %rcx
	mov	%rcx, STATE_ENTERED_AT(%rsi)
	xor	session_page(%rip), %eax
	or	session + SESSION_PAUSED(%rip), %eax
	jnz	2f
	mov	-24(%rsp), %rax
	mov	PROBE_COUNTED_ACTION(%rax), %rcx
	cmp	STATE_ACTION_CAPACITY(%rsi), %rcx
	jae	2f
	shl	$ACTION_LOCAL_SHIFT, %rcx
	add	STATE_ACTIONS(%rsi), %rcx
	mov	(%rcx), %rcx
	test	%rcx, %rcx
	jz	2f
	subq	$1, STATE_TICKER(%rsi)
	js	2f
	addq	$1, CALLS_COUNT(%rcx)
	addq	$1, STATE_CALLS(%rsi)
	movq	$0, STATE_ENTERED_AT(%rsi)
	mov	PROBE_RESUME(%rax), %rax
	mov	%rax, -24(%rsp)
	mov	-32(%rsp), %rax
	leave_stackless_entry
	.cfi_remember_state
	pop	%rax
	.cfi_def_cfa_offset 8
	jmp	*-32(%rsp)

	.cfi_restore_state
2:	movq	$0, STATE_ENTERED_AT(%rsi)
1:	mov	-32(%rsp), %rax
	leave_stackless_entry
	mov	-24(%rsp), %rax
	jmp	hit_entry_general
	find_further_tls 1b
end_function hit_entry_stackless

function hit_entry_return
	open_frame 8
	mov	-8(%rbp), %rdx
	mov	%rdx, REGISTER(0)(%rsp)
	lea	8(%rbp), %rdi
	mov	(%rbp), %rsi
	call	dispatch_return
	restore_scratch
	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret
end_function hit_entry_return

/* Passes the probe as the fourth argument. */
.macro interceptor_entry name, is_free
function hit_entry_\name
	.cfi_def_cfa_offset 16
	mov	%rax, %rcx
	pop	%rax
	.cfi_def_cfa_offset 8
	cmpl	$0, session + SESSION_PAUSED(%rip)
	jne	1f
.if \is_free
	jmp	\name
.else
	/*
	 * A return address inside an interceptor means that one allocator tail-called another, as
	 * realloc(NULL, n) does malloc. The outer interceptor records the block: run the original.
	 */
	lea	__start_awaits_allocator(%rip), %r10
	cmp	%r10, (%rsp)
	jb	\name
	lea	__stop_awaits_allocator(%rip), %r10
	cmp	%r10, (%rsp)
	jae	\name
	jmp	*PROBE_RESUME(%rcx)
.endif
1:	cmpb	$0, session + SESSION_HAS_STANDARD_BLOCKS(%rip)
	jne	intercept_paused
	jmp	*PROBE_RESUME(%rcx)
end_function hit_entry_\name
.endm

#define IS_FREE_SIGNATURE_MALLOC 0
#define IS_FREE_SIGNATURE_REALLOC 0
#define IS_FREE_SIGNATURE_ANY_ALLOC 0
#define IS_FREE_SIGNATURE_FREE 1
#define ENTRY(name, signature, mode) interceptor_entry name, IS_FREE_##signature;

	.hidden	__start_awaits_allocator, __stop_awaits_allocator
	FAST_INTERCEPTORS(ENTRY)
	interceptor_entry intercept_alloc_slow, 0
	interceptor_entry intercept_free_slow, 1

function hit_call_through
	push	%rax
	.cfi_def_cfa_offset 16
	mov	%rdi, %rax
	jmp	*(%rax)
end_function hit_call_through

function hit_do_nothing
	ret
end_function hit_do_nothing
#endif
