#include "patch/install.h"

#include <sys/mman.h>

#include "os/sigmask.h"
#include "patch/installed.h"
#include "patch/permission.h"
#include "patch/text_memory.h"
#include "patch/trap.h"
#include "patch/x86/relocate.h"

/* The patches of one segment, which get one stub region. */
struct installation {
	const struct code *code;
	struct patch **patches;
	size_t count;
	struct stub_region region;
	uint8_t *stubs;
	struct patch_site *sites;
	struct leap *leaps;
};

static void drop_all(const struct installation *installation, enum refusal why)
{
	for (size_t i = 0; i < installation->count; i++)
		if (installation->patches[i]->kind != PATCH_NONE)
			patch_drop(installation->patches[i], why);
}

static void drop_needless(const struct installation *installation)
{
	for (size_t i = 0; i < installation->count; i++) {
		struct patch *patch = installation->patches[i];

		if (patch->request != NULL && patch->request->probe == NULL)
			patch->kind = PATCH_NONE;
		else if (patch->kind != PATCH_NONE && patch_site_in(patch->displaced.span) != NULL)
			patch_drop(patch, REFUSE_INSIDE_PATCH);
	}
	for (size_t i = 0; i < installation->count; i++)
		if (installation->patches[i]->serves != NULL &&
		    installation->patches[i]->serves->kind == PATCH_NONE)
			installation->patches[i]->kind = PATCH_NONE;
}

/* Returns the first patch that is out of reach of what it refers to, if any. */
static struct patch *emit_all(const struct installation *installation, struct emitter *emitter)
{
	for (size_t i = 0; i < installation->count; i++) {
		if (installation->patches[i]->kind == PATCH_NONE)
			continue;
		relocate_patch(emitter, installation->patches[i]);
		if (emitter->stubs != NULL && emitter->is_out_of_reach)
			return installation->patches[i];
	}
	return NULL;
}

static const struct leap *describe_leap(struct installation *installation,
					const struct patch *patch)
{
	const struct moved_insn *first = &patch->displaced.insns[0];
	const struct insn *insn = &first->insn;
	struct leap *leap = installation->leaps++;
	size_t available;
	const uint8_t *bytes = code_bytes(installation->code, insn->address, &available);

	if (insn->kind == INSN_CALL)
		leap->exits[leap->count++] = (struct leap_exit){insn->target, insn->target};
	else if (insn->kind != INSN_JUMP)
		leap->exits[leap->count++] = (struct leap_exit){insn_end(insn), insn_end(insn)};
	if (insn_is_direct_jump(insn))
		leap->exits[leap->count++] = (struct leap_exit){
			insn->target, relocate_target(installation->stubs, patch, first)};
	leap->may_fault = decode_effects(bytes, available).may_fault;
	for (size_t i = 0; i < leap->count; i++) {
		struct extent *patched = &installation->region.patched;

		patched->start = MIN_OF(patched->start, leap->exits[i].address);
		patched->end = MAX_OF(patched->end, leap->exits[i].address + 1);
	}
	installation->region.stays_writable = true;
	return leap;
}

static void describe_site(struct installation *installation, const struct patch *patch)
{
	const struct extent span = patch->displaced.span;
	struct patch_site *site = &installation->sites[installation->region.site_count++];

	*site = (struct patch_site){.address = span.start,
				    .resume = relocate_resume(installation->stubs, patch),
				    .probe = patch->request != NULL ? patch->request->probe : NULL,
				    .written = patch_is_breakpoint(patch) ? 1 : JUMP_BYTES,
				    .moved = (uint8_t)(span.end - span.start),
				    .is_breakpoint = patch_is_breakpoint(patch)};
	if (patch->kind == PATCH_RETARGET) {
		site->address = span.end - DISTANCE_BYTES;
		site->written = site->moved = DISTANCE_BYTES;
	}
	if (patch->kind == PATCH_RETARGET)
		encoding_distance(site->patched, site->address,
				  relocate_resume(installation->stubs, patch->serves));
	else if (patch->kind == PATCH_JUMP)
		encoding_jump(site->patched, site->address,
			      (uintptr_t)installation->stubs + patch->stub_offset);
	else
		site->patched[0] = BREAKPOINT_BYTE;
	if (site->probe != NULL)
		site->probe->resume = (const void *)site->resume;
	for (size_t i = 0; i < site->written; i++)
		site->original[i] = ((const volatile uint8_t *)site->address)[i];
	installation->region.patched.start = MIN_OF(installation->region.patched.start, span.start);
	installation->region.patched.end = MAX_OF(installation->region.patched.end, span.end);
	if (patch->kind == PATCH_LEAPFROG && !trap_leapfrogs_ended())
		site->leap = describe_leap(installation, patch);
}

/* Maps the region and writes its stubs, or sets `unreachable` to a patch that prevents that. */
static bool build_region(struct installation *installation, struct extent module,
			 struct patch **unreachable)
{
	struct emitter layout = {.code = installation->code};
	size_t leap_count = 0;

