#include "ptrace/x86/transfer_calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "os/syscall.h"
#include "os/x86/resume_transfer.h"
#include "ptrace/proc.h"

#define SYS_SOCKETCALL_I386 102
#define SYS_RECVMSG_I386 372
#define SOCKETCALL_RECVMSG 17

static const struct known_call {
	uint16_t number, number_i386;
	uint8_t socketcall;  /* i386's other way to make it, or 0 */
	uint8_t flags_index; /* among the arguments, or 0 */
	bool receives;
	enum transfer_shape shape;
} calls[] = {
	{SYS_write, 4, 0, 0, false, SHAPE_BUFFER},
	{SYS_sendto, 369, 11, 3, false, SHAPE_BUFFER},
	{SYS_sendto, 369, 9, 3, false, SHAPE_BUFFER},
	{SYS_writev, 146, 0, 0, false, SHAPE_VECTOR},
	{SYS_pwritev2, 379, 0, 5, false, SHAPE_VECTOR},
	{SYS_sendmsg, 370, 16, 2, false, SHAPE_MESSAGE},
	{SYS_sendmmsg, 345, 20, 3, false, SHAPE_MESSAGES},
	{SYS_sendfile, 187, 0, 0, false, SHAPE_FILE},
	{SYS_sendfile, 239, 0, 0, false, SHAPE_FILE},
	{SYS_splice, 313, 0, 0, false, SHAPE_SPLICE},
	{SYS_copy_file_range, 377, 0, 0, false, SHAPE_RANGE},
	{SYS_getrandom, 355, 0, 0, true, SHAPE_RANDOM},
	{SYS_read, 3, 0, 0, true, SHAPE_BUFFER},
	{SYS_recvfrom, 371, 12, 3, true, SHAPE_BUFFER},
	{SYS_recvfrom, 371, 10, 3, true, SHAPE_BUFFER},
	{SYS_readv, 145, 0, 0, true, SHAPE_VECTOR},
	{SYS_recvmsg, SYS_RECVMSG_I386, SOCKETCALL_RECVMSG, 2, true, SHAPE_MESSAGE},
	{SYS_recvmmsg, 337, 19, 3, true, SHAPE_MESSAGES},
	{SYS_recvmmsg, 417, 0, 3, true, SHAPE_MESSAGES},
	{SYS_io_getevents, 247, 0, 0, true, SHAPE_EVENTS},
	{SYS_io_pgetevents, 385, 0, 0, true, SHAPE_EVENTS},
	{SYS_io_pgetevents, 416, 0, 0, true, SHAPE_EVENTS},
	{SYS_io_uring_enter, 426, 0, 0, true, SHAPE_RING},
};

static bool read_words(pid_t tid, size_t word_bytes, uint64_t address, uint64_t *words,
		       size_t count)
{
	for (size_t i = 0; i < count; i++) {
		words[i] = 0;
		if (!process_read(tid, address + i * word_bytes, &words[i], word_bytes))
			return false;
	}
	return true;
}

bool transfer_read_words(const struct tracee *thread, uint64_t address, uint64_t *words,
			 size_t count)
{
	return read_words(thread->tid, tracee_word_bytes(thread), address, words, count);
}

bool transfer_call_find(struct transfer_call *call, const struct tracee *thread)
{
	const struct user_regs_struct *r = &thread->registers;
	const bool is_i386 = tracee_word_bytes(thread) == sizeof(uint32_t);

	call->is_socketcall = is_i386 && r->orig_rax == SYS_SOCKETCALL_I386;
	tracee_get_arguments(thread, call->registers);
	memcpy(call->arguments, call->registers, sizeof(call->arguments));
	for (const struct known_call *known = calls; known < calls + COUNT_OF(calls); known++) {
		if (call->is_socketcall
			    ? r->rbx == 0 || known->socketcall != r->rbx
			    : r->orig_rax != (is_i386 ? known->number_i386 : known->number))
			continue;
		if (call->is_socketcall &&
		    !transfer_read_words(thread, r->rcx, call->arguments, CALL_ARGUMENTS))
			return false;
		call->shape = known->shape;
		call->fd = (int)call->arguments[known->shape == SHAPE_SPLICE ||
								known->shape == SHAPE_RANGE
							? 2
							: 0];
		call->receives = known->receives;
		call->flags =
			known->flags_index != 0 ? (uint32_t)call->arguments[known->flags_index] : 0;
		return true;
	}
	return false;
}

struct control_buffer transfer_note_control_buffer(pid_t tid)
{
	uint64_t call[4], message[MESSAGE_WORDS]; /* the number, then the arguments */
	char path[32], text[256] = "", *next = text;

	(void)snprintf(path, sizeof(path), "/proc/%d/syscall", tid);
	(void)sys_read_text(path, text, sizeof(text));
	for (size_t i = 0; i < COUNT_OF(call); i++)
		call[i] = strtoull(next, &next, 0);

	/* Of these numbers, those of the other kind of process name no call that waits. */
	const size_t word_bytes = call[0] == SYS_recvmsg ? sizeof(uint64_t) : sizeof(uint32_t);
	const bool receives = call[0] == SYS_recvmsg || call[0] == SYS_RECVMSG_I386 ||
			      (call[0] == SYS_SOCKETCALL_I386 && call[1] == SOCKETCALL_RECVMSG &&
			       read_words(tid, word_bytes, call[2], &call[1], 3));

	if (!receives || !read_words(tid, word_bytes, call[2], message, MESSAGE_WORDS))
		return (struct control_buffer){0};
	return (struct control_buffer){message[MESSAGE_CONTROL], message[MESSAGE_CONTROL_BYTES]};
}
