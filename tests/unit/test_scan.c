/* The quick ways through code, held against plain ones. Built for both word sizes. */
#include <string.h>

#include "code_fixture.h"
#include "patch/x86/jump_tables.h"
#include "patch/x86/shape.h"

#define BASE 0x12340000
#define SHAPE_ROUNDS 300000

static struct fixture fixture;
static uint8_t bytes[5000];
static struct candidate found[sizeof(bytes)];
static size_t found_count;

static void keep(void *context, struct candidate candidate)
{
	(void)context;
	found[found_count++] = candidate;
}

/* Three times in four, one of `likely`. */
static uint8_t draw(const char *likely)
{
	return (uint8_t)(random() % 4 != 0 ? likely[(size_t)random() % strlen(likely)] : random());
}

/* The size and whether it is a nop. With fewer bytes than the longest, capstone is always asked. */
static size_t verdict_on(const uint8_t *code, size_t available)
{
	struct insn insn;

	if (!decode(code, available, BASE, &insn) || insn.size == INSN_MAX_BYTES)
		return 0;
	return 2U * insn.size + (insn.kind == INSN_NOP && IS_64_BIT);
}

START_TEST(one_shape_has_one_size)
{
	size_t shaped = 0;

	for (long round = 0; round < SHAPE_ROUNDS; round++) {
		uint8_t code[INSN_MAX_BYTES];
		const size_t lead = (size_t)random() % 4;

		for (size_t i = 0; i < sizeof(code); i++)
			code[i] = i < lead ? draw("\x0f\x0f\x0f\x48\x41\x66\x67\xf2\xf3\xf0\x64")
					   : (uint8_t)random();
		const size_t shape = shape_bytes(code, sizeof(code));
		const size_t first = verdict_on(code, sizeof(code));

		for (size_t i = shape; shape != 0 && i < sizeof(code); i++)
			code[i] = draw("\x01\x04\x20\xff");
		if (verdict_on(code, sizeof(code) - 1) != first ||
		    verdict_on(code, sizeof(code)) != first)
			ck_abort_msg("%02x %02x %02x %02x %02x %02x", code[0], code[1], code[2],
				     code[3], code[4], code[5]);
		shaped += shape != 0;
	}
	ck_assert_uint_gt(shaped, SHAPE_ROUNDS / 2);
}
END_TEST

static bool is_long_opcode(size_t at)
{
	const uint8_t before = at > 0 ? bytes[at - 1] : 0;

	return bytes[at] == 0xe8 || bytes[at] == 0xe9 || (before == 0x0f && bytes[at] >> 4 == 8) ||
	       (before == 0x8d && modrm_is_relative(bytes[at]));
}

START_TEST(every_long_branch_is_found_once)
{
	const char *const mixes[] = {"\xe8", "\x90\x90\x90\x90\x90\xe9", "\x0f\x84\x8d\x05\x90"};
	const struct scan scan = {.targets = {0, UINTPTR_MAX}, .visit = keep};

	for (size_t size = 1; size <= sizeof(bytes); size += 1 + size / 16) {
		size_t expected = 0;

		for (size_t i = 0; i < size; i++)
			bytes[i] = draw(mixes[size % COUNT_OF(mixes)]);
		fixture_begin(&fixture, (struct extent){BASE, BASE + size}, bytes);
		found_count = 0;
		scan_long(&fixture.plan.code, fixture.plan.code.regions[0].span, &scan);
		for (size_t at = 0; at + 5 <= size; at++) {
			const uintptr_t target = BASE + at + 5 + distance32_at(bytes + at + 1);

			if (!is_long_opcode(at) || target == UINTPTR_MAX)
				continue;
			if (found[expected].opcode != BASE + at || found[expected].target != target)
				ck_abort_msg("%zu of %zu bytes", at, size);
			expected++;
		}
		ck_assert_uint_eq(found_count, expected);
	}
}
END_TEST

static size_t branches_to_digits_up_to(uintptr_t highest, struct scan scan)
{
	size_t count = 0;

	found_count = 0;
	scan_long(&fixture.plan.code, fixture.plan.code.regions[0].span, &scan);
	for (size_t i = 0; i < found_count; i++)
		count += found[i].target % 16 - 1 < highest;
	return count;
}

