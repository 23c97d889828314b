/*
 * One thread in each kind of blocking transfer, which is too large for the kernel's buffer. Each
 * line of input lets a "part" or "all" through, sends a "signal", or asks for a "count". The answer
 * is the pid, and how many have ended. Exits with 1 if a result or a byte is wrong.
 */
#include "hazards/filters.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define BYTES (4 << 20)
#define PART (300 << 10)
#define SMALL_PARTS 1000
#define SMALL_PART 1001

enum kind {
	PIPE_WRITE,
	SOCKET_WRITE,
	WRITEV,
	PWRITEV2,
	SENDFILE,
	SEND,
	SENDMSG,
	RECV,
	RECVMSG,
	RECVMSG_CONTROL, /* gets credentials with all bytes, and a descriptor with the last */
	KINDS
};

static struct transfer {
	enum kind kind;
	pthread_t thread;
	int ends[2]; /* the thread has the second */
	ssize_t result;
	size_t peers_bytes;
	bool has_got_descriptor;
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

static ssize_t receive_with_control(struct transfer *t, struct msghdr *message)
{
	struct cmsghdr control[8];

	message->msg_control = control;
	message->msg_controllen = sizeof(control);
	const ssize_t result = recvmsg(t->ends[1], message, MSG_WAITALL);

	t->has_got_descriptor = message->msg_controllen ==
				CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(sizeof(int));
	return result;
}

static ssize_t send_from_file(int fd)
{
	const int file = memfd_create("sent", 0);

	return pwrite(file, sent, BYTES, 0) == BYTES ? sendfile(fd, file, NULL, BYTES) : -1;
}

static ssize_t make_call(struct transfer *t)
{
	char *bytes = t->kind >= RECV ? t->received : sent;
	struct iovec parts[SMALL_PARTS + 1];
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = SMALL_PARTS + 1};
	const int fd = t->ends[1];

	for (size_t i = 0; i <= SMALL_PARTS; i++)
		parts[i] = (struct iovec){bytes + i * SMALL_PART,
					  i < SMALL_PARTS ? SMALL_PART : BYTES - i * SMALL_PART};
	switch (t->kind) {
	case WRITEV:
		return writev(fd, parts, SMALL_PARTS + 1);
	case PWRITEV2:
		return syscall(SYS_pwritev2, fd, parts, SMALL_PARTS + 1, -1L, -1L, 0);
	case SENDFILE:
		return send_from_file(fd);
	case SEND:
		return send(fd, bytes, BYTES, MSG_NOSIGNAL);
	case SENDMSG:
		return sendmsg(fd, &message, 0);
	case RECV:
		return recv(fd, bytes, BYTES, MSG_WAITALL);
	case RECVMSG:
		return recvmsg(fd, &message, MSG_WAITALL);
	case RECVMSG_CONTROL:
		return receive_with_control(t, &message);
	default:
		return write(fd, bytes, BYTES);
	}
}

static void *transfer_once(void *opaque)
{
	struct transfer *t = opaque;
	const int fd = t->ends[1];

	t->result = make_call(t);
	__atomic_add_fetch(&ended, 1, __ATOMIC_SEQ_CST);
	(void)shutdown(fd, SHUT_RDWR);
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

static void send_last_byte_with_descriptor(struct transfer *t)
{
	struct cmsghdr control[2] = {{.cmsg_len = CMSG_LEN(sizeof(int)),
				      .cmsg_level = SOL_SOCKET,
				      .cmsg_type = SCM_RIGHTS}};
	const struct msghdr message = {.msg_iov = &(struct iovec){sent + BYTES - 1, 1},
				       .msg_iovlen = 1,
				       .msg_control = control,
				       .msg_controllen = CMSG_SPACE(sizeof(int))};

	let_through(t, BYTES - 1);
	check(sendmsg(t->ends[0], &message, 0) == 1, t);
	t->peers_bytes++;
}

static void on_signal(int number)
{
	(void)number;
}

static void finish(struct transfer *t, bool is_interrupted)
{
	if (is_interrupted)
		pthread_kill(t->thread, SIGUSR1);
	else if (t->kind == RECVMSG_CONTROL)
		send_last_byte_with_descriptor(t);
	else
		let_through(t, BYTES);
	pthread_join(t->thread, NULL);
	if (t->kind < RECV)
		let_through(t, BYTES);
	check(t->result == (ssize_t)t->peers_bytes && (t->result == BYTES) != is_interrupted, t);
	check(t->has_got_descriptor == (t->kind == RECVMSG_CONTROL && !is_interrupted), t);
	check(memcmp(t->received, sent, t->peers_bytes) == 0, t);
}

static int sleep_a_while(void *unused)
{
	(void)unused;
	return (int)syscall(SYS_poll, NULL, 0, 300);
}

/* No tracer can stop this thread until its child has ended. */
static void *await_child(void *unused)
{
	static char stack[1 << 16];

	clone(sleep_a_while, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
	wait(NULL);
	return unused;
}

int main(int argc, char **argv)
{
	char line[32] = "part";

	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
		  NULL);
	/* trapprof would use poll, which this program does not. */
	if (argc > 1 && strcmp(argv[1], "seccomp") == 0)
		filter_system_call(SYS_poll, 0, SECCOMP_RET_KILL_PROCESS);
	sent = malloc(BYTES);
	for (size_t i = 0; i < BYTES; i++)
		sent[i] = (char)(i % 251);
	for (struct transfer *t = transfers; t < transfers + KINDS; t++) {
		t->kind = (enum kind)(t - transfers);
		check((t->kind == PIPE_WRITE ? pipe(t->ends)
					     : socketpair(AF_UNIX, SOCK_STREAM, 0, t->ends)) == 0,
		      t);
		if (t->kind == RECVMSG_CONTROL)
			setsockopt(t->ends[1], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
		pthread_create(&t->thread, NULL, transfer_once, t);
	}
	if (argc > 1 && strcmp(argv[1], "vfork") == 0)
		pthread_create(&(pthread_t){0}, NULL, await_child, NULL);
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
