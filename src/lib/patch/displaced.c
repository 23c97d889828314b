#include "patch/displaced.h"

#include "patch/x86/jump_tables.h"
#include "patch/x86/scan.h"

#define FILTER_BITS_PER_RANGE 256
#define FILTER_MIN_BITS ((size_t)1 << 16)

struct moved_insn *displaced_insn_at(const struct displaced *displaced, uintptr_t address)
{
	for (size_t i = 0; i < displaced->count; i++)
		if (displaced->insns[i].insn.address == address)
			return &displaced->insns[i];
	return NULL;
}

static struct extent interior_of(const struct displaced *displaced)
{
	return (struct extent){displaced->span.start + 1, displaced->span.end};
}

static struct displaced refused(enum refusal refusal)
{
	return (struct displaced){.refusal = refusal};
}

static struct displaced keep(struct arena *arena, const struct insn *insns, size_t count)
{
	const struct displaced displaced = {
		.span = {insns[0].address, insn_end(&insns[count - 1])},
		.insns = arena_alloc(arena, count * sizeof(*displaced.insns)),
		.count = count};

	if (displaced.insns == NULL)
		return refused(REFUSE_NO_MEMORY);
	for (size_t i = 0; i < count; i++)
		displaced.insns[i].insn = insns[i];
	return displaced;
}

static enum refusal check_movable(const struct code *code, const struct insn *insn)
{
	if (insn->kind == INSN_BREAKPOINT)
		return REFUSE_BREAKPOINT_THERE;
	return encoding_is_movable(code, insn) ? REFUSE_NOTHING : REFUSE_UNMOVABLE;
}

struct displaced displace_one(const struct code *code, struct arena *arena, uintptr_t address)
{
	struct insn insn;

	if (!code_decode(code, address, &insn))
		return refused(REFUSE_UNDECODABLE);
	const enum refusal refusal = check_movable(code, &insn);

	return refusal == REFUSE_NOTHING ? keep(arena, &insn, 1) : refused(refusal);
}

static enum refusal check_covered(const struct code *code, const struct function *function,
				  const struct insn *insn, struct displace_request request)
{
	const bool is_last = insn_end(insn) >= request.least.end;

	if (insn->address >= function->span.end)
		return insn_is_padding(insn) && insn_end(insn) <= function->limit
			       ? REFUSE_NOTHING
			       : REFUSE_TOO_SHORT;
	if (insn_end(insn) > function->limit)
		return REFUSE_SYMBOL_IN_PATCH;
	if (insn_is_call(insn) && !is_last)
		return REFUSE_RETURN_INTO_PATCH;
	/* A thread that is cancelled while it waits there could not be unwound from a stub. */
	if (insn->kind == INSN_SYSTEM_CALL && insn->address != request.system_call)
		return REFUSE_SYSTEM_CALL_IN_PATCH;
	return check_movable(code, insn);
}

static struct displaced cover(const struct code *code, struct arena *arena,
			      const struct function *function, struct displace_request request)
{
	struct insn insns[DISPLACED_MAX_BYTES];
	size_t count = 0;

	request.least.end = MAX_OF(request.least.end, request.least.start + JUMP_BYTES);
	if (function->span.start == function->span.end)
		return refused(REFUSE_UNKNOWN_SIZE);
	if (request.least.end - request.least.start > DISPLACED_MAX_BYTES)
		return refused(REFUSE_BRANCH_INTO_PATCH);
	for (uintptr_t at = request.least.start; at < request.least.end;
	     at += insns[count++].size) {
		if (!code_decode(code, at, &insns[count]))
			return refused(at < function->span.end ? REFUSE_UNDECODABLE
							       : REFUSE_TOO_SHORT);
		const enum refusal refusal = check_covered(code, function, &insns[count], request);

		if (refusal != REFUSE_NOTHING)
			return refused(refusal);
	}
	return count > 0 ? keep(arena, insns, count) : refused(REFUSE_TOO_SHORT);
}

struct branch_check {
	struct code *code;
	struct displaced *displaced;
	uintptr_t branch_end;
};

static void check_branch(void *context, struct candidate candidate)
{
	struct branch_check *branch_check = context;
	struct displaced *displaced = branch_check->displaced;
	struct insn insn;

	if (extent_holds(displaced->span, candidate.opcode))
		return;
	const enum confirmation confirmation = scan_confirm(branch_check->code, candidate, &insn);

	if (confirmation == CANDIDATE_IS_BRANCH) {
		displaced->refusal = REFUSE_BRANCH_INTO_PATCH;
		branch_check->branch_end = insn_end(&insn);
	} else if (confirmation == CANDIDATE_UNDECIDED && displaced->refusal == REFUSE_NOTHING) {
		displaced->refusal = REFUSE_DOUBTFUL_BRANCH;
	}
}

static void check_table_entry(void *context, struct candidate candidate)
{
	struct displaced *displaced = context;

	if (candidate.target != displaced->span.start &&
	    displaced_insn_at(displaced, candidate.target) != NULL)
		displaced->refusal = REFUSE_TABLE_INTO_PATCH;
}

/* A jump to another displaced instruction is relocated too. Any other reference is not. */
static bool leads_into_itself(const struct displaced *displaced)
{
	for (size_t i = 0; i < displaced->count; i++) {
		const struct insn *insn = &displaced->insns[i].insn;

		if (insn->relative_at != 0 && extent_holds(interior_of(displaced), insn->target) &&
		    (!insn_is_direct_jump(insn) ||
		     displaced_insn_at(displaced, insn->target) == NULL))
			return true;
	}
	return false;
}

