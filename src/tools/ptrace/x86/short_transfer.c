#include "ptrace/x86/short_transfer.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "arch/cpu.h"
#include "os/syscall.h"
#include "os/x86/resume_transfer.h"
#include "ptrace/x86/restart.h"

#define SYS_POLL_I386 168
#define SYS_SOCKETCALL_I386 102
#define ARGUMENTS 6
#define TRAP_FLAG 0x100U

/* The scratch words of the frame: socketcall's arguments, a msghdr and the iovecs. */
#define SCRATCH_ARGUMENTS TRANSFER_SCRATCH
#define SCRATCH_MESSAGE (SCRATCH_ARGUMENTS + ARGUMENTS)
#define SCRATCH_VECTOR (SCRATCH_MESSAGE + MESSAGE_WORDS)
#define MOST_PARTS ((TRANSFER_PC - SCRATCH_VECTOR) / 2)

/* The words of struct msghdr. */
enum {
	MESSAGE_VECTOR = 2,
	MESSAGE_PARTS,
	MESSAGE_CONTROL,
	MESSAGE_CONTROL_BYTES,
	MESSAGE_WORDS = 7
};

enum transfer_shape {
	ONE_BUFFER,
	VECTOR,
	MESSAGE
};

static const struct transfer_call {
	uint16_t number, number_i386;
	uint8_t socketcall; /* i386's other way to make it, or 0 */
	enum transfer_shape shape;
	uint8_t flags_index; /* among the arguments, or 0 */
	bool receives;
} calls[] = {
	{SYS_write, 4, 0, ONE_BUFFER, 0, false},      {SYS_writev, 146, 0, VECTOR, 0, false},
	{SYS_sendto, 369, 11, ONE_BUFFER, 3, false},  {SYS_sendto, 369, 9, ONE_BUFFER, 3, false},
	{SYS_sendmsg, 370, 16, MESSAGE, 2, false},    {SYS_recvfrom, 371, 12, ONE_BUFFER, 3, true},
	{SYS_recvfrom, 371, 10, ONE_BUFFER, 3, true}, {SYS_recvmsg, 372, 17, MESSAGE, 2, true},
};

struct transfer {
	const struct stopped_process *process;
	const struct transfer_call *call;
	size_t word_bytes;
	uint64_t arguments[ARGUMENTS];
	uint64_t frame_at;
	uint64_t frame[TRANSFER_PC + 1];
};

static bool read_words(const struct transfer *transfer, uint64_t address, uint64_t *words,
		       size_t count)
{
	for (size_t i = 0; i < count; i++) {
		words[i] = 0;
		if (!stopped_process_read(transfer->process, address + i * transfer->word_bytes,
					  &words[i], transfer->word_bytes))
			return false;
	}
	return true;
}

static uint64_t address_of(const struct transfer *transfer, size_t word)
{
	return transfer->frame_at + word * transfer->word_bytes;
}

static bool find_call(struct transfer *transfer, const struct user_regs_struct *r)
{
	const bool is_i386 = transfer->word_bytes == sizeof(uint32_t);
	const bool is_socketcall = is_i386 && r->orig_rax == SYS_SOCKETCALL_I386;
	const uint64_t wide[] = {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9};
	const uint64_t narrow[] = {r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp};

	for (size_t i = 0; i < COUNT_OF(calls) && transfer->call == NULL; i++)
		if (is_socketcall
			    ? r->rbx != 0 && calls[i].socketcall == r->rbx
			    : r->orig_rax == (is_i386 ? calls[i].number_i386 : calls[i].number))
			transfer->call = &calls[i];
	if (transfer->call == NULL)
		return false;
	memcpy(transfer->arguments, is_i386 ? narrow : wide, sizeof(wide));
	memcpy(&transfer->frame[TRANSFER_SAVED], transfer->arguments, 3 * sizeof(uint64_t));
	if (is_socketcall && !read_words(transfer, r->rcx, transfer->arguments, ARGUMENTS))
		return false;

	const uint64_t flags = transfer->call->flags_index != 0
				       ? transfer->arguments[transfer->call->flags_index]
				       : 0;

	return (flags & ~(uint64_t)(MSG_NOSIGNAL | MSG_MORE)) ==
	       (transfer->call->receives ? MSG_WAITALL : 0);
}

