/* libc's helper thread for timers runs the program's code with every signal blocked. */
#include "target.h"

#include <semaphore.h>
#include <time.h>

static sem_t done;

OPAQUE void expired(union sigval unused)
{
	caller(TIMES);
	sem_post(&done);
}

int main(void)
{
	struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = expired};
	timer_t timer;

	sem_init(&done, 0, 0);
	CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
	CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
	sem_wait(&done);
	expect_stack("expired;caller;target", own_count);
}