struct displaced displace_for_jump(struct code *code, struct arena *arena,
				   const struct function *function, struct displace_request request,
				   uintptr_t *branch_end)
{
	struct displaced displaced = cover(code, arena, function, request);
	struct branch_check branch_check = {.code = code, .displaced = &displaced};
	const struct scan scan = {.targets = interior_of(&displaced),
				  .visit = check_branch,
				  .context = &branch_check};
	const struct scan tables = {
		.targets = scan.targets, .visit = check_table_entry, .context = &displaced};

	*branch_end = 0;
	if (displaced.refusal != REFUSE_NOTHING)
		return displaced;
	if (leads_into_itself(&displaced))
		return refused(REFUSE_BRANCH_INTO_PATCH);
	if (jump_tables_have_landing_pad(code, function, interior_of(&displaced)))
		return refused(REFUSE_LANDING_PAD_IN_PATCH);
	if (displaced.count > 1)
		displaced.has_indirect_jump = jump_tables_scan(code, function, &tables);
	if (displaced.refusal == REFUSE_NOTHING)
		scan_short(code, (struct extent){0, UINTPTR_MAX}, &scan);
	*branch_end = branch_check.branch_end;
	return displaced;
}

struct displaced displace_around(struct code *code, struct arena *arena, const struct insn *inner,
				 struct extent free)
{
	struct displace_request request = {.least.end = insn_end(inner),
					   .system_call = inner->address};
	struct function function = {0};
	struct insn first;
	uintptr_t branch_end;

	if (!code->function_at(code, inner->address, &function))
		return refused(REFUSE_UNKNOWN_SIZE);
	free.start = MAX_OF(free.start, function.span.start);
	for (uintptr_t at = MAX_OF(free.start, inner->address - JUMP_BYTES);
	     at <= inner->address && code_insn_holding(code, at, &first); at = insn_end(&first)) {
		if (first.address < free.start)
			continue;
		request.least.start = first.address;
		function.limit = MIN_OF(free.end, code->start_after(code, first.address));
		const struct displaced displaced =
			displace_for_jump(code, arena, &function, request, &branch_end);

		if (displaced.refusal == REFUSE_NOTHING)
			return displaced;
	}
	return refused(REFUSE_TOO_SHORT);
}

struct module_check {
	struct code *code;
	struct displaced *const *ranges;
	size_t count;
};

static struct displaced *range_near(const struct module_check *all, uintptr_t address)
{
	size_t low = 0, high = all->count;

	while (high - low > 1) {
		const size_t middle = low + (high - low) / 2;

		if (all->ranges[middle]->span.start <= address)
			low = middle;
		else
			high = middle;
	}
	return all->ranges[low];
}

static void check_pointer(void *context, struct candidate candidate)
{
	struct displaced *displaced = range_near(context, candidate.target);

	if (displaced->has_indirect_jump)
		check_table_entry(displaced, candidate);
}

static void check_long_branch(void *context, struct candidate candidate)
{
	const struct module_check *all = context;
	struct branch_check branch_check = {.code = all->code,
					    .displaced = range_near(all, candidate.target)};

	if (extent_holds(interior_of(branch_check.displaced), candidate.target))
		check_branch(&branch_check, candidate);
}

/* From the first range with `has_indirect_jump` to the last. */
static struct extent span_with_indirect_jumps(const struct module_check *all)
{
	struct extent span = {0};

	for (size_t i = 0; i < all->count; i++)
		if (all->ranges[i]->has_indirect_jump)
			span = (struct extent){span.end != 0 ? span.start
							     : all->ranges[i]->span.start,
					       all->ranges[i]->span.end};
	return span;
}

/* Without memory for it, the scan is only slower. */
static void add_filter(struct scan *scan, struct arena *arena, const struct module_check *all)
{
	size_t bits = FILTER_MIN_BITS;

	while (bits / FILTER_BITS_PER_RANGE < all->count)
		bits *= 2;
	uint8_t *filter = arena_alloc(arena, bits / 8);

	scan->filter = filter;
	scan->filter_mask = bits - 1;
	for (size_t i = 0; filter != NULL && i < all->count; i++) {
		const struct extent interior = interior_of(all->ranges[i]);

		for (uintptr_t at = interior.start; at < interior.end; at++)
			filter[scan_filter_bit(scan, at) / 8] |=
				(uint8_t)(1U << scan_filter_bit(scan, at) % 8);
	}
}

/* Functions are mostly aligned, so calls lead to digit 0 and interiors have the next few. */
static uint8_t highest_digit_of(const struct module_check *all)
{
	uintptr_t highest = 0;

	for (size_t i = 0; i < all->count; i++) {
		const struct extent span = all->ranges[i]->span;

		highest = MAX_OF(highest, span.start % 16 + (span.end - 1 - span.start));
	}
	return highest < 16 ? (uint8_t)highest : 0;
}

void displaced_check_module(struct code *code, struct arena *arena, struct displaced *const *ranges,
			    size_t count)
{
	struct module_check branch_check = {.code = code, .ranges = ranges, .count = count};
	struct scan scan = {.visit = check_long_branch, .context = &branch_check};

	if (count == 0)
		return;
	scan.targets = (struct extent){ranges[0]->span.start, ranges[count - 1]->span.end};
	add_filter(&scan, arena, &branch_check);
	scan.highest_digit = highest_digit_of(&branch_check);
	for (size_t i = 0; i < code->region_count; i++)
		if (code->regions[i].is_code)
			scan_long(code, code->regions[i].span, &scan);
	scan.targets = span_with_indirect_jumps(&branch_check);
	scan.visit = check_pointer;
	for (size_t i = 0; scan.targets.end != 0 && i < code->region_count; i++)
		if (!code->regions[i].is_code)
			scan_words(code, &code->regions[i], &scan);
}
