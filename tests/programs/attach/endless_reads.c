/*
 * Asks for many random bytes and zeros, over and over, until its input ends. Prints its pid first.
 * Exits with 1 if it gets fewer than it asked for.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#define BYTES (8 << 20)

static void *read_for_ever(void *path)
{
	static char bytes[BYTES];
	const int fd = path != NULL ? open(path, O_RDONLY) : -1;

	while ((path != NULL ? read(fd, bytes, BYTES) : getrandom(bytes, BYTES, 0)) == BYTES)
		;
	_exit(1);
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, read_for_ever, NULL);
	pthread_create(&thread, NULL, read_for_ever, "/dev/zero");
	pthread_create(&thread, NULL, read_for_ever, "/dev/urandom");
	dprintf(1, "%d\n", getpid());
	return getchar() != EOF;
}
