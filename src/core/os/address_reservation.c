#include "os/address_reservation.h"

#include <sys/mman.h>

#include "os/syscall.h"
#include "os/vm.h"

#include "base/hit_path.h"

#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
#define GAP_BYTES (RESERVATION_STEP - PAGE_BYTES)

static bool open_gap(char *step)
{
	if (vm_mmap(step + GAP_BYTES, PAGE_BYTES, PROT_NONE, PRIVATE | MAP_FIXED | MAP_GROWSDOWN,
		    -1, 0) == NULL)
		return false;
	vm_unmap(step, GAP_BYTES);
	return true;
}

static bool maps_at(char *address, int flags)
{
	void *page = vm_mmap(address, PAGE_BYTES, PROT_NONE, PRIVATE | flags, -1, 0);

	vm_unmap(page, PAGE_BYTES);
	return page == address;
}

/* The gap is a boot parameter, and MAP_FIXED_NOREPLACE needs Linux 4.17. */
static bool kernel_keeps_gap(void)
{
	char *step = vm_map(RESERVATION_STEP);

	if (step == NULL)
		return false;
	if (!open_gap(step)) {
		vm_unmap(step, RESERVATION_STEP);
		return false;
	}
	const bool is_kept = !maps_at(step, 0) && maps_at(step, MAP_FIXED_NOREPLACE);

	vm_unmap(step + GAP_BYTES, PAGE_BYTES);
	return is_kept;
}

void reservation_make(char *start, size_t size)
{
	const bool has_gaps = kernel_keeps_gap();

	for (size_t offset = 0; offset < size; offset += RESERVATION_STEP)
		if (!has_gaps || !open_gap(start + offset))
			(void)vm_mmap(start + offset, RESERVATION_STEP, PROT_NONE,
				      PRIVATE | MAP_FIXED, -1, 0);
}

bool reservation_commit(char *start, size_t offset, size_t size)
{
	const size_t in_gap = MIN_OF(size, GAP_BYTES - offset % RESERVATION_STEP);
	void *memory = vm_mmap(start + offset, in_gap, PROT_READ | PROT_WRITE,
			       PRIVATE | MAP_FIXED_NOREPLACE, -1, 0);

	/* An old kernel takes the address for a hint. It then made no gap either. */
	if (memory != start + offset)
		vm_unmap(memory, in_gap);
	return !sys_failed(SYS(mprotect, start + offset, size, PROT_READ | PROT_WRITE));
}
