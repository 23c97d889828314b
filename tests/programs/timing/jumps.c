/* A handler jumps out of timed calls at random moments, and then one long call follows. */
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#define JUMPS 4000

static sigjmp_buf start;
static volatile int jumps;

__attribute__((noipa)) void timed(unsigned microseconds)
{
	if (microseconds != 0)
		usleep(microseconds);
}

static void jump_back(int number)
{
	(void)number;
	siglongjmp(start, 1);
}

int main(void)
{
	if (signal(SIGALRM, jump_back) == SIG_ERR)
		return 1;
	(void)sigsetjmp(start, 1);
	if (jumps++ < JUMPS) {
		setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50}, NULL);
		for (;;)
			timed(0);
	}
	timed(50000);
	return 0;
}
