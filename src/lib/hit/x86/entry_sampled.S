/*
 * Entries for malloc, calloc, realloc and free under --sample-bytes, where nearly every call is
 * only counted. They do what the ACCOUNT_SAMPLED interceptors do, in two thirds of the
 * instructions, and leave anything else to those before they have changed a count.
 *
 * Each starts with the probe in %rax, and a spare word on top of the return address.
 */
#include "arch/x86/assembly.h"

#if defined(__x86_64__) && !defined(MAPPED_IMAGE)
#include "hit/x86/layout.h"

#define THREAD %r11

/* thread_current_fast, but for the test of `entered_at`. */
.macro find_thread otherwise
	mov	thread_tls@gottpoff(%rip), %r10
	mov	%fs:THREAD_READY(%r10), THREAD
	test	THREAD, THREAD
	jz	\otherwise
.endm

.macro check_generation otherwise
	mov	session_page(%rip), %r8d
	cmp	%fs:THREAD_GENERATION(%r10), %r8d
	jne	\otherwise
.endm

/* thread_enter_fast. Only `leave` finds the state entered. */
.macro enter_thread return_slot, otherwise, leave
	find_thread \otherwise
	cmpq	$0, STATE_ENTERED_AT(THREAD)
	jne	\otherwise
	mov	\return_slot, STATE_ENTERED_AT(THREAD)
	check_generation \leave
.endm

/* mode_stackless, into %r8. */
.macro find_counters probe, otherwise
	movzbl	PROBE_STANDARD_SLOT(\probe), %r8d
	mov	STATE_STANDARD_COUNTERS(THREAD, %r8, 8), %r8
	test	%r8, %r8
	jz	\otherwise
.endm

/* heap_may_hold, for the block in %rdi. The state must be entered. */
.macro check_untracked otherwise
	mov	STANDARD_FAST_FILTER(THREAD), %r9
	test	%r9, %r9
	jz	\otherwise
	mov	%edi, %r8d
	shr	$FILTER_HIGH_SHIFT - FILTER_LOW_SHIFT, %r8d
	xor	%edi, %r8d
	shr	$FILTER_LOW_SHIFT, %r8d
	and	$FILTER_MASK, %r8d
	cmpb	$0, (%r9, %r8)
	jne	\otherwise
.endm

.macro allocating_entry name, size, interceptor, resizes=0, factor
function \name, awaits_allocator
	.cfi_def_cfa_offset 16
	cmpl	$0, session + SESSION_PAUSED(%rip)
	jne	hit_entry_\interceptor
.if \resizes
	test	%rdi, %rdi
	jnz	4f
3:
.endif
.ifnb \factor
	mov	\factor, \size
	imul	%rdi, \size
	jo	hit_entry_\interceptor
.endif
	find_thread hit_entry_\interceptor
	check_generation hit_entry_\interceptor
	mov	STANDARD_PENDING(THREAD), %r8d
	or	STANDARD_MARK_SLOT(THREAD), %r8
	or	STATE_ENTERED_AT(THREAD), %r8
	jnz	hit_entry_\interceptor

	/* call_marked */
	lea	8(%rsp), %r8
	mov	%r8, STANDARD_MARK_SLOT(THREAD)
	mov	(%r8), %r8
	mov	%r8, STANDARD_MARK_VALUE(THREAD)
	mov	%rax, (%rsp)
	push	\size
	.cfi_def_cfa_offset 24
	push	THREAD
	.cfi_def_cfa_offset 32
	call	*PROBE_RESUME(%rax)
	pop	THREAD
	.cfi_def_cfa_offset 24
	pop	%rsi
	.cfi_def_cfa_offset 16
	pop	%r9
	.cfi_def_cfa_offset 8
	movq	$0, STANDARD_MARK_SLOT(THREAD)
	mov	%rax, %rdi

	/* add_sampled, for the block in %rdi, its size in %rsi and the probe in %r9 */
	enter_thread %rsp, 2f, 1f
	test	%rdi, %rdi
	jz	1f
	find_counters %r9, 1f
	movabs	$SAMPLING_MULTIPLIER, %r10
	imul	STATE_RANDOM(THREAD), %r10
	add	$SAMPLING_INCREMENT, %r10
	mov	%r10, %rax
	mulq	session + SESSION_SAMPLE_BYTES(%rip)
	cmp	%rsi, %rdx
	jbe	1f
	mov	%rsi, %rax
	shr	$BYTES_PER_TICK_SHIFT, %rax
	not	%rax
	add	%rax, STATE_TICKER(THREAD)
	js	1f
	mov	%r10, STATE_RANDOM(THREAD)
	addq	$1, CALLS_COUNT(%r8)
	add	%rsi, ALLOCATIONS_BYTES(%r8)
	addq	$1, STANDARD_COUNT(THREAD)
	add	%rsi, STANDARD_BYTES(THREAD)
	mov	%rdi, STANDARD_LAST_BLOCK(THREAD)
	movq	$0, STATE_ENTERED_AT(THREAD)
	mov	%rdi, %rax
	ret

1:	movq	$0, STATE_ENTERED_AT(THREAD)
2:	mov	%r9, %rdx
	jmp	intercept_end_sampled

.if \resizes
	/* To resize a block that is not tracked is only to allocate. */
	.cfi_def_cfa_offset 16
4:	lea	8(%rsp), %r9
	enter_thread %r9, hit_entry_\interceptor, 5f
	check_untracked 5f
	movq	$0, STATE_ENTERED_AT(THREAD)
	jmp	3b
5:	movq	$0, STATE_ENTERED_AT(THREAD)
	jmp	hit_entry_\interceptor
.endif
end_function \name
.endm

	allocating_entry hit_entry_sampled_malloc, %rdi, intercept_malloc_sampled
	allocating_entry hit_entry_sampled_calloc, %r9, intercept_alloc_sampled, factor=%rsi
	allocating_entry hit_entry_sampled_realloc, %rsi, intercept_realloc_sampled, resizes=1

function hit_entry_sampled_free
	.cfi_def_cfa_offset 16
	cmpl	$0, session + SESSION_PAUSED(%rip)
	jne	hit_entry_intercept_free_sampled
	test	%rdi, %rdi
	jz	2f
	lea	8(%rsp), %r9
	enter_thread %r9, hit_entry_intercept_free_sampled, 1f

	check_untracked 1f
	find_counters %rax, 1f
	subq	$1, STATE_TICKER(THREAD)
	js	1f
	addq	$1, CALLS_COUNT(%r8)
	movq	$0, STATE_ENTERED_AT(THREAD)
	.cfi_remember_state
2:	pop	%rcx
	.cfi_def_cfa_offset 8
	jmp	*PROBE_RESUME(%rax)

	.cfi_restore_state
1:	movq	$0, STATE_ENTERED_AT(THREAD)
	jmp	hit_entry_intercept_free_sampled
end_function hit_entry_sampled_free
#endif