/* Copies what is left of an array of iovecs into the frame. False if nothing is, or too much. */
static bool skip_in_vector(struct transfer *transfer, uint64_t *vector, uint64_t *parts,
			   uint64_t done)
{
	uint64_t *kept = &transfer->frame[SCRATCH_VECTOR];
	size_t count = 0;

	for (uint64_t i = 0; i < MIN_OF(*parts, IOV_MAX); i++) {
		uint64_t part[2];

		if (count == MOST_PARTS ||
		    !read_words(transfer, *vector + 2 * i * transfer->word_bytes, part, 2))
			return false;
		const uint64_t skipped = MIN_OF(done, part[1]);

		done -= skipped;
		kept[2 * count] = part[0] + skipped;
		kept[2 * count + 1] = part[1] - skipped;
		count += skipped < part[1];
	}
	*vector = address_of(transfer, SCRATCH_VECTOR);
	*parts = count;
	return count > 0;
}

/* Makes the arguments those for the rest. False if there is none. */
static bool skip_done(struct transfer *transfer, uint64_t done)
{
	uint64_t *arguments = transfer->arguments;
	uint64_t *message = &transfer->frame[SCRATCH_MESSAGE];

	if (transfer->call->shape == ONE_BUFFER) {
		const bool has_rest = done < arguments[2];

		arguments[1] += done;
		arguments[2] -= done;
		return has_rest;
	}
	if (transfer->call->shape == VECTOR)
		return skip_in_vector(transfer, &arguments[1], &arguments[2], done);
	/* Descriptors go with the first bytes. Those that came with later ones would be lost. */
	if (!read_words(transfer, arguments[1], message, MESSAGE_WORDS) ||
	    (transfer->call->receives && message[MESSAGE_CONTROL] != 0))
		return false;
	message[MESSAGE_CONTROL] = message[MESSAGE_CONTROL_BYTES] = 0;
	arguments[1] = address_of(transfer, SCRATCH_MESSAGE);
	return skip_in_vector(transfer, &message[MESSAGE_VECTOR], &message[MESSAGE_PARTS], done);
}

/* False unless `fd` is a pipe, a terminal or a stream socket that blocks. */
static bool plan_wait(struct transfer *transfer, int fd, int *timeout_ms)
{
	const bool receives = transfer->call->receives;
	struct timeval timeout = {0};
	struct stat status;
	int type = 0;

	*timeout_ms = -1;
	if (fstat(fd, &status) != 0 || (fcntl(fd, F_GETFL) & O_NONBLOCK))
		return false;
	if (!S_ISSOCK(status.st_mode))
		return S_ISFIFO(status.st_mode) || isatty(fd);
	(void)getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof(type)});
	(void)getsockopt(fd, SOL_SOCKET, receives ? SO_RCVTIMEO : SO_SNDTIMEO, &timeout,
			 &(socklen_t){sizeof(timeout)});
	if (timeout.tv_sec != 0 || timeout.tv_usec != 0)
		*timeout_ms = (int)MIN_OF(timeout.tv_sec * 1000 + (timeout.tv_usec + 999) / 1000,
					  INT_MAX);
	/* The first call would have left an error for the next one, and raised no SIGPIPE. */
	transfer->frame[TRANSFER_LAST_EVENTS] = receives ? POLLERR : POLLERR | POLLHUP;
	return type == SOCK_STREAM;
}

static bool plan_wait_on_descriptor(struct transfer *transfer, int *timeout_ms)
{
	const long pidfd = SYS(pidfd_open, transfer->process->pid, 0);
	const long fd = SYS(pidfd_getfd, pidfd, transfer->arguments[0], 0);
	const bool blocks = !sys_failed(fd) && plan_wait(transfer, (int)fd, timeout_ms);

	SYS(close, fd);
	SYS(close, pidfd);
	return blocks;
}

