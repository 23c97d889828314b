/* Opens descriptors in many ways, and keeps some. Prints how many more the kernel then lists. */
#include <dirent.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Of three rounds, only the last is not closed. */
#define SITE(name, open_it, close_it)                                                              \
	__attribute__((noipa)) static void by_##name(void)                                         \
	{                                                                                          \
		const int before = count_open();                                                   \
		for (int round = 0; round < 3; round++) {                                          \
			int fd[2] __attribute__((unused));                                         \
			void *stream __attribute__((unused));                                      \
			open_it;                                                                   \
			if (round < 2) {                                                           \
				close_it;                                                          \
			}                                                                          \
		}                                                                                  \
		printf("by_" #name " %d\n", count_open() - before);                                \
	}                                                                                          \
	static void (*site_##name)(void) __attribute__((used, section("sites"))) = by_##name;

static int count_open(void)
{
	DIR *listing = opendir("/proc/self/fd");
	int count = 0;

	while (readdir(listing) != NULL)
		count++;
	closedir(listing);
	return count;
}

/* The child closes and replaces its own copy, on the parent's memory. */
static void spawn_with(int fd)
{
	posix_spawn_file_actions_t actions;
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fd, 77);
	posix_spawn_file_actions_addclose(&actions, fd);
	posix_spawnp(&child, "true", &actions, NULL, (char *[]){"true", NULL}, environ);
	waitpid(child, NULL, 0);
}

static int sink;

SITE(open, fd[0] = open("/dev/null", O_RDONLY), close(fd[0]))
SITE(failure, fd[0] = open("/no/such/file", O_RDONLY), close(fd[0]))
SITE(openat, fd[0] = openat(AT_FDCWD, "/dev/zero", O_RDONLY), close(fd[0]))
SITE(fopen, stream = fopen("/dev/full", "w"), fclose(stream))
SITE(opendir, stream = opendir("/"), closedir(stream))
SITE(socket, fd[0] = socket(AF_UNIX, SOCK_STREAM, 0), close(fd[0]))
SITE(socketpair, socketpair(AF_UNIX, SOCK_STREAM, 0, fd), close(fd[0]); close(fd[1]))
SITE(pipe, sink = pipe(fd), close(fd[0]); close(fd[1]))
SITE(half_pipe, sink = pipe2(fd, O_CLOEXEC); close(fd[0]), close(fd[1]))
SITE(dup, fd[0] = dup(1), close(fd[0]))
SITE(dup2, dup2(1, 200), )
SITE(fcntl, fd[0] = fcntl(1, F_DUPFD, 10); fcntl(fd[0], F_GETFL), close(fd[0]))
SITE(fcntl_cloexec, fd[0] = fcntl(1, F_DUPFD_CLOEXEC, 10), close(fd[0]))
SITE(epoll, fd[0] = epoll_create1(0), close(fd[0]))
SITE(eventfd, fd[0] = eventfd(0, 0), close(fd[0]))
SITE(timerfd, fd[0] = timerfd_create(CLOCK_MONOTONIC, 0), close(fd[0]))
SITE(memfd, fd[0] = memfd_create("scratch", 0), close(fd[0]))
SITE(spawn, fd[0] = open("/dev/null", O_RDONLY); spawn_with(fd[0]), close(fd[0]))

__attribute__((noipa)) static void by_zero(void)
{
	close(0);
	printf("by_zero %d\n", open("/dev/null", O_RDONLY) == 0);
}

int main(void)
{
	extern void (*first_site[])(void) __asm__("__start_sites");
	extern void (*end_of_sites[])(void) __asm__("__stop_sites");

	for (void (**site)(void) = first_site; site < end_of_sites; site++)
		(*site)();
	by_zero();
	return 0;
}
