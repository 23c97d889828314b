/*
 * One thread in each kind of blocking transfer, which is too large for the kernel's buffer. Each
 * line of input lets a "part" or "all" through, sends a "signal", or asks for a "count". The answer
 * is the pid, and how many have ended. Exits with 1 if a result or a byte is wrong.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define BYTES (4 << 20)
#define PART (300 << 10)

enum kind {
	PIPE_WRITE,
	SOCKET_WRITE,
	WRITEV,
	SEND,
	SENDMSG,
	RECV,
	RECVMSG,
	KINDS
};

static struct transfer {
	enum kind kind;
	pthread_t thread;
	int ends[2]; /* the thread has the second */
	ssize_t result;
	size_t peers_bytes;
	char received[BYTES];
} transfers[KINDS];

static char *sent;
static int ended;

static void check(bool holds, const struct transfer *t)
{
	if (holds)
		return;
	(void)fprintf(stderr, "kind %d: %zd for %zu\n", t->kind, t->result, t->peers_bytes);
	_exit(1);
}

static void *transfer_once(void *opaque)
{
	struct transfer *t = opaque;
	char *bytes = t->kind >= RECV ? t->received : sent;
	struct iovec parts[] = {
		{bytes, 10}, {bytes + 10, PART}, {bytes + 10 + PART, BYTES - 10 - PART}};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = 3};
	const int fd = t->ends[1];

	if (t->kind <= SOCKET_WRITE)
		t->result = write(fd, bytes, BYTES);
	else if (t->kind == WRITEV)
		t->result = writev(fd, parts, 3);
	else if (t->kind <= SENDMSG)
		t->result = t->kind == SEND ? send(fd, bytes, BYTES, MSG_NOSIGNAL)
					    : sendmsg(fd, &message, 0);
	else
		t->result = t->kind == RECV ? recv(fd, bytes, BYTES, MSG_WAITALL)
					    : recvmsg(fd, &message, MSG_WAITALL);
	__atomic_add_fetch(&ended, 1, __ATOMIC_SEQ_CST);
	(void)shutdown(fd, SHUT_WR);
	if (t->kind == PIPE_WRITE)
		close(fd);
	return NULL;
}

static void let_through(struct transfer *t, size_t end)
{
	for (ssize_t count = 1; t->peers_bytes < end && count > 0;
	     t->peers_bytes += (size_t)count) {
		const size_t at = t->peers_bytes;

		count = t->kind >= RECV ? write(t->ends[0], sent + at, end - at)
					: read(t->ends[0], t->received + at, end - at);
		check(count >= 0, t);
	}
}

static void on_signal(int number)
{
	(void)number;
}

static void finish(struct transfer *t, bool is_interrupted)
{
	if (is_interrupted)
		pthread_kill(t->thread, SIGUSR1);
	else
		let_through(t, BYTES);
	pthread_join(t->thread, NULL);
	if (t->kind < RECV)
		let_through(t, BYTES);
	check(t->result == (ssize_t)t->peers_bytes && (t->result == BYTES) != is_interrupted, t);
	check(memcmp(t->received, sent, t->peers_bytes) == 0, t);
}

int main(void)
{
	char line[32] = "part";

	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
		  NULL);
	sent = malloc(BYTES);
	for (size_t i = 0; i < BYTES; i++)
		sent[i] = (char)(i % 251);
	for (struct transfer *t = transfers; t < transfers + KINDS; t++) {
		t->kind = (enum kind)(t - transfers);
		check((t->kind == PIPE_WRITE ? pipe(t->ends)
					     : socketpair(AF_UNIX, SOCK_STREAM, 0, t->ends)) == 0,
		      t);
		pthread_create(&t->thread, NULL, transfer_once, t);
	}
	do {
		for (struct transfer *t = transfers; t < transfers + KINDS; t++)
			if (line[0] == 'p')
				let_through(t, t->peers_bytes + PART);
			else if (line[0] != 'c')
				finish(t, line[0] == 's');
		dprintf(1, "%d %d\n", getpid(), __atomic_load_n(&ended, __ATOMIC_SEQ_CST));
	} while (fgets(line, sizeof(line), stdin) != NULL);
	return 0;
}
