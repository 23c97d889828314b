#include "patch/x86/jump_tables.h"

#include "modules/eh_frame.h"
#include "patch/x86/lanes.h"

#define MAX_BASES 4
/* Nothing marks a table's end. This many different entries in a row for other code are past it. */
#define MAX_STRAYS 16
#define MAX_ENTRIES 65536

/*
 * Compilers load a table's address in too many ways to follow the registers. So each address that
 * the function's bytes may mention is tried as a table of each kind.
 */
struct table_search {
	const struct code *code;
	const struct function *function;
	const struct scan *scan;
	uintptr_t top; /* the module's end */
	uintptr_t got; /* on i386, what the function's position-independent addresses count from */
	uintptr_t bases[MAX_BASES]; /* besides the table itself, what entries may count from */
	size_t base_count;
};

static bool is_own_code(const struct table_search *search, uintptr_t address)
{
	return extent_holds(search->function->span, address) ||
	       extent_holds(search->function->cold, address);
}

static void visit_if_wanted(const struct table_search *search, uintptr_t target)
{
	if (extent_holds(search->scan->targets, target))
		search->scan->visit(search->scan->context, (struct candidate){.target = target});
}

ALWAYS_INLINE void walk_table(const struct table_search *search, struct cursor entries,
			      uintptr_t base, bool is_words)
{
	const size_t width = is_words ? WORD_BYTES : sizeof(int32_t);
	const size_t count = MIN_OF(cursor_left(&entries) / width, MAX_ENTRIES);
	/* A large function's tables lie in a row, and each walk goes on through all that follow. */
	const uintptr_t tail = MAX_OF(search->function->span.start, search->scan->targets.end);
	const uintptr_t tail_bytes = MAX_OF(search->function->span.end, tail) - tail;
	uintptr_t previous = 0;

	for (size_t i = 0, strays = 0; i < count && strays < MAX_STRAYS; i++) {
		uintptr_t target = distance32_at(entries.at + i * width);

		if (is_words)
			__builtin_memcpy(&target, entries.at + i * width, sizeof(target));
		target += base;
		const bool is_in_tail = target - tail < tail_bytes;
		const bool is_own = LIKELY(is_in_tail) || is_own_code(search, target);

		if (!is_own && !code_is_executable(search->code, target))
			return;
		if (is_own && !is_in_tail)
			visit_if_wanted(search, target);
		/* Zeros are everywhere, and would pass for entries that lead to the base. */
		if (is_own && target != base)
			strays = 0;
		else if (target == base || target != previous)
			strays++;
		previous = target;
	}
}

static void try_as_table(struct table_search *search, uintptr_t address)
{
	const struct code_region *region = code_region(search->code, address);

	if (is_own_code(search, address))
		visit_if_wanted(search, address);
	if (region == NULL)
		return;
	const struct cursor entries = cursor_over(region->bytes + (address - region->span.start),
						  region->span.end - address);

	/* scan_words finds the others. */
	if (region->is_code || address % WORD_BYTES != 0)
		walk_table(search, entries, 0, true);
	walk_table(search, entries, address, false);
	for (size_t i = 0; i < search->base_count; i++)
		walk_table(search, entries, search->bases[i], false);
}

static void add_base(struct table_search *search, uintptr_t base)
{
	for (size_t i = 0; i < search->base_count; i++)
		if (search->bases[i] == base)
			return;
	if (search->base_count < MAX_BASES)
		search->bases[search->base_count++] = base;
}

/* Labels whose address is taken, for tables of differences such as `&&a - &&b`. */
static void try_as_base(struct table_search *search, uintptr_t address)
{
	/* try_as_table reads each of these next, and would wait for one miss after another. */
	__builtin_prefetch((const void *)address);
	if (is_own_code(search, address) && address != search->function->span.start)
		add_base(search, address);
}

/* What `call thunk; add $n,%reg` or `call 1f; 1: pop %reg; add $n,%reg` computes, or 0. */
static uintptr_t i386_pc_relative(const uint8_t *bytes, size_t available, uintptr_t address)
{
	const size_t call_bytes = 5, longest = 12;

	if (IS_64_BIT || available < longest || bytes[0] != 0xe8)
		return 0;
	const uint8_t *add = bytes + call_bytes + ((bytes[call_bytes] & 0xf8) == 0x58);

	if (add[0] == 0x05)
		return address + call_bytes + distance32_at(add + 1);
	if (add[0] == 0x81 && (add[1] & 0xf8) == 0xc0)
		return address + call_bytes + distance32_at(add + 2);
	return 0;
}

/* `mov $address,%reg`, or an index byte that scales by a word or an int and has no base. */
static bool precedes_table_address(uint8_t byte)
{
	return (byte & 0xf8) == 0xb8 || (byte & 0x87) == 0x85;
}

static bool has_absolute_addresses(const struct table_search *search)
{
	return search->code->bias == 0 || !IS_64_BIT;
}

typedef void mention_visitor(struct table_search *search, uintptr_t address);

