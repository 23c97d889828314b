#include "script/readable_pages.h"

#include "os/vm.h"

#include "base/hit_path.h"

void pages_forget(struct readable_pages *pages)
{
	if (pages->count != 0)
		__builtin_memset(pages->ends, 0, sizeof(pages->ends));
	SIGNAL_FENCE();
	pages->count = 0;
}

static bool holds_page(struct readable_pages *pages, uintptr_t end)
{
	size_t i = pages_home(end);

	for (; pages->ends[i] != 0; i = (i + 1) % READABLE_PAGE_SLOTS)
		if (pages->ends[i] == end)
			return true;
	if (!vm_is_readable(end))
		return false;
	if (pages->count >= READABLE_PAGE_SLOTS / 2) {
		pages_forget(pages);
		i = pages_home(end);
	}
	pages->count++;
	SIGNAL_FENCE();
	pages->ends[i] = end;
	return true;
}

bool pages_hold_slow(struct readable_pages *pages, uintptr_t address, size_t size)
{
	const uintptr_t last = address + size - 1;

	if (last < address)
		return false;
	for (uintptr_t end = address | (PAGE_BYTES - 1); holds_page(pages, end); end += PAGE_BYTES)
		if (end >= last)
			return true;
	return false;
}
