/* The sigreturn trampoline of our signal handlers, with unwind rules for the signal frame. */
#include <sys/syscall.h>

#ifdef __x86_64__
#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression 0x10
#define DW_OP_deref 0x06
#define DW_OP_breg_sp 0x77
/* Where gregs[slot] of the ucontext at the stack pointer is, as a LEB128 of two bytes. */
#define SLOT(slot) ((40 + 8 * (slot)) & 0x7f) | 0x80, (40 + 8 * (slot)) >> 7

	.text
	.cfi_startproc simple
	.cfi_signal_frame
	.cfi_escape DW_CFA_def_cfa_expression, 4, DW_OP_breg_sp, SLOT(15), DW_OP_deref
	.set .Lslot, 0
	.irp dwarf_number, 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16
	.cfi_escape DW_CFA_expression, \dwarf_number, 3, DW_OP_breg_sp, SLOT(.Lslot)
	.set .Lslot, .Lslot + 1
	.endr
	nop /* unwinders look a return address up one byte early */
	.globl kernel_signal_return
	.hidden kernel_signal_return
	.type kernel_signal_return, @function
kernel_signal_return:
	mov $SYS_rt_sigreturn, %rax
	syscall
	.cfi_endproc
	.size kernel_signal_return, . - kernel_signal_return
#endif

	.section .note.GNU-stack, "", @progbits
