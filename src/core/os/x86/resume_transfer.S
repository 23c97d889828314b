#include "arch/x86/assembly.h"

#include "os/x86/resume_transfer.h"

#include <asm/unistd.h>

#define AT(word) (__SIZEOF_POINTER__ * (word))
#define FROM_TOP(word) AT((word) - TRANSFER_WORDS)
#define POLL_RESULT (AT(TRANSFER_POLLFD) + 6)
#define SOL_SOCKET 1
#define SCM_RIGHTS 1

#ifdef __x86_64__
#define SYSTEM_CALL syscall
#define SP %rsp
#define AX %rax
#define FIRST %rdi
#define SECOND %rsi
#define THIRD %rdx
#define FOURTH %r10
#else
#define SYSTEM_CALL int $0x80
#define SP %esp
#define AX %eax
#define FIRST %ebx
#define SECOND %ecx
#define THIRD %edx
#define FOURTH %esi
#endif

function resume_transfer
	.cfi_def_cfa_offset AT(TRANSFER_WORDS)
#ifdef __x86_64__
	.cfi_offset %rip, FROM_TOP(TRANSFER_PC)
#else
	.cfi_offset %eip, FROM_TOP(TRANSFER_PC)
	.cfi_offset %ebx, FROM_TOP(TRANSFER_SAVED)
	.cfi_offset %esi, FROM_TOP(TRANSFER_SAVED + 3)
#endif
.Lpoll:
	SYSTEM_CALL
	cmp	$1, AX
	jne	.Lend
	mov	POLL_RESULT(SP), %ax
	test	%ax, AT(TRANSFER_LAST_EVENTS)(SP)
	jnz	.Lend
.Ltransfer:
	mov	AT(TRANSFER_NUMBER)(SP), AX
	mov	AT(TRANSFER_ARGUMENTS)(SP), FIRST
	mov	AT(TRANSFER_ARGUMENTS + 1)(SP), SECOND
	mov	AT(TRANSFER_ARGUMENTS + 2)(SP), THIRD
	mov	AT(TRANSFER_ARGUMENTS + 3)(SP), FOURTH
	.org	resume_transfer + RESUME_TRANSFER_CALL, 0x90
	SYSTEM_CALL
	test	AX, AX
	jle	.Lend
	add	AX, AT(TRANSFER_DONE)(SP)

	mov	AT(TRANSFER_OWN_MESSAGE)(SP), FIRST
	mov	AT(TRANSFER_MESSAGE + MESSAGE_FLAGS)(SP), %edx
	or	%edx, AT(MESSAGE_FLAGS)(FIRST)
	mov	AT(TRANSFER_MESSAGE + MESSAGE_CONTROL_BYTES)(SP), THIRD
	mov	THIRD, AT(MESSAGE_CONTROL_BYTES)(FIRST)

	/* A receive ends with the bytes that descriptors came with. */
	mov	AT(TRANSFER_MESSAGE + MESSAGE_CONTROL)(SP), FIRST
	add	FIRST, THIRD
	jmp	3f
1:	cmpl	$ SOL_SOCKET, AT(1)(FIRST)
	jne	2f
	cmpl	$ SCM_RIGHTS, AT(1) + 4(FIRST)
	je	.Lend
2:	add	(FIRST), FIRST
	add	$ AT(1) - 1, FIRST
	and	$-AT(1), FIRST
3:	cmp	THIRD, FIRST
	jb	1b

	cmp	AT(TRANSFER_PART + 1)(SP), AX
	jne	.Lend
	xor	FIRST, FIRST
	xchg	FIRST, AT(TRANSFER_LATER_AT)(SP)
	test	FIRST, FIRST
	jz	.Lend

	mov	AT(TRANSFER_LATER)(SP), AX
	mov	AX, (FIRST)
	mov	AT(TRANSFER_LATER + 1)(SP), AX
	mov	AX, AT(1)(FIRST)
	mov	AT(TRANSFER_CONTROL_ROOM)(SP), AX
	mov	AX, AT(TRANSFER_MESSAGE + MESSAGE_CONTROL_BYTES)(SP)
	cmpl	$0, AT(TRANSFER_POLLFD)(SP)
	js	.Ltransfer
	mov	$ __NR_poll, %eax
	lea	AT(TRANSFER_POLLFD)(SP), FIRST
	mov	$1, SECOND
	mov	AT(TRANSFER_TIMEOUT)(SP), THIRD
	jmp	.Lpoll

.Lend:
	mov	AT(TRANSFER_DONE)(SP), AX
	mov	AT(TRANSFER_SAVED)(SP), FIRST
	mov	AT(TRANSFER_SAVED + 1)(SP), SECOND
	mov	AT(TRANSFER_SAVED + 2)(SP), THIRD
	mov	AT(TRANSFER_SAVED + 3)(SP), FOURTH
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
	.cfi_restore %esi
	ret	$ AT(TRANSFER_WORDS - TRANSFER_PC - 1)
#endif
	.org	resume_transfer + RESUME_TRANSFER_BYTES - 4, 0xcc
	.long	RESUME_TRANSFER_LAYOUT
end_function resume_transfer
