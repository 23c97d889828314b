/* Computes for a while with hardly more stack left than the kernel needs for a signal frame. */
#include <alloca.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

#define PAGE ((size_t)4096)
#define STACK_BYTES (16 * PAGE)
#define SPARE_BYTES 600

static char *stack;
static volatile uintptr_t in_handler;
static size_t frame_bytes;

static void note_depth(int number)
{
	(void)number;
	in_handler = (uintptr_t)__builtin_frame_address(0);
}

static __attribute__((noinline)) void compute(void)
{
	for (volatile long i = 0; i < 1000000; i++)
		continue;
}

static __attribute__((noinline)) void compute_at_the_end(void)
{
	const size_t left = (size_t)((char *)__builtin_frame_address(0) - (stack + PAGE));
	char *volatile end = alloca(left - frame_bytes - SPARE_BYTES);

	compute();
	(void)end;
}

static void go_to_the_end(void)
{
	while (clock() < CLOCKS_PER_SEC * 3 / 10)
		compute_at_the_end();
}

int main(void)
{
	static ucontext_t here, there;

	if (signal(SIGUSR1, note_depth) == SIG_ERR || raise(SIGUSR1) != 0)
		return 1;
	frame_bytes = (uintptr_t)__builtin_frame_address(0) - in_handler;
	stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (stack == MAP_FAILED || mprotect(stack, PAGE, PROT_NONE) != 0)
		return 1;
	getcontext(&there);
	there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
	there.uc_link = &here;
	makecontext(&there, go_to_the_end, 0);
	return swapcontext(&here, &there);
}
