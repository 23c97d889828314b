#include "patch/displaced.h"

#include "patch/x86/jump_tables.h"
#include "patch/x86/relocate.h"
#include "patch/x86/scan.h"

#define FILTER_BITS_PER_WINDOW 256
#define FILTER_MIN_BITS ((size_t)1 << 16)

struct moved_insn *window_insn_at(const struct window *window, uintptr_t address)
{
	for (size_t i = 0; i < window->count; i++)
		if (window->insns[i].insn.address == address)
			return &window->insns[i];
	return NULL;
}

static struct extent interior_of(const struct window *window)
{
	return (struct extent){window->span.start + 1, window->span.end};
}

static struct window refused(enum refusal refusal)
{
	return (struct window){.refusal = refusal};
}

static struct window keep(struct arena *arena, const struct insn *insns, size_t count)
{
	const struct window window = {.span = {insns[0].address, insn_end(&insns[count - 1])},
				      .insns = arena_alloc(arena, count * sizeof(*window.insns)),
				      .count = count};

	if (window.insns == NULL)
		return refused(REFUSE_NO_MEMORY);
	for (size_t i = 0; i < count; i++)
		window.insns[i].insn = insns[i];
	return window;
}

static enum refusal check_movable(const struct code *code, const struct insn *insn)
{
	if (insn->kind == INSN_BREAKPOINT)
		return REFUSE_BREAKPOINT_THERE;
	return relocate_is_possible(code, insn) ? REFUSE_NOTHING : REFUSE_UNMOVABLE;
}

struct window window_of_one(const struct code *code, struct arena *arena, uintptr_t address)
{
	struct insn insn;

	if (!code_decode(code, address, &insn))
		return refused(REFUSE_UNDECODABLE);
	const enum refusal refusal = check_movable(code, &insn);

	return refusal == REFUSE_NOTHING ? keep(arena, &insn, 1) : refused(refusal);
}

static enum refusal check_covered(const struct code *code, const struct function *function,
				  const struct insn *insn, struct window_wish wish)
{
	const bool is_last = insn_end(insn) >= wish.least.end;

	if (insn->address >= function->span.end)
		return insn_is_padding(insn) && insn_end(insn) <= function->limit
			       ? REFUSE_NOTHING
			       : REFUSE_TOO_SHORT;
	if (insn_end(insn) > function->limit)
		return REFUSE_SYMBOL_IN_PATCH;
	if (insn_is_call(insn) && !is_last)
		return REFUSE_RETURN_INTO_PATCH;
	/* A thread that is cancelled while it waits there could not be unwound from a stub. */
	if (insn->kind == INSN_SYSTEM_CALL && insn->address != wish.system_call)
		return REFUSE_SYSTEM_CALL_IN_PATCH;
	return check_movable(code, insn);
}

static struct window cover(const struct code *code, struct arena *arena,
			   const struct function *function, struct window_wish wish)
{
	struct insn insns[WINDOW_MAX_BYTES];
	size_t count = 0;

	wish.least.end = MAX_OF(wish.least.end, wish.least.start + JUMP_BYTES);
	if (function->span.start == function->span.end)
		return refused(REFUSE_UNKNOWN_SIZE);
	if (wish.least.end - wish.least.start > WINDOW_MAX_BYTES)
		return refused(REFUSE_BRANCH_INTO_PATCH);
	for (uintptr_t at = wish.least.start; at < wish.least.end; at += insns[count++].size) {
		if (!code_decode(code, at, &insns[count]))
			return refused(at < function->span.end ? REFUSE_UNDECODABLE
							       : REFUSE_TOO_SHORT);
		const enum refusal refusal = check_covered(code, function, &insns[count], wish);

		if (refusal != REFUSE_NOTHING)
			return refused(refusal);
	}
	return count > 0 ? keep(arena, insns, count) : refused(REFUSE_TOO_SHORT);
}

struct inquiry {
	struct code *code;
	struct window *window;
	uintptr_t intruder;
};

static void judge_branch(void *context, struct candidate candidate)
{
	struct inquiry *inquiry = context;
	struct window *window = inquiry->window;
	struct insn insn;

	if (extent_holds(window->span, candidate.opcode))
		return;
	const enum verdict verdict = scan_confirm(inquiry->code, candidate, &insn);

	if (verdict == VERDICT_TRUE) {
		window->refusal = REFUSE_BRANCH_INTO_PATCH;
		inquiry->intruder = insn_end(&insn);
	} else if (verdict == VERDICT_DOUBTFUL && window->refusal == REFUSE_NOTHING) {
		window->refusal = REFUSE_DOUBTFUL_BRANCH;
	}
}

static void judge_table_entry(void *context, struct candidate candidate)
{
	struct window *window = context;

	if (candidate.target != window->span.start &&
	    window_insn_at(window, candidate.target) != NULL)
		window->refusal = REFUSE_TABLE_INTO_PATCH;
}

/* Jumps within a window move with it, if they lead to an instruction. Addresses of it do not. */
static bool leads_into_itself(const struct window *window)
{
	for (size_t i = 0; i < window->count; i++) {
		const struct insn *insn = &window->insns[i].insn;

		if (insn->relative_at != 0 && extent_holds(interior_of(window), insn->target) &&
		    (!insn_is_direct_jump(insn) || window_insn_at(window, insn->target) == NULL))
			return true;
	}
	return false;
}

