/*
 * Three threads are inside the first five bytes of `spin` while it is patched: one is running, and
 * two are under a signal handler that waits, once on an alternate stack. A line of input frees
 * them.
 */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __x86_64__
#define PC REG_RIP
#define FIRST "xor %eax, %eax\n1: cmp (%rdi), %eax\n"
#else
#define PC REG_EIP
#define FIRST "xor %ecx, %ecx\n1: cmp (%eax), %ecx\n"
#endif

__attribute__((regparm(1))) void spin(volatile int *until_set);
__asm__(".text\n.globl spin\n.type spin, @function\nspin: .cfi_startproc\n" FIRST
	"je 1b\nret\n.cfi_endproc\n.size spin, . - spin");

static volatile int is_free;
static sem_t caught, released;

static void hold_if_inside(int number, siginfo_t *info, void *context)
{
	const size_t offset = (size_t)((ucontext_t *)context)->uc_mcontext.gregs[PC] - (size_t)spin;

	(void)number;
	(void)info;
	if (offset == 0 || offset >= 5 || is_free)
		return;
	sem_post(&caught);
	sem_wait(&released);
}

static void *run(void *alternate)
{
	if (alternate != NULL)
		sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = 1 << 16}, NULL);
	spin(&is_free);
	return NULL;
}

int main(void)
{
	static char alternate[1 << 16];
	pthread_t threads[3];
	char line[16];

	sigaction(SIGUSR1,
		  &(struct sigaction){.sa_sigaction = hold_if_inside,
				      .sa_flags = SA_SIGINFO | SA_ONSTACK},
		  NULL);
	for (int i = 0; i < 3; i++) {
		pthread_create(&threads[i], NULL, run, i == 1 ? alternate : NULL);
		while (i < 2 && sem_trywait(&caught) != 0) {
			pthread_kill(threads[i], SIGUSR1);
			usleep(1000);
		}
	}
	dprintf(1, "%d\n", getpid());
	if (read(0, line, sizeof(line)) <= 0)
		return 1;
	is_free = 1;
	sem_post(&released);
	sem_post(&released);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	spin(&is_free);
	dprintf(1, "%d\n", getpid());
	return read(0, line, sizeof(line)) != 0;
}
