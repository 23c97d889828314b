#include "ptrace/x86/short_transfer.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "os/x86/resume_transfer.h"
#include "ptrace/descriptor.h"
#include "ptrace/proc.h"
#include "ptrace/x86/restart.h"
#include "ptrace/x86/resume_code.h"
#include "ptrace/x86/transfer_calls.h"

#define TRAP_FLAG 0x100U
/* The kernel transfers no more than this in one call. */
#define LARGEST_TRANSFER 0x7ffff000U
/* With another flag, the call does not wait, or two calls do not equal one. */
#define HARMLESS_FLAGS (MSG_NOSIGNAL | MSG_MORE | MSG_DONTROUTE | MSG_WAITALL | MSG_CMSG_CLOEXEC)

struct transfer {
	const struct tracee *thread;
	struct transfer_call call;
	struct descriptor descriptor;
	size_t word_bytes;
	uint64_t done;      /* by the call that was cut short */
	uint64_t most_more; /* bytes */
	uint64_t frame_at;
	uint64_t frame[TRANSFER_SOCKETCALL + CALL_ARGUMENTS];
	bool is_again; /* the thread is in resume_transfer already, and `frame` starts as its own */
};

static uint64_t address_of(const struct transfer *transfer, size_t word)
{
	return transfer->frame_at + word * transfer->word_bytes;
}

/* ---- Whether the call would have gone on waiting ---- */

