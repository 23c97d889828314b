/*
 * entry.h for i386. A stub arrives with the probe in %eax, and the program's %eax on top of the
 * return address. There is no red zone, so nothing may be left below the stack pointer.
 */
#include "arch/x86/assembly.h"

#ifdef __i386__

#define PROBE_RESUME 4
/* Outgoing arguments, a struct registers, the arithmetic flags, and all of them. */
#define REGISTER(number) (16 + 4 * (number))
#define FLAGS REGISTER(9)
#define ALL_FLAGS REGISTER(10)
#define FRAME_BYTES REGISTER(11)
#define DIRECTION_FLAG 0x400

/* Saves the scratch registers and the flags, with %eax at -4(%ebp), and aligns the stack. */
.macro open_frame above
	push	%ebp
	.cfi_def_cfa_offset \above + 4
	.cfi_offset %ebp, -(\above + 4)
	mov	%esp, %ebp
	.cfi_def_cfa_register %ebp
	push	%eax
	lahf
	seto	%al
	sub	$FRAME_BYTES, %esp
	and	$-16, %esp
	mov	%eax, FLAGS(%esp)
	pushf
	pop	%eax
	mov	%eax, ALL_FLAGS(%esp)
	cld
	mov	%ecx, REGISTER(1)(%esp)
	mov	%edx, REGISTER(2)(%esp)
.endm

.macro close_frame above
	mov	REGISTER(1)(%esp), %ecx
	mov	REGISTER(2)(%esp), %edx
	testl	$DIRECTION_FLAG, ALL_FLAGS(%esp)
	jz	9f
	std
9:	mov	FLAGS(%esp), %eax
	add	$0x7f, %al
	sahf
	mov	REGISTER(0)(%esp), %eax
	leave
	.cfi_def_cfa %esp, \above
	.cfi_restore %ebp
.endm

/* Jumps to the address on top of the stack. The call keeps the return predictor in step. */
.macro jump_to_top
	call	1f
	pause
1:	.cfi_adjust_cfa_offset 4
	lea	4(%esp), %esp
	.cfi_adjust_cfa_offset -4
	ret
.endm

function hit_entry_pass
	.cfi_def_cfa_offset 8
	mov	PROBE_RESUME(%eax), %eax
	xchg	%eax, (%esp)
	jump_to_top
end_function hit_entry_pass

function hit_entry_general
	.cfi_def_cfa_offset 8
	open_frame 8
	mov	%ebx, REGISTER(3)(%esp)
	mov	%esi, REGISTER(6)(%esp)
	mov	%edi, REGISTER(7)(%esp)
	mov	4(%ebp), %eax
	lea	8(%ebp), %ecx
	mov	(%ebp), %edx
	mov	%eax, REGISTER(0)(%esp)
	mov	%ecx, REGISTER(4)(%esp)
	mov	%edx, REGISTER(5)(%esp)
	mov	-4(%ebp), %eax
	mov	PROBE_RESUME(%eax), %edx
	lea	REGISTER(0)(%esp), %ecx
	mov	%edx, 4(%ebp)
	mov	%ecx, (%esp)
	mov	%eax, 4(%esp)
	call	dispatch_enter
	close_frame 8
	jump_to_top
end_function hit_entry_general

function hit_entry_return
	open_frame 4
	mov	-4(%ebp), %eax
	lea	4(%ebp), %ecx
	mov	(%ebp), %edx
	mov	%eax, REGISTER(0)(%esp)
	mov	%ecx, (%esp)
	mov	%edx, 4(%esp)
	mov	%eax, 8(%esp)
	call	dispatch_return
	close_frame 4
	ret
end_function hit_entry_return

function hit_call_through
	push	%eax
	.cfi_def_cfa_offset 8
	mov	8(%esp), %eax
	jmp	*(%eax)
end_function hit_call_through

function hit_do_nothing
	ret
end_function hit_do_nothing
#endif
