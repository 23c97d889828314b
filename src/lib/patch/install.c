#include "patch/install.h"

#include <sys/mman.h>

#include "os/syscall.h"
#include "patch/installed.h"
#include "patch/text_memory.h"
#include "patch/trap.h"
#include "patch/x86/relocate.h"

static struct arena pool_structs;

/* The patches of one segment, on their way into one pool. */
struct arming {
	const struct code *code;
	struct patch **patches;
	size_t count;
	struct pool pool;
	uint8_t *stubs;
	struct site *sites;
	struct leap *leaps;
};

static void drop_all(const struct arming *arming, enum refusal why)
{
	for (size_t i = 0; i < arming->count; i++)
		if (arming->patches[i]->kind != PATCH_NONE)
			plan_drop(arming->patches[i], why);
}

static void drop_needless(const struct arming *arming)
{
	for (size_t i = 0; i < arming->count; i++) {
		struct patch *patch = arming->patches[i];

		if (patch->request != NULL && patch->request->probe == NULL)
			patch->kind = PATCH_NONE;
		else if (patch->kind != PATCH_NONE && pool_site_in(patch->window.span) != NULL)
			plan_drop(patch, REFUSE_INSIDE_PATCH);
	}
	for (size_t i = 0; i < arming->count; i++)
		if (arming->patches[i]->serves != NULL &&
		    arming->patches[i]->serves->kind == PATCH_NONE)
			arming->patches[i]->kind = PATCH_NONE;
}

/* Returns the first patch that is out of reach of what it refers to, if any. */
static struct patch *emit_all(const struct arming *arming, struct emitter *emitter)
{
	for (size_t i = 0; i < arming->count; i++) {
		if (arming->patches[i]->kind == PATCH_NONE)
			continue;
		relocate_patch(emitter, arming->patches[i]);
		if (emitter->stubs != NULL && emitter->is_out_of_reach)
			return arming->patches[i];
	}
	return NULL;
}

static const struct leap *describe_leap(struct arming *arming, const struct patch *patch)
{
	const struct moved_insn *first = &patch->window.insns[0];
	const struct insn *insn = &first->insn;
	struct leap *leap = arming->leaps++;
	size_t available;
	const uint8_t *bytes = code_bytes(arming->code, insn->address, &available);

	if (insn->kind == INSN_CALL)
		leap->landings[leap->count++] = (struct landing){insn->target, insn->target};
	else if (insn->kind != INSN_JUMP)
		leap->landings[leap->count++] = (struct landing){insn_end(insn), insn_end(insn)};
	if (insn_is_direct_jump(insn))
		leap->landings[leap->count++] = (struct landing){
			insn->target, relocate_target(arming->stubs, patch, first)};
	leap->may_fault = decode_effects(bytes, available).may_fault;
	for (size_t i = 0; i < leap->count; i++) {
		struct extent *patched = &arming->pool.patched;

		patched->start = MIN_OF(patched->start, leap->landings[i].address);
		patched->end = MAX_OF(patched->end, leap->landings[i].address + 1);
	}
	arming->pool.stays_writable = true;
	return leap;
}

static void describe_site(struct arming *arming, const struct patch *patch)
{
	const struct extent span = patch->window.span;
	struct site *site = &arming->sites[arming->pool.site_count++];

	*site = (struct site){.address = span.start,
			      .resume = relocate_resume(arming->stubs, patch),
			      .probe = patch->request != NULL ? patch->request->probe : NULL,
			      .written = patch_is_breakpoint(patch) ? 1 : JUMP_BYTES,
			      .moved = (uint8_t)(span.end - span.start),
			      .is_breakpoint = patch_is_breakpoint(patch)};
	if (patch->kind == PATCH_RETARGET) {
		site->address = span.end - sizeof(int32_t);
		site->written = site->moved = sizeof(int32_t);
	}
	for (size_t i = 0; i < site->written; i++)
		site->original[i] = ((const volatile uint8_t *)site->address)[i];
	arming->pool.patched.start = MIN_OF(arming->pool.patched.start, span.start);
	arming->pool.patched.end = MAX_OF(arming->pool.patched.end, span.end);
	if (patch->kind == PATCH_LEAPFROG && !trap_leapfrogs_ended())
		site->leap = describe_leap(arming, patch);
}

/* Maps the pool and writes its stubs. `stray` is set instead if one patch is in the way. */
static bool build_pool(struct arming *arming, struct extent module, struct patch **stray)
{
	struct emitter layout = {.code = arming->code};
	size_t leap_count = 0;

	emit_all(arming, &layout);
	if (layout.size == 0)
		return false;
	for (size_t i = 0; i < arming->count; i++)
		leap_count += arming->patches[i]->kind == PATCH_LEAPFROG;
	const size_t marks_at = ROUND_UP(layout.size, _Alignof(struct mark));
	const size_t sites_at = marks_at + layout.mark_count * sizeof(struct mark);
	const size_t leaps_at = sites_at + arming->count * sizeof(struct site);
	const size_t size = ROUND_UP(leaps_at + leap_count * sizeof(struct leap), PAGE_BYTES);
	uint8_t *memory = memory_map_near(module, size);

	if (memory == NULL)
		return false;
	struct emitter emitter = {
		.code = arming->code, .stubs = memory, .marks = (void *)(memory + marks_at)};

	arming->stubs = memory;
	arming->sites = (void *)(memory + sites_at);
	arming->leaps = (void *)(memory + leaps_at);
	arming->pool.patched = (struct extent){UINTPTR_MAX, 0};
	arming->pool.stubs = (struct extent){(uintptr_t)memory, (uintptr_t)memory + layout.size};
	arming->pool.mapping = (struct extent){(uintptr_t)memory, (uintptr_t)memory + size};
	arming->pool.sites = arming->sites;
	arming->pool.marks = emitter.marks;
	arming->pool.mark_count = layout.mark_count;
	*stray = emit_all(arming, &emitter);
	if (*stray != NULL)
		armed_unmap(&arming->pool);
	return *stray == NULL;
}

