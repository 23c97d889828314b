#include "inject/x86/abi.h"

#include <elf.h>
#include <linux/audit.h>
#include <string.h>
#include <sys/syscall.h>

#include "ptrace/proc.h"

#define USER_CS 0x33
#define USER_CS_I386 0x23
#define USER_DS 0x2b
#define SYS_SET_THREAD_AREA_I386 243
#define SYS_SET_TID_ADDRESS_I386 258
/* From a sigcontext to its floating-point state, past the siginfo. */
#define FP_STATE_REACH 1024
#define THREADS_COMPARED 8
/* Without libc, Go leaves this word unused: see the library's thread_table.c. */
#define GO_SPARE_WORD 8

static bool read_context_64(const uint8_t *bytes, size_t size, uint64_t address,
			    struct signal_context *context)
{
	enum {
		BP = 10,
		SP = 15,
		PC = 16,
		SEGMENTS = 18,
		FP_STATE = 23,
		WORDS
	};
	uint64_t words[WORDS];

	if (size < sizeof(words) || bytes[SEGMENTS * sizeof(*words)] != USER_CS)
		return false;
	memcpy(words, bytes, sizeof(words));
	*context = (struct signal_context){PC * sizeof(*words), words[PC], words[SP], words[BP]};
	return (uint16_t)words[SEGMENTS] == USER_CS && words[FP_STATE] % 64 == 0 &&
	       words[FP_STATE] - address < FP_STATE_REACH;
}

static bool read_context_32(const uint8_t *bytes, size_t size, struct signal_context *context)
{
	enum {
		BP = 6,
		SP = 7,
		PC = 14,
		CS = 15,
		SP_AT_SIGNAL = 17,
		SS = 18,
		WORDS
	};
	uint32_t words[WORDS];

	if (size < sizeof(words) || bytes[CS * sizeof(*words)] != USER_CS_I386)
		return false;
	memcpy(words, bytes, sizeof(words));
	*context = (struct signal_context){PC * sizeof(*words), words[PC], words[SP], words[BP]};
	return (uint16_t)words[CS] == USER_CS_I386 && (uint16_t)words[SS] == USER_DS &&
	       words[SP] == words[SP_AT_SIGNAL];
}

bool abi_read_signal_context(const uint8_t *bytes, size_t size, uint64_t address, size_t word_bytes,
			     struct signal_context *context)
{
	return word_bytes == sizeof(uint64_t) ? read_context_64(bytes, size, address, context)
					      : read_context_32(bytes, size, context);
}

static uint64_t read_at_pointer(const struct stopped_process *process, const struct tracee *thread,
				int32_t offset, size_t size)
{
	uint64_t value = 0;

	return stopped_process_read(process, tracee_thread_pointer(thread) + (uint64_t)offset,
				    &value, size)
		       ? value
		       : UINT64_MAX;
}

/* With `may_be_zero`, it also fits threads that have nothing there yet. */
static bool holds_ids(const struct stopped_process *process, int32_t offset, bool may_be_zero)
{
	for (size_t i = 0; i < MIN_OF(process->thread_count, THREADS_COMPARED); i++) {
		const struct tracee *thread = &process->threads[i];
		const uint64_t id = read_at_pointer(process, thread, offset, sizeof(uint32_t));

		if (tracee_pc(thread) != 0 &&
		    !(id == 0 ? may_be_zero
			      : id == (uint64_t)proc_status_number(thread->tid, "NSpid")))
			return false;
	}
	return true;
}

bool abi_find_thread_id(const struct stopped_process *process, bool is_go, bool may_lack_id,
			int32_t *offset)
{
	/* musl 1.2, glibc and musl 1.1; on x86-64, and on i386. */
	static const int32_t known[][3] = {{48, 720, 56}, {24, 104, 28}};
	const bool is_i386 = process->word_bytes == sizeof(uint32_t);
	const struct tracee *first = &process->threads[0];

	for (size_t i = 0; i < process->thread_count; i++)
		if (tracee_pc(&process->threads[i]) != 0 &&
		    tracee_thread_pointer(&process->threads[i]) == 0)
			return false;
	/* The ABI has a control block start with its own address. */
	if (read_at_pointer(process, first, 0, process->word_bytes) !=
	    tracee_thread_pointer(first)) {
		*offset = GO_SPARE_WORD;
		return is_go && !is_i386 && holds_ids(process, 0, true) &&
		       holds_ids(process, GO_SPARE_WORD, true);
	}
	for (size_t i = 0; i < COUNT_OF(known[0]); i++) {
		*offset = known[is_i386][i];
		if (holds_ids(process, *offset, false))
			return true;
	}
	/* Before 2.25, glibc stores the id only if libpthread is loaded, and has one thread if not.
	 */
	*offset = known[is_i386][1];
	return may_lack_id && process->thread_count == 1 && holds_ids(process, *offset, true);
}

static bool has_made_call(const struct tracee *thread, unsigned number, unsigned on_i386)
{
	return thread->registers.orig_rax ==
		       (tracee_word_bytes(thread) == sizeof(uint32_t) ? on_i386 : number) &&
	       (int32_t)thread->registers.rax >= 0;
}

bool abi_has_set_thread_pointer(const struct tracee *thread)
{
	return has_made_call(thread, SYS_arch_prctl, SYS_SET_THREAD_AREA_I386) &&
	       tracee_thread_pointer(thread) != 0;
}

bool abi_has_set_tid_address(const struct tracee *thread)
{
	return has_made_call(thread, SYS_set_tid_address, SYS_SET_TID_ADDRESS_I386);
}

uint32_t abi_audit_architecture(size_t word_bytes)
{
	return word_bytes == sizeof(uint64_t) ? AUDIT_ARCH_X86_64 : AUDIT_ARCH_I386;
}

bool abi_is_relative_relocation(uint64_t type)
{
	_Static_assert(R_X86_64_RELATIVE == R_386_RELATIVE, "one test serves both");
	return type == R_X86_64_RELATIVE;
}
