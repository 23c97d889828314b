#include "inject/x86/restore_stub.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "ptrace/x86/restart.h"

#define SYS_RT_SIGPROCMASK_I386 175
#define SYS_RESTART_SYSCALL_I386 0
/* The stub ends with these two words. */
#define MASK_AT (RESTORE_STUB_BYTES - 2 * sizeof(uint64_t))
#define SIGNATURE_AT (RESTORE_STUB_BYTES - sizeof(uint64_t))

static const char signature[sizeof(uint64_t)] = {'t', 'r', 'a', 'p', 'p', 'r', 'o', 'f'};

/* As instructions number them. */
enum encoded_register {
	AX,
	CX,
	DX,
	BX,
	SP,
	BP,
	SI,
	DI,
	R8,
	R9,
	R10,
	R11
};

struct stub_writer {
	uint8_t *at;
	bool is_i386;
};

static void put(struct stub_writer *writer, const void *bytes, size_t size)
{
	writer->at = mempcpy(writer->at, bytes, size);
}

static void put_system_call(struct stub_writer *writer)
{
	put(writer, writer->is_i386 ? "\xcd\x80" : "\x0f\x05", SYSTEM_CALL_BYTES);
}

/* mov $value,%register. The short form clears the upper half. */
static void put_load(struct stub_writer *writer, enum encoded_register which, uint64_t value)
{
	const bool is_wide = !writer->is_i386 && value > UINT32_MAX;

	if (is_wide || which >= R8)
		*writer->at++ = (uint8_t)(0x40 | is_wide << 3 | (which >= R8));
	*writer->at++ = (uint8_t)(0xb8 | (which & 7));
	put(writer, &value, is_wide ? sizeof(uint64_t) : sizeof(uint32_t));
}

/* As the kernel would leave them to restart an interrupted system call. */
static struct user_regs_struct registers_to_resume(const struct tracee *thread, bool is_i386)
{
	struct user_regs_struct registers = thread->registers;
	const int error = restart_error(&registers);

	if (error == ERESTART_RESTARTBLOCK)
		registers.rax = is_i386 ? SYS_RESTART_SYSCALL_I386 : SYS_restart_syscall;
	else if (error != 0)
		registers.rax = registers.orig_rax;
	registers.rip -= error != 0 ? SYSTEM_CALL_BYTES : 0;
	return registers;
}

static void put_set_mask(struct stub_writer *writer, uint64_t mask_address)
{
	put_load(writer, AX, writer->is_i386 ? SYS_RT_SIGPROCMASK_I386 : SYS_rt_sigprocmask);
	put_load(writer, writer->is_i386 ? BX : DI, SIG_SETMASK);
	put_load(writer, writer->is_i386 ? CX : SI, mask_address);
	put_load(writer, DX, 0);
	put_load(writer, writer->is_i386 ? SI : R10, sizeof(uint64_t));
	put_system_call(writer);
}

void restore_stub_assemble(uint8_t stub[RESTORE_STUB_BYTES], uint64_t address,
			   const struct tracee *thread, uint64_t mask)
{
	struct stub_writer writer = {memset(stub, 0, RESTORE_STUB_BYTES),
				     tracee_word_bytes(thread) == sizeof(uint32_t)};
	const struct user_regs_struct r = registers_to_resume(thread, writer.is_i386);
	const uint64_t values[] = {r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp,
				   r.rsi, r.rdi, r.r8,  r.r9,  r.r10, r.r11};

	put_system_call(&writer);
	/* A handler may run as soon as the mask is set, and needs the thread's own stack. */
	put_load(&writer, SP, r.rsp);
	put_set_mask(&writer, address + MASK_AT);
	for (enum encoded_register which = AX; which <= (writer.is_i386 ? DI : R11); which++)
		if (which != SP && (writer.is_i386 || (which != BX && which != BP)))
			put_load(&writer, which, values[which]);
	if (writer.is_i386) {
		const uint32_t distance =
			(uint32_t)(r.rip - (address + (uint64_t)(writer.at - stub) + 5));

		put(&writer, "\xe9", 1);
		put(&writer, &distance, sizeof(distance));
	} else {
		put(&writer, "\xff\x25\0\0\0\0", 6); /* jmp *0(%rip) */
		put(&writer, &r.rip, sizeof(r.rip));
	}
	memcpy(stub + MASK_AT, &mask, sizeof(mask));
	memcpy(stub + SIGNATURE_AT, signature, sizeof(signature));
}

bool restore_stub_is_one(const uint8_t bytes[RESTORE_STUB_BYTES])
{
	return memcmp(bytes + SIGNATURE_AT, signature, sizeof(signature)) == 0;
}
