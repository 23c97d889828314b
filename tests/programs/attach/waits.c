/* One thread in each kind of wait. Exits with 1 if any of them ends before standard input does. */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define HOUR 3600
#define KINDS 12

static void wait_in(long kind)
{
	struct timespec hour = {HOUR, 0};
	struct timeval hour_us = {HOUR, 0};
	struct epoll_event event;
	sigset_t set;
	sem_t never;
	int ends[2];
	char byte;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sem_init(&never, 0, 0);
	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &hour_us, sizeof(hour_us));
	switch (kind) {
	case 0:
		nanosleep(&hour, NULL);
		break;
	case 1:
		poll(NULL, 0, 1000 * HOUR);
		break;
	case 2:
		select(0, NULL, NULL, NULL, &hour_us);
		break;
	case 3:
		epoll_wait(epoll_create1(0), &event, 1, 1000 * HOUR);
		break;
	case 4:
		epoll_pwait(epoll_create1(0), &event, 1, -1, &set);
		break;
	case 5:
		sigtimedwait(&set, NULL, &hour);
		break;
	case 6:
		sigsuspend(&set);
		break;
	case 7:
		pause();
		break;
	case 8:
		recv(ends[0], &byte, 1, 0);
		break;
	case 9:
		recv(ends[1], &byte, 1, 0);
		break;
	case 10:
		ppoll(NULL, 0, &hour, &set);
		break;
	default:
		hour.tv_sec += time(NULL);
		sem_timedwait(&never, &hour);
	}
}

static void *wait_once(void *kind)
{
	wait_in((long)kind);
	fprintf(stderr, "wait %ld has ended: %m\n", (long)kind);
	_exit(1);
}

static void *end_with_input(void *unused)
{
	char byte;

	(void)unused;
	dprintf(1, "%d\n", getpid());
	_exit(read(0, &byte, 1) != 0);
}

/* The first thread, which is the one that gets borrowed, takes the kind in the argument. */
int main(int argc, char **argv)
{
	pthread_t thread;

	for (long kind = 0; kind < KINDS; kind++)
		pthread_create(&thread, NULL, wait_once, (void *)kind);
	pthread_create(&thread, NULL, end_with_input, NULL);
	wait_once((void *)atol(argv[argc - 1]));
}
