#include "arch/x86/assembly.h"

#include "os/x86/resume_transfer.h"

#define AT(word) (__SIZEOF_POINTER__ * (word))
#define FROM_TOP(word) AT((word) - TRANSFER_WORDS)
#define POLL_RESULT (AT(TRANSFER_POLLFD) + 6)

#ifdef __x86_64__
#define SYSTEM_CALL syscall
#define SP %rsp
#define AX %rax
#define FIRST %rdi
#define SECOND %rsi
#define THIRD %rdx
#else
#define SYSTEM_CALL int $0x80
#define SP %esp
#define AX %eax
#define FIRST %ebx
#define SECOND %ecx
#define THIRD %edx
#endif

function resume_transfer
	.cfi_def_cfa_offset AT(TRANSFER_WORDS)
#ifdef __x86_64__
	.cfi_offset %rip, FROM_TOP(TRANSFER_PC)
#else
	.cfi_offset %eip, FROM_TOP(TRANSFER_PC)
	.cfi_offset %ebx, FROM_TOP(TRANSFER_SAVED)
#endif
	SYSTEM_CALL
	cmp	$1, AX
	jne	1f
	mov	POLL_RESULT(SP), %ax
	test	%ax, AT(TRANSFER_LAST_EVENTS)(SP)
	jnz	1f
	mov	AT(TRANSFER_NUMBER)(SP), AX
	mov	AT(TRANSFER_ARGUMENTS)(SP), FIRST
	mov	AT(TRANSFER_ARGUMENTS + 1)(SP), SECOND
	mov	AT(TRANSFER_ARGUMENTS + 2)(SP), THIRD
	SYSTEM_CALL
	test	AX, AX
	jns	2f
1:	xor	%eax, %eax
2:	add	AT(TRANSFER_DONE)(SP), AX
	mov	AT(TRANSFER_SAVED)(SP), FIRST
	mov	AT(TRANSFER_SAVED + 1)(SP), SECOND
	mov	AT(TRANSFER_SAVED + 2)(SP), THIRD
	push	AT(TRANSFER_FLAGS)(SP)
	.cfi_adjust_cfa_offset AT(1)
	popf
	.cfi_adjust_cfa_offset -AT(1)
#ifdef __x86_64__
	/* A system call destroys %rcx anyway, and a shadow stack would refuse a return. */
	mov	AT(TRANSFER_PC)(SP), %rcx
	lea	AT(TRANSFER_WORDS)(SP), SP
	.cfi_def_cfa_offset 0
	.cfi_register %rip, %rcx
	notrack jmp *%rcx
#else
	lea	AT(TRANSFER_PC)(SP), SP
	.cfi_def_cfa_offset AT(TRANSFER_WORDS - TRANSFER_PC)
	.cfi_restore %ebx
	ret	$ AT(TRANSFER_WORDS - TRANSFER_PC - 1)
#endif
	.org	resume_transfer + RESUME_TRANSFER_BYTES, 0xcc
end_function resume_transfer
