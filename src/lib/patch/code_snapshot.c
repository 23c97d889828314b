#include "patch/code_snapshot.h"

#include "modules/eh_frame.h"
#include "modules/functions.h"
#include "modules/loaded_elf.h"
#include "patch/stub_region.h"

static bool function_at(const struct code *code, uintptr_t address, struct function *function)
{
	struct extent extent;
	struct fde fde;

	if (eh_frame_find(code->context, address, &fde)) {
		function->span = (struct extent){fde.start, fde.end};
		function->lsda = fde.lsda;
		/* The FDE of a signal return starts a byte early, maybe within an instruction. */
		function->span.start += fde.is_signal_frame && address > fde.start;
		return true;
	}
	if (!function_holding(code->context, address, &extent))
		return false;
	function->span = extent;
	function->lsda = 0;
	return true;
}

static uintptr_t start_after(const struct code *code, uintptr_t address)
{
	return function_start_after(code->context, address);
}

static bool undo_patches(struct code_region *area, struct arena *arena)
{
	const size_t size = area->span.end - area->span.start;
	uint8_t *copy = NULL;

	for (const struct stub_region *region = stub_region_first(); region != NULL;
	     region = region->next) {
		if (!extents_overlap(region->patched, area->span))
			continue;
		if (copy == NULL) {
			copy = arena_alloc(arena, size);
			if (copy == NULL)
				return false;
			area->bytes = __builtin_memcpy(copy, area->bytes, size);
		}
		for (const struct patch_site *site = region->sites;
		     site < region->sites + region->site_count; site++)
			for (size_t i = 0; i < site->written; i++)
				copy[site->address - area->span.start + i] = site->original[i];
	}
	return true;
}

bool code_snapshot_module(struct code *code, struct arena *arena, const struct module *module)
{
	*code = (struct code){.bias = module->bias,
			      .function_at = function_at,
			      .start_after = start_after,
			      .context = module};
	for (size_t i = 0; i < module->segment_count; i++) {
		const ElfW(Phdr) *segment = &module->segments[i];
		const uintptr_t start = module->bias + segment->p_vaddr;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_R))
			continue;
		if (code->region_count == CODE_MAX_REGIONS)
			return false;
		struct code_region *area = &code->regions[code->region_count++];

		/* The zeroed end of a segment can be huge, and holds nothing that was linked. */
		*area = (struct code_region){.span = {start, start + segment->p_filesz},
					     .bytes = (const uint8_t *)start,
					     .is_code = (segment->p_flags & PF_X) != 0,
					     .protection = elf_segment_protection(segment)};
		if (!undo_patches(area, arena))
			return false;
	}
	return true;
}

struct function code_snapshot_function(const struct module *module,
				       const struct probe_request *request,
				       const struct probe_request *next)
{
	const size_t rank = eh_frame_rank(module, request->address);
	const uintptr_t next_fde = eh_frame_start(module, rank);
	struct function function = {.span = {request->address, request->address + request->size},
				    .limit = request->next_symbol > request->address
						     ? request->next_symbol
						     : UINTPTR_MAX,
				    .cold = request->cold,
				    .forwarders = request->forwarders};
	struct fde fde;

	if (next != NULL)
		function.limit = MIN_OF(function.limit, next->address);
	function.limit = MIN_OF(function.limit, next_fde);
	if (rank == 0 || !eh_frame_get(module, rank - 1, &fde) || fde.end <= request->address)
		return function;
	if (request->size == 0)
		function.span.end = fde.end;
	if (fde.start == request->address)
		function.lsda = fde.lsda;
	return function;
}
