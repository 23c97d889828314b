#include "ptrace/x86/resume_code.h"

#include <string.h>

#include "os/x86/resume_transfer.h"
#include "ptrace/padding.h"
#include "ptrace/x86/restart.h"

#define LAYOUT_AT (RESUME_TRANSFER_BYTES - sizeof(uint32_t))

HIDDEN extern const uint8_t resume_code_bytes[2][RESUME_TRANSFER_BYTES];

static bool is_at(const struct tracee *thread, uint64_t start)
{
	uint32_t layout = 0;

	return process_read(thread->tid, start + LAYOUT_AT, &layout, sizeof(layout)) &&
	       layout == RESUME_TRANSFER_LAYOUT;
}

static bool is_copy(const uint8_t *bytes)
{
	return memcmp(bytes + LAYOUT_AT, &(uint32_t){RESUME_TRANSFER_LAYOUT}, sizeof(uint32_t)) ==
	       0;
}

uint64_t resume_code_provide(const struct stopped_process *process, const struct tracee *thread)
{
	static const struct padding_need need = {
		.size = RESUME_TRANSFER_BYTES, .stays = true, .is_ours = is_copy};
	const uint8_t *code = resume_code_bytes[tracee_word_bytes(thread) == sizeof(uint32_t)];
	AUTO(proc_maps_deinit) struct proc_maps maps = {0};

	if (process->resume_transfer != 0 && is_at(thread, process->resume_transfer))
		return process->resume_transfer;
	if (!proc_maps_init(&maps, thread->tid))
		return 0;
	const uint64_t start = padding_find(process, &maps, &need);

	return start != 0 && stopped_process_write(process, start, code, need.size) ? start : 0;
}

bool resume_code_has_called(const struct tracee *thread)
{
	const uint64_t call = tracee_pc(thread) - SYSTEM_CALL_BYTES;

	return (int)thread->registers.orig_rax >= 0 &&
	       (is_at(thread, call) || is_at(thread, call - RESUME_TRANSFER_CALL));
}
