#include "ptrace/padding.h"

#include <string.h>
#include <sys/mman.h>

#include "arch/cpu.h"

static uint64_t room_in(const struct stopped_process *process, const struct proc_mapping *mapping,
			const struct padding_need *need)
{
	static const uint8_t zeros[PAGE_BYTES];
	const uint64_t start = mapping->end - need->size - (need->stays ? PADDING_LAST_BYTES : 0);
	uint8_t bytes[PAGE_BYTES];

	if (!(mapping->protection & PROT_EXEC) || (mapping->protection & PROT_WRITE) ||
	    mapping->is_shared || !stopped_process_read(process, start, bytes, need->size))
		return 0;
	return memcmp(bytes, zeros, need->size) == 0 || need->is_ours(bytes) ? start : 0;
}

uint64_t padding_find(const struct stopped_process *process, const struct proc_maps *maps,
		      const struct padding_need *need)
{
	const struct proc_mapping *const end = maps->mappings + maps->count;
	uint64_t found = 0;

	for (const struct proc_mapping *m = maps->mappings; m < end && found == 0; m++)
		if (strcmp(m->path, "[vdso]") == 0)
			found = room_in(process, m, need);
	/* Code that is mapped from the start of its file shares its segment with constants. */
	for (const struct proc_mapping *m = maps->mappings; m < end && found == 0; m++)
		if (m->path[0] == '/' && (m->offset != 0 || !need->stays))
			found = room_in(process, m, need);
	return found;
}
