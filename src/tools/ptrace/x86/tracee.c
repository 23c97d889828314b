#include "ptrace/x86/tracee.h"

#include <asm/ldt.h>
#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "ptrace/x86/restart.h"
#include "util/xalloc.h"

#define CODE_SEGMENT_I386 0x23
#define SYS_CLOSE_I386 6
/* With AMX, the state takes 11 KiB. */
#define MAX_VECTOR_STATE_BYTES ((size_t)32 << 10)

bool tracee_read_registers(struct tracee *tracee)
{
	return ptrace(PTRACE_GETREGS, tracee->tid, NULL, &tracee->registers) == 0;
}

bool tracee_write_registers(const struct tracee *tracee)
{
	return ptrace(PTRACE_SETREGS, tracee->tid, NULL, &tracee->registers) == 0;
}

size_t tracee_word_bytes(const struct tracee *tracee)
{
	return tracee->registers.cs == CODE_SEGMENT_I386 ? sizeof(uint32_t) : sizeof(uint64_t);
}

uint64_t tracee_pc(const struct tracee *tracee)
{
	return tracee->registers.rip;
}

uint64_t tracee_sp(const struct tracee *tracee)
{
	return tracee->registers.rsp;
}

uint64_t tracee_frame_pointer(const struct tracee *tracee)
{
	return tracee->registers.rbp;
}

void tracee_set_pc(struct tracee *tracee, uint64_t pc)
{
	tracee->registers.rip = pc;
}

static size_t argument_offset(const struct tracee *tracee, size_t index)
{
#define AT(name) offsetof(struct user_regs_struct, name)
	static const size_t offsets[][CALL_ARGUMENTS] = {
		{AT(rdi), AT(rsi), AT(rdx), AT(r10), AT(r8), AT(r9)},
		{AT(rbx), AT(rcx), AT(rdx), AT(rsi), AT(rdi), AT(rbp)}};
#undef AT

	return offsets[tracee_word_bytes(tracee) == sizeof(uint32_t)][index];
}

void tracee_get_arguments(const struct tracee *tracee, uint64_t arguments[CALL_ARGUMENTS])
{
	for (size_t i = 0; i < CALL_ARGUMENTS; i++)
		memcpy(&arguments[i], (const char *)&tracee->registers + argument_offset(tracee, i),
		       sizeof(*arguments));
}

void tracee_set_arguments(struct tracee *tracee, const uint64_t arguments[CALL_ARGUMENTS])
{
	for (size_t i = 0; i < CALL_ARGUMENTS; i++)
		memcpy((char *)&tracee->registers + argument_offset(tracee, i), &arguments[i],
		       sizeof(*arguments));
}

uint64_t tracee_thread_pointer(const struct tracee *tracee)
{
	struct user_desc segment = {0};

	if (tracee_word_bytes(tracee) == sizeof(uint64_t))
		return tracee->registers.fs_base;
	(void)ptrace(PTRACE_GET_THREAD_AREA, tracee->tid, tracee->registers.gs >> 3, &segment);
	return segment.base_addr;
}

static uint64_t word_at(const struct tracee *tracee, uint64_t address)
{
	return (uint64_t)ptrace(PTRACE_PEEKDATA, tracee->tid, address, NULL);
}

/* Go keeps the goroutine, which begins with those two, both in r14 and below the thread pointer. */
bool tracee_goroutine_stack(const struct tracee *tracee, uint64_t bounds[2])
{
	const struct user_regs_struct *r = &tracee->registers;

	if (r->r14 == 0 || word_at(tracee, r->fs_base - sizeof(uint64_t)) != r->r14)
		return false;
	bounds[0] = word_at(tracee, r->r14);
	bounds[1] = word_at(tracee, r->r14 + sizeof(uint64_t));
	return bounds[0] <= r->rsp && r->rsp < bounds[1];
}

bool tracee_is_waiting(const struct tracee *tracee)
{
	return restart_error(&tracee->registers) != 0;
}

void tracee_hide_interruption(struct tracee *tracee)
{
	const int number = (int)tracee->registers.orig_rax;
	const bool is_i386 = tracee_word_bytes(tracee) == sizeof(uint32_t);
	const int64_t result =
		is_i386 ? (int32_t)tracee->registers.rax : (int64_t)tracee->registers.rax;

	/* close has released the descriptor even if it fails. */
	if (number < 0 || result != -EINTR || number == (is_i386 ? SYS_CLOSE_I386 : SYS_close))
		return;
	tracee->registers.rax = (uint64_t)-ERESTARTNOHAND;
	(void)tracee_write_registers(tracee);
}

void *tracee_read_vector_state(const struct tracee *tracee, size_t *size)
{
	struct iovec state = {memory_new(1, MAX_VECTOR_STATE_BYTES), MAX_VECTOR_STATE_BYTES};

	if (ptrace(PTRACE_GETREGSET, tracee->tid, NT_X86_XSTATE, &state) != 0) {
		free(state.iov_base);
		return NULL;
	}
	*size = state.iov_len;
	return state.iov_base;
}

bool tracee_write_vector_state(const struct tracee *tracee, void *state, size_t size)
{
	return ptrace(PTRACE_SETREGSET, tracee->tid, NT_X86_XSTATE, &(struct iovec){state, size}) ==
	       0;
}
