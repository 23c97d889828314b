#include "image/edits.h"

#include <string.h>

#include "hit/entry.h"
#include "hit/probe_state.h"
#include "image/replacements.h"
#include "os/vm.h"
#include "patch/stub_region.h"
#include "writer/shared_records.h"

#define FIRST_CAPACITY 128

/* Patches are written in this order, since the later ones rely on the earlier. */
enum site_rank {
	RANK_UNWINDER, /* tells the program's unwinder of the image */
	RANK_HOOK,
	RANK_PROBE,
	RANK_UNUSED, /* by this session */
};

static struct image_edit *edits;
static size_t edit_count, capacity;

void edits_clear(void)
{
	if (edits != NULL)
		vm_unmap(edits, capacity * sizeof(*edits));
	edits = NULL;
	edit_count = capacity = 0;
}

static bool grow(void)
{
	const size_t count = edit_count;
	const size_t larger = MAX_OF(FIRST_CAPACITY, 4 * capacity);
	struct image_edit *copy = vm_map(larger * sizeof(*edits));

	if (copy == NULL)
		return false;
	if (count > 0)
		memcpy(copy, edits, count * sizeof(*edits));
	edits_clear();
	edits = copy;
	edit_count = count;
	capacity = larger;
	return true;
}

bool edits_add(uintptr_t address, const void *bytes, size_t size)
{
	if (edit_count == capacity && !grow())
		return false;
	edits[edit_count] = (struct image_edit){.address = address, .size = size};
	memcpy(edits[edit_count++].bytes, bytes, size);
	return true;
}

const struct image_edit *edits_list(uint32_t *count)
{
	*count = (uint32_t)edit_count;
	return edits;
}

static enum site_rank rank_of_probe(const struct probe *probe)
{
	if (replacements_serve_unwinder(probe))
		return RANK_UNWINDER;
	if (replacements_hold(probe) ||
	    CONTAINER_OF(probe, struct probe_state, probe)->run_hooks != NULL)
		return RANK_HOOK;
	return probe->entry != hit_entry_pass ? RANK_PROBE : RANK_UNUSED;
}

static bool counts_something(const struct stub_region *region)
{
	for (size_t i = 0; i < region->site_count; i++)
		if (region->sites[i].probe != NULL &&
		    rank_of_probe(region->sites[i].probe) != RANK_UNUSED)
			return true;
	return false;
}

/* A site without a probe keeps a loop from counting as a call. It is harmless on its own. */
static enum site_rank rank_of(const struct patch_site *site)
{
	return site->probe != NULL ? rank_of_probe(site->probe) : RANK_HOOK;
}

static bool install_region(const struct stub_region *region, enum site_rank rank)
{
	for (size_t i = 0; i < region->site_count; i++) {
		const struct patch_site *site = &region->sites[i];

		if (rank_of(site) != rank || patch_site_is_written(site))
			continue;
		if (memcmp((const void *)site->address, site->original, site->written) != 0)
			record_note(
				PROFILE_NOTE_MISSING,
				"a function is not counted: something else has changed its code");
		else if (!edits_add(site->address, site->patched, site->written))
			return false;
	}
	return true;
}

bool edits_install(struct image_frame *frames, size_t count)
{
	for (enum site_rank rank = RANK_UNWINDER; rank < RANK_UNUSED; rank++)
		for (const struct stub_region *region = stub_region_first(); region != NULL;
		     region = region->next)
			if (counts_something(region) && !install_region(region, rank))
				return false;
	/* A copy does the same as its original, so it does not matter whether the site is in use.
	 */
	for (size_t i = 0; i < count; i++)
		frames[i].pc = stub_region_displaced_pc((uintptr_t)frames[i].pc);
	return true;
}

static bool restore_sites(enum site_rank first, enum site_rank last)
{
	for (const struct stub_region *region = stub_region_first(); region != NULL;
	     region = region->next) {
		for (size_t i = 0; i < region->site_count; i++) {
			const struct patch_site *site = &region->sites[i];

			if (rank_of(site) >= first && rank_of(site) <= last &&
			    patch_site_is_written(site) &&
			    !edits_add(site->address, site->original, site->written))
				return false;
		}
	}
	return true;
}

bool edits_remove_patches(bool keeps_unwinder_hooks)
{
	return restore_sites(RANK_PROBE, RANK_UNUSED) && restore_sites(RANK_HOOK, RANK_HOOK) &&
	       (keeps_unwinder_hooks || restore_sites(RANK_UNWINDER, RANK_UNWINDER));
}