	emit_all(installation, &layout);
	if (layout.size == 0)
		return false;
	for (size_t i = 0; i < installation->count; i++)
		leap_count += installation->patches[i]->kind == PATCH_LEAPFROG;
	const size_t pc_map_at = ROUND_UP(layout.size, _Alignof(struct pc_map_entry));
	const size_t sites_at = pc_map_at + layout.pc_map_count * sizeof(struct pc_map_entry);
	const size_t leaps_at = sites_at + installation->count * sizeof(struct patch_site);
	const size_t size = ROUND_UP(leaps_at + leap_count * sizeof(struct leap), PAGE_BYTES);
	uint8_t *memory = text_map_near(module, size);

	if (memory == NULL)
		return false;
	struct emitter emitter = {.code = installation->code,
				  .stubs = memory,
				  .pc_map = (void *)(memory + pc_map_at)};

	installation->stubs = memory;
	installation->sites = (void *)(memory + sites_at);
	installation->leaps = (void *)(memory + leaps_at);
	installation->region.patched = (struct extent){UINTPTR_MAX, 0};
	installation->region.stubs =
		(struct extent){(uintptr_t)memory, (uintptr_t)memory + layout.size};
	installation->region.mapping = (struct extent){(uintptr_t)memory, (uintptr_t)memory + size};
	installation->region.sites = installation->sites;
	installation->region.pc_map = emitter.pc_map;
	installation->region.pc_map_count = layout.pc_map_count;
	*unreachable = emit_all(installation, &emitter);
	if (*unreachable != NULL)
		installed_unmap(&installation->region);
	return *unreachable == NULL;
}

/* A signal handler must not run into a jump that is half written. */
static void write_all(const struct stub_region *region)
{
	const uint64_t held = signals_hold();

	for (size_t i = 0; i < region->site_count; i++)
		text_write(region->sites[i].address, region->sites[i].patched,
			   region->sites[i].written);
	signals_release(held);
}

static enum refusal commit(struct installation *installation)
{
	struct stub_region *region = stub_region_new();

	for (size_t i = 0; i < installation->count; i++)
		if (installation->patches[i]->kind != PATCH_NONE)
			describe_site(installation, installation->patches[i]);
	if (region == NULL)
		return REFUSE_NO_MEMORY;
	if (!text_protect(installation->region.mapping, PROT_READ | PROT_EXEC))
		return REFUSE_NOT_WRITABLE;
	*region = installation->region;
	if (patch_writes_are_deferred()) {
		stub_region_add(region);
		return REFUSE_NOTHING;
	}
	if (!installed_open_pages(region)) {
		installed_close_pages(region);
		return REFUSE_NOT_WRITABLE;
	}
	stub_region_add(region);
	write_all(region);
	installed_close_pages(region);
	return REFUSE_NOTHING;
}

static void install_segment(struct installation *installation, struct extent module)
{
	struct patch *unreachable = NULL;

	do {
		if (unreachable != NULL)
			patch_drop(unreachable, REFUSE_UNMOVABLE);
		unreachable = NULL;
		drop_needless(installation);
		if (!build_region(installation, module, &unreachable) && unreachable == NULL) {
			drop_all(installation, REFUSE_NO_MEMORY);
			return;
		}
	} while (unreachable != NULL);
	const enum refusal refusal = commit(installation);

	if (refusal != REFUSE_NOTHING) {
		drop_all(installation, refusal);
		installed_unmap(&installation->region);
	}
}

/* A stub can branch only to stubs of its own region, and a region serves one segment. */
static void drop_cross_segment_branches(const struct plan *plan)
{
	for (size_t i = 0; i < plan->list.count; i++) {
		struct patch *patch = plan->list.patches[i];
		const struct extent segment =
			code_region(&plan->code, patch->displaced.span.start)->span;

		if (patch->serves != NULL &&
		    !extent_holds(segment, patch->serves->displaced.span.start))
			patch_drop(patch, REFUSE_NOTHING);
		for (size_t j = 0; j < patch->displaced.count; j++) {
			struct moved_insn *moved = &patch->displaced.insns[j];

			if (moved->skips != NULL && !extent_holds(segment, moved->insn.target)) {
				moved->skips->request->counts_loops = true;
				moved->skips = NULL;
			}
		}
	}
}

void install_plan(struct plan *plan)
{
	const struct code *code = &plan->code;
	struct extent module = {UINTPTR_MAX, 0};
	size_t done = 0;

	for (size_t i = 0; i < code->region_count; i++) {
		module.start = MIN_OF(module.start, code->regions[i].span.start);
		module.end = MAX_OF(module.end, code->regions[i].span.end);
	}
	drop_cross_segment_branches(plan);
	while (done < plan->list.count) {
		struct patch **first = plan->list.patches + done;
		const struct code_region *area = code_region(code, (*first)->displaced.span.start);
		struct installation installation = {
			.code = code,
			.patches = first,
			.count = patch_list_rank(&plan->list, area->span.end - 1) - done,
			.region.protection = area->protection};

		install_segment(&installation, module);
		done += installation.count;
	}
}
