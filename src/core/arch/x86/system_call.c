#include "arch/cpu.h"

#include "base/hit_path.h"

#ifdef __x86_64__
long sys_call6(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}
#else
/* In assembly, since the sixth argument goes in %ebp, and unwinding must work all along. */
__asm__(".text\n"
	".globl sys_call6\n"
	".hidden sys_call6\n"
	".type sys_call6, @function\n"
	"sys_call6: .cfi_startproc\n"
	".irp reg, ebp, edi, esi, ebx\n"
	"push %\\reg; .cfi_adjust_cfa_offset 4; .cfi_rel_offset %\\reg, 0\n"
	".endr\n"
	"mov 20(%esp), %eax; mov 24(%esp), %ebx; mov 28(%esp), %ecx; mov 32(%esp), %edx\n"
	"mov 36(%esp), %esi; mov 40(%esp), %edi; mov 44(%esp), %ebp\n"
	"int $0x80\n"
	".irp reg, ebx, esi, edi, ebp\n"
	"pop %\\reg; .cfi_adjust_cfa_offset -4; .cfi_restore %\\reg\n"
	".endr\n"
	"ret; .cfi_endproc\n"
	".size sys_call6, . - sys_call6\n");
#endif