START_TEST(unused_digits_hide_no_other_branch)
{
	const struct scan all = {.targets = {0, UINTPTR_MAX}, .visit = keep};

	for (size_t size = 1000; size <= sizeof(bytes); size += 999) {
		for (size_t i = 0; i < size; i++)
			bytes[i] = draw("\x0f\x84\xe8\xe9");
		fixture_begin(&fixture, (struct extent){BASE + size, BASE + 2 * size}, bytes);
		for (uint8_t highest = 1; highest < 16; highest++) {
			const size_t expected = branches_to_digits_up_to(highest, all);
			const size_t unfiltered = found_count;
			struct scan some = all;

			some.highest_digit = highest;
			ck_assert_uint_eq(branches_to_digits_up_to(highest, some), expected);
			ck_assert_uint_lt(found_count, unfiltered);
		}
	}
}
END_TEST

START_TEST(an_address_that_is_taken_is_no_branch)
{
	/* lea 9; call 13; je 18 */
	static const uint8_t code[] = {0x8d, 0x05, 3, 0, 0, 0, 0xe8, 2, 0, 0, 0, 0x74, 5};
	const struct extent span = {(uintptr_t)code, (uintptr_t)code + sizeof(code)};

	for (size_t i = 0; i < 20; i++)
		ck_assert(scan_may_branch_to(span, span.start + i) == (i == 13 || i == 18));
}
END_TEST

#define FUNCTION_BYTES 80
#define TABLE 128
#define HARMLESS_ENTRIES 100

static void put_32(size_t at, uintptr_t value)
{
	const uint32_t low = (uint32_t)value;

	memcpy(bytes + at, &low, sizeof(low));
}

/* A function that mentions `value` after `byte` at `at`, and a long table that leads into it. */
static bool finds_table(size_t at, uint8_t byte, uintptr_t value, uintptr_t base, size_t width)
{
	const struct function function = {.span = {BASE, BASE + FUNCTION_BYTES}};
	const struct scan scan = {.targets = {BASE + 1, BASE + 5}, .visit = keep};

	memset(bytes, 0, sizeof(bytes));
	memset(bytes, 0x90, FUNCTION_BYTES);
	memcpy(bytes, (const uint8_t[]){0xff, 0xe0}, 2); /* jmp *%rax */
	bytes[at] = byte;
	put_32(at + 1, value);
	for (size_t i = 0; i <= HARMLESS_ENTRIES; i++)
		put_32(TABLE + i * width, BASE + (i < HARMLESS_ENTRIES ? 10 + i % 50 : 4) - base);
	fixture_begin(&fixture, (struct extent){BASE, BASE + sizeof(bytes)}, bytes);
	found_count = 0;
	ck_assert(jump_tables_scan(&fixture.plan.code, &function, &scan));
	return found_count > 0 && found[0].target == BASE + 4;
}

START_TEST(a_table_is_found_wherever_it_is_mentioned)
{
	for (size_t at = 2; at + 5 <= FUNCTION_BYTES; at++) {
		ck_assert(finds_table(at, 0xc5, BASE + TABLE, 0, WORD_BYTES));
		ck_assert(finds_table(at, 0xba, BASE + TABLE, BASE + TABLE, 4));
		ck_assert(finds_table(at, 0x68, BASE + 4, 0, WORD_BYTES));
		ck_assert(!finds_table(at, 0x68, BASE + TABLE, 0, WORD_BYTES));
		ck_assert(finds_table(at, 0x15, TABLE - (at + 5), BASE + TABLE, 4) == IS_64_BIT);
	}
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("scan");

	tcase_add_test(tests, one_shape_has_one_size);
	tcase_add_test(tests, every_long_branch_is_found_once);
	tcase_add_test(tests, unused_digits_hide_no_other_branch);
	tcase_add_test(tests, an_address_that_is_taken_is_no_branch);
	tcase_add_test(tests, a_table_is_found_wherever_it_is_mentioned);
	return run_case("scan", tests);
}