/* A call that stopped at that limit must not be made again: the second would raise SIGXFSZ. */
static bool limits_file_size(pid_t pid)
{
	struct rlimit limit;

	return prlimit(pid, RLIMIT_FSIZE, NULL, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

static bool would_wait(struct transfer *transfer, pid_t pid)
{
	const struct transfer_call *call = &transfer->call;

	transfer->most_more = LARGEST_TRANSFER - transfer->done;
	/* A ring that holds some completions hides the interruption, even if nothing was submitted.
	 */
	if (call->shape == SHAPE_RING)
		return true;
	if (transfer->done == 0 || (call->flags & ~(uint64_t)HARMLESS_FLAGS))
		return false;
	if (call->shape == SHAPE_EVENTS || call->shape == SHAPE_RANDOM)
		return true;
	transfer->descriptor =
		descriptor_examine(pid, transfer->thread->tid, call->fd, call->receives);

	const enum descriptor_kind kind = transfer->descriptor.kind;
	const size_t least = transfer->descriptor.least_bytes;
	const uint64_t so_far = transfer->frame[TRANSFER_DONE];

	if (call->shape == SHAPE_MESSAGES)
		return kind == DESCRIPTOR_DATAGRAMS;
	if (kind == DESCRIPTOR_FILE)
		return (call->shape == SHAPE_FILE || call->shape == SHAPE_SPLICE ||
			call->shape == SHAPE_RANGE) &&
		       !limits_file_size(pid);
	if (kind == DESCRIPTOR_NEVER_WAITS || kind == DESCRIPTOR_DATAGRAMS)
		return false;
	if (call->shape == SHAPE_SPLICE) {
		/* Into a pipe it never waits again, and from an empty one neither. */
		transfer->descriptor.can_poll &= descriptor_has_input(pid, (int)call->arguments[0]);
		return kind != DESCRIPTOR_PIPE;
	}
	if (!call->receives || (call->flags & MSG_WAITALL))
		return true;
	/* For more than that, a second call would wait until it has the least amount by itself. */
	transfer->most_more = MIN_OF(least - so_far, transfer->most_more);
	return so_far < least;
}

/* ---- The arguments for the rest. Each function returns false if there is none. ---- */

static bool skip_items(const struct transfer *transfer, uint64_t *items, uint64_t *count,
		       size_t item_bytes)
{
	if (transfer->done >= *count)
		return false;
	*items += transfer->done * item_bytes;
	*count = MIN_OF(*count - transfer->done, transfer->most_more);
	return true;
}

/* `vector` is the address and number of the iovecs, which `word` of the frame will hold. */
static bool skip_in_vector(struct transfer *transfer, uint64_t vector[2], size_t word)
{
	uint64_t *frame = transfer->frame;
	uint64_t done = transfer->done;

	for (uint64_t i = 0; i < MIN_OF(vector[1], IOV_MAX); i++) {
		const uint64_t at = vector[0] + 2 * i * transfer->word_bytes;
		uint64_t part[2];

		if (!transfer_read_words(transfer->thread, at, part, 2))
			return false;
		if (done >= part[1]) {
			done -= part[1];
			continue;
		}
		frame[TRANSFER_PART] = part[0] + done;
		frame[TRANSFER_PART + 1] = MIN_OF(part[1] - done, transfer->most_more);
		if (i + 1 < vector[1] && frame[TRANSFER_PART + 1] < transfer->most_more) {
			frame[TRANSFER_LATER] = at + 2 * transfer->word_bytes;
			frame[TRANSFER_LATER + 1] = vector[1] - i - 1;
			frame[TRANSFER_LATER_AT] = address_of(transfer, word);
		}
		vector[0] = address_of(transfer, TRANSFER_PART);
		vector[1] = 1;
		return true;
	}
	return false;
}

static bool has_descriptors(const struct transfer *transfer, const uint64_t *message)
{
	const size_t word = transfer->word_bytes;
	const uint64_t end = message[MESSAGE_CONTROL] + message[MESSAGE_CONTROL_BYTES];
	uint64_t head[3]; /* cmsghdr: a word of length, then two ints */

	for (uint64_t at = message[MESSAGE_CONTROL]; at < end; at += ROUND_UP(head[0], word)) {
		if (!transfer_read_words(transfer->thread, at, head, 1 + 8 / word) ||
		    head[0] < word || head[0] > end - at)
			return true;
		if ((uint32_t)head[1] == SOL_SOCKET &&
		    (word == sizeof(uint32_t) ? head[2] : head[1] >> 32) == SCM_RIGHTS)
			return true;
	}
	return (message[MESSAGE_FLAGS] & MSG_CTRUNC) != 0;
}

/* A receive ends by itself with the bytes that descriptors came with. */
static bool prepare_control_buffer(struct transfer *transfer, uint64_t *message)
{
	const struct control_buffer noted = transfer->thread->control_buffer;
	uint64_t *frame = transfer->frame;

	if (message[MESSAGE_CONTROL] == 0)
		return true;
	if (has_descriptors(transfer, message))
		return false;
	if (!transfer->is_again) {
		if (noted.address != message[MESSAGE_CONTROL])
			return false;
		frame[TRANSFER_CONTROL_ROOM] = noted.size;
		frame[TRANSFER_OWN_MESSAGE] = transfer->call.arguments[1];
	}
	message[MESSAGE_CONTROL_BYTES] = frame[TRANSFER_CONTROL_ROOM];
	return true;
}

static bool skip_in_message(struct transfer *transfer)
{
	uint64_t *message = &transfer->frame[TRANSFER_MESSAGE];

	if (!transfer_read_words(transfer->thread, transfer->call.arguments[1], message,
				 MESSAGE_WORDS))
		return false;
	/* What was sent as control data went with the first bytes. */
	if (!transfer->call.receives)
		message[MESSAGE_CONTROL] = message[MESSAGE_CONTROL_BYTES] = 0;
	else if (!prepare_control_buffer(transfer, message))
		return false;
	transfer->call.arguments[1] = address_of(transfer, TRANSFER_MESSAGE);
	return skip_in_vector(transfer, &message[MESSAGE_VECTOR],
			      TRANSFER_MESSAGE + MESSAGE_VECTOR);
}

static bool skip_done(struct transfer *transfer)
{
	uint64_t *arguments = transfer->call.arguments;

	switch (transfer->call.shape) {
	case SHAPE_BUFFER:
		return skip_items(transfer, &arguments[1], &arguments[2], 1);
	case SHAPE_VECTOR:
		return skip_in_vector(transfer, &arguments[1], TRANSFER_ARGUMENTS + 1);
	case SHAPE_MESSAGE:
		return skip_in_message(transfer);
	case SHAPE_MESSAGES:
		return skip_items(transfer, &arguments[1], &arguments[2],
				  (MESSAGE_WORDS + 1) * transfer->word_bytes);
	case SHAPE_FILE:
		return skip_items(transfer, &arguments[2], &arguments[3], 0);
	case SHAPE_SPLICE:
		arguments[5] |= SPLICE_F_NONBLOCK; /* which only the pipe heeds */
		__attribute__((fallthrough));
	case SHAPE_RANGE:
		return skip_items(transfer, &arguments[3], &arguments[4], 0);
	case SHAPE_RANDOM:
		return skip_items(transfer, &arguments[0], &arguments[1], 1);
	case SHAPE_EVENTS:
		arguments[2] -= transfer->done;
		return skip_items(transfer, &arguments[3], &arguments[1], sizeof(struct io_event));
	case SHAPE_RING:
		/* It waits only once all is submitted, and then returns that number in any case. */
		if (transfer->done != (uint32_t)arguments[1])
			return false;
		arguments[1] = 0;
		return (uint32_t)arguments[2] != 0 && (arguments[3] & IORING_ENTER_GETEVENTS);
	}
	return false;
}

/* ---- The frame ---- */

/* Its stack has no guard. The reserve that the runtime keeps there usually suffices. */
static bool overflows_goroutine(const struct transfer *transfer)
{
	uint64_t stack[2];

	return tracee_goroutine_stack(transfer->thread, stack) &&
	       transfer->frame_at - transfer->word_bytes < stack[0];
}

static bool start_frame(struct transfer *transfer)
{
	const struct user_regs_struct *r = &transfer->thread->registers;
	uint64_t *frame = transfer->frame;

	transfer->is_again = resume_code_has_called(transfer->thread);
	if (transfer->is_again) {
		transfer->frame_at = r->rsp;
		return transfer_read_words(transfer->thread, r->rsp, frame, TRANSFER_PC + 1);
	}
	transfer->frame_at = r->rsp - TRANSFER_WORDS * transfer->word_bytes;
	memcpy(&frame[TRANSFER_SAVED], transfer->call.registers, CALL_ARGUMENTS * sizeof(*frame));
	frame[TRANSFER_NUMBER] = r->orig_rax;
	frame[TRANSFER_FLAGS] = r->eflags & ~TRAP_FLAG;
	frame[TRANSFER_OWN_MESSAGE] = address_of(transfer, TRANSFER_MESSAGE);
	frame[TRANSFER_PC] = r->rip;
	return !overflows_goroutine(transfer);
}

static void finish_frame(struct transfer *transfer)
{
	const struct transfer_call *call = &transfer->call;
	const bool is_pipe = transfer->descriptor.kind == DESCRIPTOR_PIPE;
	uint64_t *frame = transfer->frame;

	memcpy(&frame[TRANSFER_SOCKETCALL], call->arguments, sizeof(call->arguments));
	memcpy(&frame[TRANSFER_ARGUMENTS], call->is_socketcall ? call->registers : call->arguments,
	       CALL_ARGUMENTS * sizeof(*frame));
	if (call->is_socketcall)
		frame[TRANSFER_ARGUMENTS + 1] = address_of(transfer, TRANSFER_SOCKETCALL);
	frame[TRANSFER_TIMEOUT] = (uint32_t)transfer->descriptor.timeout_ms;
	/* On a socket the first call would have left an error for the next, and raised no SIGPIPE.
	 */
	frame[TRANSFER_LAST_EVENTS] = is_pipe ? 0 : call->receives ? POLLERR : POLLERR | POLLHUP;
}

/* Unlike /proc/PID/mem, this does not write into a stack's guard. */
static bool write_frame(const struct transfer *transfer)
{
	const struct transfer_call *call = &transfer->call;
	const struct pollfd awaited = {transfer->descriptor.can_poll ? call->fd : -1,
				       call->receives ? POLLIN : POLLOUT, 0};
	const size_t words = call->is_socketcall ? COUNT_OF(transfer->frame) : TRANSFER_PC + 1;
	const size_t size = words * transfer->word_bytes;
	uint8_t bytes[sizeof(transfer->frame)];

	for (size_t i = 0; i < words; i++)
		memcpy(&bytes[i * transfer->word_bytes], &transfer->frame[i], transfer->word_bytes);
	memcpy(&bytes[TRANSFER_POLLFD * transfer->word_bytes], &awaited, sizeof(awaited));
	return process_vm_writev(transfer->thread->tid, &(struct iovec){bytes, size}, 1,
				 &(struct iovec){(void *)transfer->frame_at, size}, 1,
				 0) == (ssize_t)size;
}

/* As if the stop had interrupted our call: the kernel restarts it, unless a handler runs first. */
static void enter(const struct transfer *transfer, struct tracee *thread, uint64_t code)
{
	struct user_regs_struct *r = &thread->registers;
	const bool is_i386 = transfer->word_bytes == sizeof(uint32_t);
	const bool polls = transfer->descriptor.can_poll;
	const uint64_t for_poll[CALL_ARGUMENTS] = {address_of(transfer, TRANSFER_POLLFD), 1,
						   transfer->frame[TRANSFER_TIMEOUT]};
	const uint64_t *arguments = polls ? for_poll : &transfer->frame[TRANSFER_ARGUMENTS];

	r->rsp = transfer->frame_at;
	r->rip = code + (polls ? 0 : RESUME_TRANSFER_CALL) + SYSTEM_CALL_BYTES;
	r->rax = (uint64_t)-ERESTARTNOHAND;
	if (polls)
		r->orig_rax = is_i386 ? SYS_POLL_I386 : SYS_POLL_X86_64;
	tracee_set_arguments(thread, arguments);
}

/* False unless the stop has cut a call short. Changes nothing in the process. */
static bool plan(struct transfer *transfer, const struct stopped_process *process,
		 const struct tracee *thread)
{
	*transfer = (struct transfer){
		.thread = thread,
		.word_bytes = tracee_word_bytes(thread),
		.done = thread->registers.rax,
	};
	if (thread->was_signalled || transfer->done >= LARGEST_TRANSFER ||
	    !transfer_call_find(&transfer->call, thread) || !start_frame(transfer))
		return false;
	transfer->frame[TRANSFER_DONE] += transfer->done;
	return would_wait(transfer, process->pid) && skip_done(transfer);
}

bool short_transfer_is_pending(const struct stopped_process *process, const struct tracee *thread)
{
	struct transfer transfer;

	return plan(&transfer, process, thread);
}

void short_transfer_resume(const struct stopped_process *process, struct tracee *thread)
{
	struct transfer transfer;

	if (!plan(&transfer, process, thread))
		return;
	if (transfer.call.shape == SHAPE_MESSAGES && transfer.call.receives &&
	    !descriptor_clear_interruption(process->pid, transfer.call.fd))
		return;
	const uint64_t code = resume_code_provide(process, thread);

	/* Where our library is not, nobody has checked that a seccomp filter allows poll. */
	if (code != process->resume_transfer && proc_status_number(thread->tid, "Seccomp") > 0)
		transfer.descriptor.can_poll = false;
	finish_frame(&transfer);
	if (code == 0 || !write_frame(&transfer))
		return;
	enter(&transfer, thread, code);
	(void)tracee_write_registers(thread);
}
