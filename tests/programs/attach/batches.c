/*
 * One thread in each kind of call that waits for several items. Each line of input supplies a
 * "part" or "all" of them, or asks for a "count". The answer is the pid, and how many calls have
 * ended. Exits with 1 if a call returns before it has all.
 */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ITEMS 12
#define SPLICED_BYTES (64 << 10) /* in each item */

enum kind {
	RECVMMSG,
	SENDMMSG,
	LOW_WATER,
	TERMINAL,
	SPLICE,
	AIO,
	RING,
	KINDS
};

static struct batch {
	enum kind kind;
	pthread_t thread;
	int ends[ITEMS][2]; /* the thread has the first of each; only AIO and RING use several */
	int supplied;
} batches[KINDS];

static int ended;

static void check(bool holds, const struct batch *b)
{
	if (holds)
		return;
	(void)fprintf(stderr, "kind %d, after %d items\n", b->kind, b->supplied);
	_exit(1);
}

static long use_messages(struct batch *b)
{
	static char bytes[2][ITEMS][2048];
	struct iovec parts[ITEMS];
	struct mmsghdr messages[ITEMS];

	for (int i = 0; i < ITEMS; i++) {
		bytes[SENDMMSG][i][0] = (char)i;
		parts[i] = (struct iovec){bytes[b->kind][i], sizeof(bytes[0][0])};
		messages[i] = (struct mmsghdr){{.msg_iov = &parts[i], .msg_iovlen = 1}, 0};
	}
	const long result = b->kind == SENDMMSG ? sendmmsg(b->ends[0][0], messages, ITEMS, 0)
						: recvmmsg(b->ends[0][0], messages, ITEMS, 0, NULL);

	for (int i = 0; i < ITEMS; i++)
		check(messages[i].msg_len > 0 && bytes[b->kind][i][0] == i, b);
	return result;
}

static long use_aio(struct batch *b)
{
	struct io_event events[ITEMS];
	struct iocb polls[ITEMS];
	aio_context_t context = 0;

	check(syscall(SYS_io_setup, ITEMS, &context) == 0, b);
	for (int i = 0; i < ITEMS; i++) {
		polls[i] = (struct iocb){.aio_data = i + 1,
					 .aio_lio_opcode = IOCB_CMD_POLL,
					 .aio_fildes = b->ends[i][0],
					 .aio_buf = POLLIN};
		check(syscall(SYS_io_submit, context, 1, &(struct iocb *){&polls[i]}) == 1, b);
	}
	long result = syscall(SYS_io_getevents, context, ITEMS, ITEMS, events, NULL);
	unsigned seen = 0;

	for (int i = 0; i < result; i++)
		seen |= 1U << (events[i].data - 1);
	return seen == (1U << ITEMS) - 1 ? result : -1;
}

/* Where io_uring is forbidden, as in most containers, this waits without it. */
static long use_ring(struct batch *b)
{
	struct io_uring_params p = {0};
	const int ring = (int)syscall(SYS_io_uring_setup, ITEMS, &p);

	if (ring < 0)
		return poll(&(struct pollfd){b->ends[ITEMS - 1][0], POLLIN, 0}, 1, -1) * ITEMS;
	char *queues = mmap(NULL, p.sq_off.array + sizeof(unsigned) * ITEMS, PROT_READ | PROT_WRITE,
			    MAP_SHARED, ring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *requests =
		mmap(NULL, ITEMS * sizeof(*requests), PROT_READ | PROT_WRITE, MAP_SHARED, ring,
		     IORING_OFF_SQES);

	for (int i = 0; i < ITEMS; i++) {
		requests[i] = (struct io_uring_sqe){
			.opcode = IORING_OP_POLL_ADD, .fd = b->ends[i][0], .poll_events = POLLIN};
		((unsigned *)(queues + p.sq_off.array))[i] = i;
	}
	*(unsigned *)(queues + p.sq_off.tail) = ITEMS;
	const long result =
		syscall(SYS_io_uring_enter, ring, ITEMS, ITEMS, IORING_ENTER_GETEVENTS, NULL, 0);

	return *(unsigned *)(queues + p.cq_off.tail) == ITEMS ? result : -1;
}

static long use_read(struct batch *b)
{
	char bytes[10 * ITEMS];
	const long result = read(b->ends[0][0], bytes, sizeof(bytes));

	for (int i = 0; i < result; i++)
		check(bytes[i] == i, b);
	return result;
}

static long use_splice(struct batch *b)
{
	static char item[SPLICED_BYTES];
	int source[2];

	check(pipe(source) == 0 && fcntl(source[0], F_SETPIPE_SZ, 1 << 20) > 0, b);
	for (int i = 0; i < ITEMS; i++)
		check(write(source[1], memset(item, i, sizeof(item)), sizeof(item)) > 0, b);
	/* It asks for more than there is, and must not wait for that. */
	return splice(source[0], NULL, b->ends[0][0], NULL, 1 << 20, 0) / SPLICED_BYTES;
}

static void *wait_once(void *opaque)
{
	static long (*const uses[KINDS])(struct batch *) = {
		use_messages, use_messages, use_read, use_read, use_splice, use_aio, use_ring};
	struct batch *b = opaque;

	check(uses[b->kind](b) == ITEMS, b);
	__atomic_add_fetch(&ended, 1, __ATOMIC_SEQ_CST);
	return NULL;
}

static void open_ends(struct batch *b)
{
	const int type = b->kind <= SENDMMSG ? SOCK_DGRAM : SOCK_STREAM;
	struct termios raw = {0};

	for (int i = 0; i < ITEMS; i++)
		check(socketpair(AF_UNIX, type, 0, b->ends[i]) == 0, b);
	/* The smallest buffer holds two or three of our datagrams. */
	setsockopt(b->ends[0][0], SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int));
	if (b->kind == LOW_WATER)
		setsockopt(b->ends[0][0], SOL_SOCKET, SO_RCVLOWAT, &(int){ITEMS}, sizeof(int));
	cfmakeraw(&raw);
	raw.c_cc[VMIN] = ITEMS;
	if (b->kind == TERMINAL)
		check(openpty(&b->ends[0][1], &b->ends[0][0], NULL, &raw, NULL) == 0, b);
}

static void supply(struct batch *b)
{
	const int fd = b->ends[b->kind >= AIO ? b->supplied : 0][1];
	char item = (char)b->supplied;

	if (b->kind == SPLICE) {
		static char bytes[SPLICED_BYTES];

		check(recv(fd, bytes, sizeof(bytes), MSG_WAITALL) == sizeof(bytes), b);
		item = bytes[sizeof(bytes) - 1];
	} else {
		check((b->kind == SENDMMSG ? read(fd, &item, 1) : write(fd, &item, 1)) == 1, b);
	}
	check(item == b->supplied++, b);
}

int main(void)
{
	char line[32] = "part";

	for (struct batch *b = batches; b < batches + KINDS; b++) {
		b->kind = (enum kind)(b - batches);
		open_ends(b);
		pthread_create(&b->thread, NULL, wait_once, b);
	}
	do {
		for (struct batch *b = batches; b < batches + KINDS; b++) {
			if (line[0] == 'p')
				supply(b);
			while (line[0] == 'a' && b->supplied < ITEMS)
				supply(b);
			if (line[0] == 'a')
				pthread_join(b->thread, NULL);
		}
		dprintf(1, "%d %d\n", getpid(), __atomic_load_n(&ended, __ATOMIC_SEQ_CST));
	} while (fgets(line, sizeof(line), stdin) != NULL);
	return 0;
}
