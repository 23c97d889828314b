/* call COUNT [int3]: calls one small function. With int3, each call also takes a bare trap. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) unsigned long target(unsigned long value)
{
	__asm__ volatile("" : "+r"(value));
	return value * 3 + (value >> 2);
}

static void ignore_trap(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
}

int main(int argc, char **argv)
{
	const unsigned long count = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
	const struct sigaction action = {.sa_sigaction = ignore_trap, .sa_flags = SA_SIGINFO};
	unsigned long sum = 0;

	if (argc > 2) {
		sigaction(SIGTRAP, &action, NULL);
		for (unsigned long i = 0; i < count; i++) {
			__asm__ volatile("int3");
			sum += target(i);
		}
	} else {
		for (unsigned long i = 0; i < count; i++)
			sum += target(i);
	}
	printf("%lu\n", sum);
	return 0;
}
