/*
 * The first instruction is a system call that only a signal ends.
 * refusable: jump target
 * refusable: leapfrog target
 */
#include "assembly.h"
#include "handlers.h"

#define TEXT(value) #value
#define NUMBER(name) TEXT(name)

#ifdef __x86_64__
FUNCTION(target, "syscall; nop; nop; nop; ret");
#else
FUNCTION(target, "int $0x80; nop; nop; nop; ret");
#endif
FUNCTION(wait_for_signal, "mov $" NUMBER(SYS_pause) ", %eax; call target; ret");

static void handler(int number)
{
	alarm_in(1000);
}

int main(void)
{
	signal(SIGALRM, handler);
	alarm_in(1000);
	for (int i = 0; i < 5; i++)
		CHECK(wait_for_signal(0, 0) == -EINTR);
	signal(SIGALRM, SIG_IGN);
	expect_stack("main;wait_for_signal;target", 5);
}