struct window window_for_jump(struct code *code, struct arena *arena,
			      const struct function *function, struct window_wish wish,
			      uintptr_t *intruder)
{
	struct window window = cover(code, arena, function, wish);
	struct inquiry inquiry = {.code = code, .window = &window};
	const struct scan scan = {
		.targets = interior_of(&window), .visit = judge_branch, .context = &inquiry};
	const struct scan tables = {
		.targets = scan.targets, .visit = judge_table_entry, .context = &window};

	*intruder = 0;
	if (window.refusal != REFUSE_NOTHING)
		return window;
	if (leads_into_itself(&window))
		return refused(REFUSE_BRANCH_INTO_PATCH);
	if (tables_have_landing_pad(code, function, interior_of(&window)))
		return refused(REFUSE_LANDING_PAD_IN_PATCH);
	if (window.count > 1)
		window.fears_pointers = tables_scan(code, function, &tables);
	if (window.refusal == REFUSE_NOTHING)
		scan_short(code, (struct extent){0, UINTPTR_MAX}, &scan);
	*intruder = inquiry.intruder;
	return window;
}

struct window window_around(struct code *code, struct arena *arena, const struct insn *inner,
			    struct extent free)
{
	struct window_wish wish = {.least.end = insn_end(inner), .system_call = inner->address};
	struct function function = {0};
	struct insn first;
	uintptr_t intruder;

	if (!code->function_at(code, inner->address, &function))
		return refused(REFUSE_UNKNOWN_SIZE);
	free.start = MAX_OF(free.start, function.span.start);
	for (uintptr_t at = MAX_OF(free.start, inner->address - JUMP_BYTES);
	     at <= inner->address && code_insn_holding(code, at, &first); at = insn_end(&first)) {
		if (first.address < free.start)
			continue;
		wish.least.start = first.address;
		function.limit = MIN_OF(free.end, code->start_after(code, first.address));
		const struct window window =
			window_for_jump(code, arena, &function, wish, &intruder);

		if (window.refusal == REFUSE_NOTHING)
			return window;
	}
	return refused(REFUSE_TOO_SHORT);
}

struct module_inquiry {
	struct code *code;
	struct window *const *windows;
	size_t count;
};

static struct window *window_near(const struct module_inquiry *all, uintptr_t address)
{
	size_t low = 0, high = all->count;

	while (high - low > 1) {
		const size_t middle = low + (high - low) / 2;

		if (all->windows[middle]->span.start <= address)
			low = middle;
		else
			high = middle;
	}
	return all->windows[low];
}

static void judge_pointer(void *context, struct candidate candidate)
{
	struct window *window = window_near(context, candidate.target);

	if (window->fears_pointers)
		judge_table_entry(window, candidate);
}

static void judge_long_branch(void *context, struct candidate candidate)
{
	const struct module_inquiry *all = context;
	struct inquiry inquiry = {.code = all->code, .window = window_near(all, candidate.target)};

	if (extent_holds(interior_of(inquiry.window), candidate.target))
		judge_branch(&inquiry, candidate);
}

/* From the first window that fears pointers to the last one. */
static struct extent span_fearing_pointers(const struct module_inquiry *all)
{
	struct extent span = {0};

	for (size_t i = 0; i < all->count; i++)
		if (all->windows[i]->fears_pointers)
			span = (struct extent){span.end != 0 ? span.start
							     : all->windows[i]->span.start,
					       all->windows[i]->span.end};
	return span;
}

/* Without memory for it, the scan is only slower. */
static void add_filter(struct scan *scan, struct arena *arena, const struct module_inquiry *all)
{
	size_t bits = FILTER_MIN_BITS;

	while (bits / FILTER_BITS_PER_WINDOW < all->count)
		bits *= 2;
	uint8_t *filter = arena_alloc(arena, bits / 8);

	scan->filter = filter;
	scan->filter_mask = bits - 1;
	for (size_t i = 0; filter != NULL && i < all->count; i++) {
		const struct extent interior = interior_of(all->windows[i]);

		for (uintptr_t at = interior.start; at < interior.end; at++)
			filter[(at & scan->filter_mask) / 8] |= (uint8_t)(1U << at % 8);
	}
}

void windows_check_module(struct code *code, struct arena *arena, struct window *const *windows,
			  size_t count)
{
	struct module_inquiry inquiry = {.code = code, .windows = windows, .count = count};
	struct scan scan = {.visit = judge_long_branch, .context = &inquiry};

	if (count == 0)
		return;
	scan.targets = (struct extent){windows[0]->span.start, windows[count - 1]->span.end};
	add_filter(&scan, arena, &inquiry);
	for (size_t i = 0; i < code->region_count; i++)
		if (code->regions[i].is_code)
			scan_long(code, code->regions[i].span, &scan);
	scan.targets = span_fearing_pointers(&inquiry);
	scan.visit = judge_pointer;
	for (size_t i = 0; scan.targets.end != 0 && i < code->region_count; i++)
		if (!code->regions[i].is_code)
			scan_words(code, &code->regions[i], &scan);
}
