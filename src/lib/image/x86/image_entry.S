/* image_control.entry: see format/image_control.h. */
#include <sys/syscall.h>

#include "arch/x86/assembly.h"

/* It jumps back to a system call instruction, at which the launcher takes the thread over. */
function image_entry
#ifdef __x86_64__
	.cfi_undefined %rip
	pushf
	push	%rdi
	cld
	call	image_run
	pop	%rdi
	popf
	mov	$SYS_getpid, %eax
	jmp	*%rdi
#else
	.cfi_undefined %eip
	pushf
	sub	$12, %esp
	cld
	call	image_run
	add	$12, %esp
	popf
	mov	$SYS_getpid, %eax
	jmp	*%ebx
#endif
end_function image_entry