/* Tries what the four bytes after the one at `span.start + i` may stand for. */
ALWAYS_INLINE void try_mention(struct table_search *search, struct extent span,
			       const uint8_t *bytes, size_t i, mention_visitor *try)
{
	const size_t size = span.end - span.start;
	const uintptr_t value = distance32_at(bytes + i + 1);
	const uintptr_t computed = i386_pc_relative(bytes + i, size - i, span.start + i);

	if (modrm_is_relative(bytes[i]))
		try(search, span.start + i + 1 + sizeof(int32_t) + value);
	if (has_absolute_addresses(search) &&
	    (value - span.start < size ||
	     (value < search->top && precedes_table_address(bytes[i]))))
		try(search, value);
	if (computed != 0 && code_region(search->code, computed) != NULL) {
		search->got = computed;
		add_base(search, computed);
		try(search, computed);
	}
	if (!IS_64_BIT && search->got != 0 && search->got + value < search->top)
		try(search, search->got + value);
}

/* The lanes in which byte number `byte` of a 32-bit value fits one in `span`. */
WITH_SSE2 ALWAYS_INLINE __m128i lanes_fitting(const uint8_t *values, unsigned byte,
					      struct extent span)
{
	const uintptr_t low = span.start >> 8 * byte;

	return lanes_within(lanes_at(values + byte), low, ((span.end - 1) >> 8 * byte) - low);
}

/* A bit for at least each lane where try_mention finds anything. On i386, that may be any. */
WITH_SSE2 ALWAYS_INLINE unsigned lanes_mentioning(const struct table_search *search,
						  struct extent span, const uint8_t *bytes)
{
	__m128i found = lanes_matching(bytes, 0xc7, 0x05);

	if (!IS_64_BIT)
		return (1U << LANES) - 1;
	if (has_absolute_addresses(search))
		found |= (lanes_fitting(bytes + 1, 2, span) & lanes_fitting(bytes + 1, 3, span)) |
			 (lanes_fitting(bytes + 1, 3, (struct extent){0, search->top}) &
			  (lanes_matching(bytes, 0xf8, 0xb8) | lanes_matching(bytes, 0x87, 0x85)));
	return lanes_bits(found);
}

WITH_SSE2 ALWAYS_INLINE void each_mention(struct table_search *search, struct extent span,
					  mention_visitor *try)
{
	size_t available, i = 0;
	const uint8_t *bytes = code_bytes(search->code, span.start, &available);
	const size_t size = MIN_OF(available, span.end - span.start);

	span.end = span.start + size;
	for (; i + LANES + sizeof(int32_t) <= size; i += LANES)
		for (unsigned bits = lanes_mentioning(search, span, bytes + i); bits != 0;
		     bits &= bits - 1)
			try_mention(search, span, bytes, i + (size_t)__builtin_ctz(bits), try);
	for (; i + 1 + sizeof(int32_t) <= size; i++)
		try_mention(search, span, bytes, i, try);
}

WITH_SSE2 bool jump_tables_scan(const struct code *code, const struct function *function,
				const struct scan *scan)
{
	struct table_search search = {.code = code, .function = function, .scan = scan};
	const enum indirect_jumps in_body = scan_for_indirect_jumps(code, function->span);
	const enum indirect_jumps in_cold = scan_for_indirect_jumps(code, function->cold);
	const enum indirect_jumps jumps = MAX_OF(in_body, in_cold);

	if (jumps != JUMPS_BY_TABLE)
		return jumps != JUMPS_NONE;
	for (size_t i = 0; i < code->region_count; i++)
		search.top = MAX_OF(search.top, code->regions[i].span.end);
	each_mention(&search, function->span, try_as_base);
	each_mention(&search, function->span, try_as_table);
	each_mention(&search, function->cold, try_as_table);
	return true;
}

bool jump_tables_have_landing_pad(const struct code *code, const struct function *function,
				  struct extent span)
{
	size_t available;
	const uint8_t *bytes = code_bytes(code, function->lsda, &available);

	if (function->lsda == 0)
		return false;
	if (bytes == NULL)
		return true;
	struct cursor lsda = cursor_over(bytes, available);
	const uint8_t base_encoding = cursor_u8(&lsda);
	const uintptr_t base = base_encoding == EH_ENCODING_OMITTED
				       ? function->span.start
				       : eh_frame_pointer(&lsda, base_encoding);

	if (cursor_u8(&lsda) != EH_ENCODING_OMITTED)
		cursor_uleb(&lsda); /* where the types are */
	const uint8_t encoding = cursor_u8(&lsda);
	struct cursor sites = cursor_split(&lsda, cursor_uleb(&lsda));

	while (cursor_left(&sites) > 0) {
		eh_frame_pointer(&sites, encoding); /* the calls' start and length */
		eh_frame_pointer(&sites, encoding);
		const uintptr_t pad = eh_frame_pointer(&sites, encoding);

		cursor_uleb(&sites); /* the action */
		if (pad != 0 && extent_holds(span, base + pad))
			return true;
	}
	return sites.failed;
}
