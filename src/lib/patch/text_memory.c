#include "patch/text_memory.h"

#include <sys/mman.h>

#include "os/syscall.h"
#include "os/vm.h"

#define REACH ((uintptr_t)INT32_MAX - PAGE_BYTES)
/* Below this, a program's stray null pointer must go on faulting. */
#define LOWEST_ADDRESS ((uintptr_t)1 << 20)
#define STEP_ABOVE ((uintptr_t)16 << 20)

static bool is_in_reach(struct extent module, uintptr_t start, size_t size)
{
	return !IS_64_BIT || MAX_OF(module.end, start + size) - MIN_OF(module.start, start) < REACH;
}

/* The address is a hint only, so nothing is ever replaced. */
static uint8_t *try_at(struct extent module, uintptr_t hint, size_t size)
{
	uint8_t *memory = vm_mmap((void *)hint, size, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == NULL || is_in_reach(module, (uintptr_t)memory, size))
		return memory;
	vm_unmap(memory, size);
	return NULL;
}

uint8_t *text_map_near(struct extent module, size_t size)
{
	const uintptr_t start = ROUND_DOWN(module.start, PAGE_BYTES);
	uint8_t *memory = try_at(module, 0, size);

	if (!IS_64_BIT)
		return memory;
	for (uintptr_t gap = size; memory == NULL && gap + LOWEST_ADDRESS <= start &&
				   is_in_reach(module, start - gap, size);
	     gap += MAX_OF(size, ROUND_DOWN(gap / 4, PAGE_BYTES)))
		memory = try_at(module, start - gap, size);
	/* Above an executable its heap grows, so begin as far away as can be. */
	for (uintptr_t at = ROUND_DOWN(start + REACH - size - 1, PAGE_BYTES);
	     memory == NULL && at > module.end + STEP_ABOVE; at -= STEP_ABOVE)
		memory = try_at(module, at, size);
	return memory;
}

bool text_protect(struct extent span, int protection)
{
	const struct extent pages = text_pages_of(span);

	return !sys_failed(SYS(mprotect, pages.start, pages.end - pages.start, protection));
}
