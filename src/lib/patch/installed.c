#include "patch/installed.h"

#include <sys/mman.h>

#include "os/vm.h"
#include "patch/text_memory.h"
#include "patch/trap.h"

void armed_unmap(const struct pool *pool)
{
	vm_unmap((void *)pool->mapping.start, pool->mapping.end - pool->mapping.start);
}

bool armed_open_pages(const struct pool *pool)
{
	return memory_protect(pool->patched, pool->protection | PROT_WRITE);
}

void armed_close_pages(const struct pool *pool)
{
	const struct extent pages = memory_pages_of(pool->patched);

	for (uintptr_t at = pages.start; at < pages.end;) {
		struct extent open = {pages.end, pages.end};

		for (const struct pool *other = pool_first(); other != NULL; other = other->next) {
			const struct extent its = memory_pages_of(other->patched);

			if (other->stays_writable && its.end > at && its.start < open.start)
				open = its;
		}
		if (open.start > at)
			memory_protect((struct extent){at, open.start}, pool->protection);
		at = open.end;
	}
}

bool armed_end_leapfrogs(void)
{
	bool was_any = false;

	trap_end_leapfrogs();
	for (struct pool *pool = pool_first(); pool != NULL; pool = pool->next) {
		if (!pool->stays_writable)
			continue;
		pool->stays_writable = false;
		armed_close_pages(pool);
		was_any = true;
	}
	return was_any;
}

bool armed_remove_breakpoints(void)
{
	bool was_any = false;

	armed_end_leapfrogs();
	for (struct pool *pool = pool_first(); pool != NULL; pool = pool->next) {
		bool is_open = false;

		for (size_t i = 0; i < pool->site_count; i++) {
			const struct site *site = &pool->sites[i];

			if (!site->is_breakpoint || !(is_open = is_open || armed_open_pages(pool)))
				continue;
			*(volatile uint8_t *)site->address = site->original[0];
			was_any |= site->probe != NULL;
		}
		if (is_open)
			armed_close_pages(pool);
	}
	return was_any;
}

void armed_forget_range(uintptr_t start, uintptr_t end)
{
	for (struct pool *pool = pool_first(); pool != NULL; pool = pool->next) {
		if (!extents_overlap(pool->patched, (struct extent){start, end}))
			continue;
		pool_remove(pool);
		armed_unmap(pool);
	}
}
