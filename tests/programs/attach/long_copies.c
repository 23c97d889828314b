/*
 * One thread for each call that never waits, but copies for long enough to meet a stop. They go on
 * until the input ends. Prints its pid first. Exits with 1 if a call does less than it was asked.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define BYTES (8 << 20)

enum kind {
	GETRANDOM,
	READ_ZERO,
	READ_URANDOM,
	SENDFILE,
	COPY_FILE_RANGE,
	KINDS
};

static char bytes[BYTES];

static ssize_t copy(enum kind kind, int from, int to)
{
	switch (kind) {
	case GETRANDOM:
		return getrandom(bytes, BYTES, 0);
	case SENDFILE:
		return lseek(to, 0, SEEK_SET) + sendfile(to, from, &(off_t){0}, BYTES);
	case COPY_FILE_RANGE:
		return copy_file_range(from, &(off64_t){0}, to, &(off64_t){0}, BYTES, 0);
	default:
		return read(from, bytes, BYTES);
	}
}

static void *copy_for_ever(void *number)
{
	const enum kind kind = (enum kind)(uintptr_t)number;
	const int to = memfd_create("to", 0);
	const int from = kind >= SENDFILE
				 ? memfd_create("from", 0)
				 : open(kind == READ_ZERO ? "/dev/zero" : "/dev/urandom", O_RDONLY);

	if (kind < SENDFILE || write(from, bytes, BYTES) == BYTES)
		while (copy(kind, from, to) == BYTES)
			;
	dprintf(2, "kind %d\n", kind);
	_exit(1);
}

int main(void)
{
	for (uintptr_t kind = 0; kind < KINDS; kind++)
		pthread_create(&(pthread_t){0}, NULL, copy_for_ever, (void *)kind);
	dprintf(1, "%d\n", getpid());
	return getchar() != EOF;
}
