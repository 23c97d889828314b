#include "os/vm.h"

#include <errno.h>
#include <sys/mman.h>

#include "os/ledger.h"
#include "os/sys_mmap.h"

#include "base/hit_path.h"

void *vm_mmap(void *address, size_t size, int protection, int flags, int fd, uint64_t offset)
{
	const long result = sys_mmap(address, size, protection, flags, fd, offset);

	if (sys_failed(result))
		return NULL;
	ledger_mark_ours((void *)result, size, true);
	return (void *)result;
}

void *vm_map(size_t size)
{
	return vm_mmap(NULL, size, PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

bool vm_wipe_on_fork(void *memory, size_t size)
{
	return !sys_failed(SYS(madvise, memory, size, MADV_WIPEONFORK));
}

static char *map_wiped_on_fork(size_t size)
{
	char *memory = vm_map(size);

	if (memory != NULL && !vm_wipe_on_fork(memory, size)) {
		vm_unmap(memory, size);
		return NULL;
	}
	return memory;
}

void *vm_map_dense(size_t size)
{
	if (size < HUGE_PAGE_BYTES)
		return vm_map(size);
	/* Older kernels do not align it by themselves. */
	char *wide = vm_map(size + HUGE_PAGE_BYTES);

	if (wide == NULL)
		return NULL;
	const size_t skipped = -(uintptr_t)wide % HUGE_PAGE_BYTES;
	char *memory = wide + skipped;

	if (skipped != 0)
		vm_unmap(wide, skipped);
	vm_unmap(memory + ROUND_UP(size, PAGE_BYTES), HUGE_PAGE_BYTES - skipped);
	SYS(madvise, memory, size, MADV_HUGEPAGE);
	return memory;
}

void *vm_map_staggered(size_t size)
{
	static uint32_t count;
	const size_t offset = (FETCH_ADD(count, 1) % 8 * 7 + 4) * CACHE_LINE_BYTES;
	char *memory = vm_map(offset + size);

	return memory != NULL ? memory + offset : NULL;
}

void vm_zero(void *memory, size_t size)
{
	if (sys_failed(SYS(madvise, memory, size, MADV_DONTNEED)))
		__builtin_memset(memory, 0, size);
}

void *vm_map_wiped_on_fork(size_t size)
{
	static char *spare; /* the unused end of the latest page */
	char *memory = EXCHANGE(spare, NULL);

	size = ROUND_UP(size, CACHE_LINE_BYTES);
	if (size > -(uintptr_t)memory % PAGE_BYTES)
		memory = map_wiped_on_fork(size);
	if (memory != NULL)
		STORE_RELEASE(spare, memory + size);
	return memory;
}

void vm_unmap(void *address, size_t size)
{
	const size_t offset = (uintptr_t)address % PAGE_BYTES;

	if (address == NULL)
		return;
	ledger_mark_ours(address, size, false);
	SYS(munmap, (char *)address - offset, offset + size);
}

bool vm_is_readable(uintptr_t address)
{
	/* The kernel copies the mask in before it rejects `how`, so this changes nothing. */
	const uintptr_t aligned = ROUND_DOWN(address, sizeof(uint64_t));

	return aligned != 0 && SYS(rt_sigprocmask, -1, aligned, NULL, sizeof(uint64_t)) == -EINVAL;
}

uint64_t vm_resident_bytes(void)
{
	char text[128];
	const char *at = text;
	uint64_t pages = 0;

	if (!sys_read_text("/proc/self/statm", text, sizeof(text)))
		return 0;
	while (*at != '\0' && *at++ != ' ')
		continue;
	for (; *at >= '0' && *at <= '9'; at++)
		pages = pages * 10 + (uint64_t)(*at - '0');
	return pages * PAGE_BYTES;
}
