#include "patch/stub_region.h"

#include "os/recycler.h"

#include "base/hit_path.h"

static struct stub_region *regions;
static struct recycler structs;

struct stub_region *stub_region_new(void)
{
	return recycler_take(&structs, sizeof(struct stub_region));
}

struct stub_region *stub_region_first(void)
{
	return LOAD_ACQUIRE(regions);
}

void stub_region_add(struct stub_region *region)
{
	region->next = regions;
	STORE_RELEASE(regions, region);
}

void stub_region_remove(struct stub_region *region)
{
	struct stub_region **link = &regions;

	while (*link != region)
		link = &(*link)->next;
	STORE_RELEASE(*link, region->next);
	recycler_give_back(&structs, region);
}

static const struct patch_site *last_site_before(const struct stub_region *region,
						 uintptr_t address)
{
	const struct patch_site *first = region->sites;

	for (size_t count = region->site_count; count > 1; count -= count / 2)
		if (first[count / 2].address < address)
			first += count / 2;
	return first;
}

const struct patch_site *patch_site_in(struct extent span)
{
	for (const struct stub_region *region = stub_region_first(); region != NULL;
	     region = LOAD_ACQUIRE(region->next)) {
		if (!extents_overlap(region->patched, span))
			continue;
		const struct patch_site *site = last_site_before(region, span.end);

		if (extents_overlap((struct extent){site->address, site->address + site->moved},
				    span))
			return site;
	}
	return NULL;
}

bool probe_original_pc(uintptr_t *pc, size_t *pushed)
{
	const struct stub_region *region = stub_region_first();

	while (region != NULL && !extent_holds(region->stubs, *pc))
		region = LOAD_ACQUIRE(region->next);
	if (region == NULL)
		return false;
	const struct pc_map_entry *entry = region->pc_map;

	for (size_t count = region->pc_map_count; count > 1; count -= count / 2)
		if (entry[count / 2].offset <= *pc - region->stubs.start)
			entry += count / 2;
	*pc = entry->original;
	*pushed = entry->pushed;
	return true;
}

bool patch_site_is_written(const struct patch_site *site)
{
	for (size_t i = 0; i < site->written; i++)
		if (((const volatile uint8_t *)site->address)[i] != site->patched[i])
			return false;
	return true;
}

uintptr_t stub_region_displaced_pc(uintptr_t pc)
{
	const struct patch_site *site = patch_site_in((struct extent){pc, pc + 1});
	const struct stub_region *region = stub_region_first();

	if (site == NULL || site->address == pc)
		return pc;
	while (!extent_holds(region->mapping, (uintptr_t)site))
		region = region->next;
	for (const struct pc_map_entry *entry = region->pc_map;
	     entry < region->pc_map + region->pc_map_count; entry++)
		if (entry->original == pc && entry->pushed == 0)
			return region->stubs.start + entry->offset;
	return pc;
}
