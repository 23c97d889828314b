/*
 * The program blocks signals by a system call of its own, not through libc.
 */
#include "target.h"

int main(void)
{
	uint64_t all = ~0ull;
	long result = SYS_rt_sigprocmask;

#ifdef __x86_64__
	register long size __asm__("r10") = sizeof(all);

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(SIG_BLOCK), "S"(&all), "d"(0), "r"(size)
			 : "rcx", "r11", "memory");
#else
	__asm__ volatile("int $0x80"
			 : "+a"(result)
			 : "b"(SIG_BLOCK), "c"(&all), "d"(0), "S"(sizeof(all))
			 : "memory");
#endif
	CHECK(result == 0);
	caller(TIMES);
	expect_own_count();
}
