/* Burns CPU time on or beside a small stack, above memory that must stay as it is. */
#include <signal.h>
#include <sys/auxv.h>
#include <ucontext.h>

#include "lifetime/marks.h"

#define BELOW 32768
#define FILLING 0x5a

static unsigned char memory[2 * BELOW];
static unsigned char *const stack = memory + BELOW;

KEPT void spin(void)
{
	for (volatile int i = 0; i < 30000000; i++) {
	}
	mark();
}

static void spin_in_handler(int number)
{
	const unsigned char here = (unsigned char)number;

	EXPECT(&here > stack && &here < stack + BELOW);
	spin();
}

static void set_stack(size_t size)
{
	const struct sigaction action = {.sa_handler = spin_in_handler, .sa_flags = SA_ONSTACK};
	stack_t old;

	sigaction(SIGUSR1, &action, NULL);
	EXPECT(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = size}, &old) == 0);
	EXPECT(old.ss_flags == SS_DISABLE && old.ss_sp == NULL);
	sigaction(SIGUSR2, &action, NULL);
	sigaction(SIGTRAP, &action, NULL);
}

/* For a handler that never runs. */
static void unused_stack(void)
{
	set_stack(2048);
	spin();
}

/* The handler has room for itself, and for nothing on top. */
static void used_stack(void)
{
	set_stack((getauxval(AT_MINSIGSTKSZ) ?: 4096) + 2048);
	raise(SIGUSR1);
	raise(SIGUSR2);
}

static void fiber(void)
{
	ucontext_t here, there;

	getcontext(&there);
	there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = 512};
	there.uc_link = &here;
	makecontext(&there, spin, 0);
	swapcontext(&here, &there);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(unused_stack), CASE(used_stack), CASE(fiber), {NULL, NULL}};

	memset(memory, FILLING, sizeof(memory));
	run_case(cases, argc, argv);
	for (size_t i = 0; i < BELOW; i++)
		EXPECT(memory[i] == FILLING);
	burn_ms(20);
}