static void write_distance(uintptr_t at, uintptr_t target)
{
	const uintptr_t distance = target - (at + sizeof(int32_t));

	for (size_t i = 0; i < sizeof(int32_t); i++)
		((volatile uint8_t *)at)[i] = (uint8_t)(distance >> 8 * i);
}

static void write_patch(const struct arming *arming, const struct patch *patch)
{
	const struct extent span = patch->window.span;

	if (patch->request != NULL)
		patch->request->probe->resume = (const void *)relocate_resume(arming->stubs, patch);
	if (patch->kind == PATCH_RETARGET) {
		write_distance(span.end - sizeof(int32_t),
			       relocate_resume(arming->stubs, patch->serves));
	} else if (patch->kind == PATCH_JUMP) {
		*(volatile uint8_t *)span.start = 0xe9;
		write_distance(span.start + 1, (uintptr_t)arming->stubs + patch->stub_offset);
	} else {
		*(volatile uint8_t *)span.start = BREAKPOINT_BYTE;
	}
}

/* A signal handler must not run into a jump that is half written. */
static void write_all(const struct arming *arming)
{
	const uint64_t all = ~SIGNAL_BIT(SIGTRAP);
	uint64_t mask;
	const long blocked = SYS(rt_sigprocmask, SIG_BLOCK, &all, &mask, sizeof(mask));

	for (size_t i = 0; i < arming->count; i++)
		if (arming->patches[i]->kind != PATCH_NONE)
			write_patch(arming, arming->patches[i]);
	if (!sys_failed(blocked))
		SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}

static enum refusal commit(struct arming *arming)
{
	struct pool *pool = arena_alloc(&pool_structs, sizeof(*pool));

	for (size_t i = 0; i < arming->count; i++)
		if (arming->patches[i]->kind != PATCH_NONE)
			describe_site(arming, arming->patches[i]);
	if (pool == NULL)
		return REFUSE_NO_MEMORY;
	if (!memory_protect(arming->pool.mapping, PROT_READ | PROT_EXEC))
		return REFUSE_NOT_WRITABLE;
	*pool = arming->pool;
	if (!armed_open_pages(pool)) {
		armed_close_pages(pool);
		return REFUSE_NOT_WRITABLE;
	}
	pool_add(pool);
	write_all(arming);
	armed_close_pages(pool);
	return REFUSE_NOTHING;
}

static void arm_segment(struct arming *arming, struct extent module)
{
	struct patch *stray = NULL;

	do {
		if (stray != NULL)
			plan_drop(stray, REFUSE_UNMOVABLE);
		stray = NULL;
		drop_needless(arming);
		if (!build_pool(arming, module, &stray) && stray == NULL) {
			drop_all(arming, REFUSE_NO_MEMORY);
			return;
		}
	} while (stray != NULL);
	const enum refusal refusal = commit(arming);

	if (refusal != REFUSE_NOTHING) {
		drop_all(arming, refusal);
		armed_unmap(&arming->pool);
	}
}

/* A pool's branches can lead only to its own stubs. */
static void part_segments(const struct plan *plan)
{
	for (size_t i = 0; i < plan->set.count; i++) {
		struct patch *patch = plan->set.patches[i];
		const struct extent segment =
			code_region(&plan->code, patch->window.span.start)->span;

		if (patch->serves != NULL &&
		    !extent_holds(segment, patch->serves->window.span.start))
			plan_drop(patch, REFUSE_NOTHING);
		for (size_t j = 0; j < patch->window.count; j++) {
			struct moved_insn *moved = &patch->window.insns[j];

			if (moved->skips != NULL && !extent_holds(segment, moved->insn.target)) {
				moved->skips->request->counts_loops = true;
				moved->skips = NULL;
			}
		}
	}
}

void arm_plan(struct plan *plan)
{
	const struct code *code = &plan->code;
	struct extent module = {UINTPTR_MAX, 0};
	size_t done = 0;

	for (size_t i = 0; i < code->region_count; i++) {
		module.start = MIN_OF(module.start, code->regions[i].span.start);
		module.end = MAX_OF(module.end, code->regions[i].span.end);
	}
	part_segments(plan);
	while (done < plan->set.count) {
		struct patch **first = plan->set.patches + done;
		const struct region *region = code_region(code, (*first)->window.span.start);
		struct arming arming = {.code = code,
					.patches = first,
					.count = patch_set_rank(&plan->set, region->span.end - 1) -
						 done,
					.pool.protection = region->protection};

		arm_segment(&arming, module);
		done += arming.count;
	}
}