/* For a thread that is in resume_transfer already, and keeps its frame. */
static bool take_over_frame(struct transfer *transfer)
{
	uint64_t old[TRANSFER_PC + 1];

	if (!read_words(transfer, transfer->frame_at, old, COUNT_OF(old)))
		return false;
	transfer->frame[TRANSFER_DONE] += old[TRANSFER_DONE];
	memcpy(&transfer->frame[TRANSFER_SAVED], &old[TRANSFER_SAVED], 3 * sizeof(*old));
	transfer->frame[TRANSFER_FLAGS] = old[TRANSFER_FLAGS];
	transfer->frame[TRANSFER_PC] = old[TRANSFER_PC];
	return true;
}

/* Unlike /proc/PID/mem, this does not write into a stack's guard. */
static bool write_frame(const struct transfer *transfer, pid_t tid)
{
	const struct pollfd awaited = {(int)transfer->arguments[0],
				       transfer->call->receives ? POLLIN : POLLOUT, 0};
	const size_t size = COUNT_OF(transfer->frame) * transfer->word_bytes;
	uint8_t bytes[sizeof(transfer->frame)];

	for (size_t i = 0; i < COUNT_OF(transfer->frame); i++)
		memcpy(&bytes[i * transfer->word_bytes], &transfer->frame[i], transfer->word_bytes);
	memcpy(&bytes[TRANSFER_POLLFD * transfer->word_bytes], &awaited, sizeof(awaited));
	return process_vm_writev(tid, &(struct iovec){bytes, size}, 1,
				 &(struct iovec){(void *)transfer->frame_at, size}, 1,
				 0) == (ssize_t)size;
}

/* As if the stop had interrupted the poll: the kernel restarts it, unless a handler runs first. */
static void start_in_poll(const struct transfer *transfer, struct user_regs_struct *r,
			  int timeout_ms)
{
	const bool is_i386 = transfer->word_bytes == sizeof(uint32_t);

	r->rsp = transfer->frame_at;
	r->rip = transfer->process->resume_transfer + SYSTEM_CALL_BYTES;
	r->rax = (uint64_t)-ERESTARTNOHAND;
	r->orig_rax = is_i386 ? SYS_POLL_I386 : SYS_poll;
	*(is_i386 ? &r->rbx : &r->rdi) = address_of(transfer, TRANSFER_POLLFD);
	*(is_i386 ? &r->rcx : &r->rsi) = 1;
	r->rdx = (uint32_t)timeout_ms;
}

void short_transfer_resume(const struct stopped_process *process, struct tracee *thread)
{
	struct user_regs_struct *r = &thread->registers;
	const bool is_again = r->rip - process->resume_transfer < RESUME_TRANSFER_BYTES;
	const size_t word_bytes = tracee_word_bytes(thread);
	struct transfer transfer = {
		.process = process,
		.word_bytes = word_bytes,
		.frame_at = r->rsp - (is_again ? 0 : TRANSFER_WORDS * word_bytes),
		.frame = {[TRANSFER_DONE] = r->rax,
			  [TRANSFER_NUMBER] = r->orig_rax,
			  [TRANSFER_FLAGS] = r->eflags & ~TRAP_FLAG,
			  [TRANSFER_PC] = r->rip},
	};
	int timeout_ms;

	if (thread->was_signalled || r->rax == 0 || r->rax > INT_MAX || !find_call(&transfer, r) ||
	    !skip_done(&transfer, r->rax) || !plan_wait_on_descriptor(&transfer, &timeout_ms) ||
	    (is_again && !take_over_frame(&transfer)))
		return;

	const uint64_t for_socketcall[] = {r->rbx, address_of(&transfer, SCRATCH_ARGUMENTS),
					   r->rdx};
	const bool is_socketcall =
		word_bytes == sizeof(uint32_t) && r->orig_rax == SYS_SOCKETCALL_I386;

	memcpy(&transfer.frame[SCRATCH_ARGUMENTS], transfer.arguments, sizeof(transfer.arguments));
	memcpy(&transfer.frame[TRANSFER_ARGUMENTS],
	       is_socketcall ? for_socketcall : transfer.arguments, sizeof(for_socketcall));
	if (!write_frame(&transfer, thread->tid))
		return;
	start_in_poll(&transfer, r, timeout_ms);
	(void)tracee_write_registers(thread);
}
