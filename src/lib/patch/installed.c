#include "patch/installed.h"

#include <sys/mman.h>

#include "os/vm.h"
#include "patch/text_memory.h"
#include "patch/trap.h"

void installed_unmap(const struct stub_region *region)
{
	vm_unmap((void *)region->mapping.start, region->mapping.end - region->mapping.start);
}

bool installed_open_pages(const struct stub_region *region)
{
	return text_protect(region->patched, region->protection | PROT_WRITE);
}

void installed_close_pages(const struct stub_region *region)
{
	const struct extent pages = text_pages_of(region->patched);

	for (uintptr_t at = pages.start; at < pages.end;) {
		struct extent open = {pages.end, pages.end};

		for (const struct stub_region *other = stub_region_first(); other != NULL;
		     other = other->next) {
			const struct extent its = text_pages_of(other->patched);

			if (other->stays_writable && its.end > at && its.start < open.start)
				open = its;
		}
		if (open.start > at)
			text_protect((struct extent){at, open.start}, region->protection);
		at = open.end;
	}
}

bool installed_end_leapfrogs(void)
{
	bool was_any = false;

	trap_end_leapfrogs();
	for (struct stub_region *region = stub_region_first(); region != NULL;
	     region = region->next) {
		if (!region->stays_writable)
			continue;
		region->stays_writable = false;
		installed_close_pages(region);
		was_any = true;
	}
	return was_any;
}

bool installed_remove_breakpoints(void)
{
	bool was_any = false;

	installed_end_leapfrogs();
	for (struct stub_region *region = stub_region_first(); region != NULL;
	     region = region->next) {
		bool is_open = false;

		for (size_t i = 0; i < region->site_count; i++) {
			const struct patch_site *site = &region->sites[i];

			if (!site->is_breakpoint ||
			    !(is_open = is_open || installed_open_pages(region)))
				continue;
			text_write(site->address, site->original, 1);
			was_any |= site->probe != NULL;
		}
		if (is_open)
			installed_close_pages(region);
	}
	return was_any;
}

void installed_forget_range(uintptr_t start, uintptr_t end)
{
	for (struct stub_region *region = stub_region_first(); region != NULL;
	     region = region->next) {
		if (!extents_overlap(region->patched, (struct extent){start, end}))
			continue;
		stub_region_remove(region);
		installed_unmap(region);
	}
}
