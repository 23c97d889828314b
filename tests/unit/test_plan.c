/* Byte sequences, and what the planner must make of each. Built for both word sizes. */
#include <string.h>

#include "code_fixture.h"

#define BASE 0x1000

/*
 * In `code`, { } enclose the probed function, and ( ) another one. Bytes outside are padding or
 * data. `90*n` repeats a byte n times, in decimal. The first byte is at BASE.
 */
struct row {
	const char *name;
	const char *code;
	enum refusal jump;
	unsigned moved; /* bytes that a jump moves */
	enum refusal trap, leapfrog;
	bool counts_loops;      /* under ENGINE_JUMP */
	enum patch_kind helper; /* the second patch under ENGINE_AUTO */
	unsigned lsda;          /* its offset */
};

#define NO_ENGINE(why) .jump = (why), .trap = (why), .leapfrog = (why)
#define NO_LEAP .leapfrog = REFUSE_NO_SECOND_BREAKPOINT

static const struct row rows[] = {
	{"pushes", "{ 55 53 56 57 51 52 c3 }", .moved = 5},
	{"one long instruction", "{ c7 44 24 08 01 00 00 00 c3 }", .moved = 8},
	{"endbr stays", "{ f3 0f 1e fa 55 89 e5 31 c0 5d c3 }", .moved = 5},
	{"endbr leaves no room", "{ f3 0f 1e fa 31 c0 c3 } ( c3 )", .jump = REFUSE_TOO_SHORT},
	{"nothing but endbr", "{ f3 0f 1e fa } ( 31 c0 c3 )", NO_ENGINE(REFUSE_TOO_SHORT)},
	{"a return and nops", "{ c3 } 0f 1f 40 00 ( c3 )", .moved = 5, NO_LEAP},
	{"a return and int3", "{ c3 } cc cc cc cc ( c3 )", .moved = 5, NO_LEAP},
	{"too little padding", "{ 31 c0 c3 } 90 ( c3 c3 )", .jump = REFUSE_TOO_SHORT},
	{"unnamed code after it", "{ 31 c0 c3 } 31 c0 c3 90*8", .jump = REFUSE_TOO_SHORT},
	{"the segment ends", "{ 31 c0 c3 }", .jump = REFUSE_TOO_SHORT},
	{"no size", "{ } 55 53 56 57 51 52 c3", .jump = REFUSE_UNKNOWN_SIZE},
	{"a call first", "{ e8 01 00 00 00 c3 } ( c3 )", .moved = 5},
	{"a call to itself", "{ e8 fb ff ff ff c3 }", .moved = 5, NO_LEAP},
	{"a call last", "{ 53 e8 02 00 00 00 5b c3 } ( c3 )", .moved = 6},
	{"a short call", "{ 53 ff d0 5b 31 c0 c3 }", .jump = REFUSE_RETURN_INTO_PATCH},
	{"a call through the stack", "{ 53 ff 54 24 10 5b c3 }", .moved = 5},
	{"a call from below the stack", "{ 3e ff 54 24 f8 c3 }", NO_ENGINE(REFUSE_UNMOVABLE)},
	{"an indirect jump", "{ ff e0 } 90*6", .moved = 5, NO_LEAP},
	{"a jump to itself", "{ eb fe } 90*6", .moved = 5, NO_LEAP},
	{"a short jump", "{ eb 06 } 90*6 ( c3 )", .moved = 5},
	{"jrcxz", "{ e3 03 31 c0 c3 c3 }", .moved = 5},
	{"a system call", "{ 31 c0 cd 80 31 c0 c3 }", .jump = REFUSE_SYSTEM_CALL_IN_PATCH},
	{"xbegin", "{ c7 f8 00 00 00 00 c3 }", NO_ENGINE(REFUSE_UNMOVABLE)},
	{"a debugger's breakpoint", "{ cc 89 e5 31 c0 c3 }", NO_ENGINE(REFUSE_BREAKPOINT_THERE)},
	{"a later breakpoint", "{ 55 cc 31 c0 5d c3 }", .jump = REFUSE_BREAKPOINT_THERE},
	{"no instruction", "{ ff ff 90 90 90 c3 }", NO_ENGINE(REFUSE_UNDECODABLE)},
	{"none later", "{ 55 ff ff 90 90 c3 }", .jump = REFUSE_UNDECODABLE},
	{"a neighbour's short jump", "( eb 01 ) { 55 53 31 c0 5b 5d c3 }",
	 .jump = REFUSE_BRANCH_INTO_PATCH},
	{"a neighbour's jump to the entry", "( eb 00 ) { 55 53 31 c0 5b 5d c3 }", .moved = 5},
	{"a far neighbour's jump", "( e9 c9 00 00 00 ) 90*200 { 55 53 31 c0 5b 5d c3 }",
	 .jump = REFUSE_BRANCH_INTO_PATCH},
	{"a far neighbour's branch", "( 90*70 0f 84 cc 00 00 00 ) 90*200 { 55 53 31 c0 5b 5d c3 }",
	 .jump = REFUSE_BRANCH_INTO_PATCH},
	{"a far neighbour's call", "{ 55 53 31 c0 5b 5d c3 } 90*200 ( e8 2d ff ff ff )",
	 .jump = REFUSE_BRANCH_INTO_PATCH},
	{"a jump within an operand", "( b8 00 00 eb 01 ) { 55 53 31 c0 5b 5d c3 }", .moved = 5},
	{"a jump in unknown code", "eb 01 { 55 53 31 c0 5b 5d c3 }",
	 .jump = REFUSE_DOUBTFUL_BRANCH},
	{"a jump after an unknown instruction", "( ff ff eb 01 ) { 55 53 31 c0 5b 5d c3 }",
	 .jump = REFUSE_DOUBTFUL_BRANCH},
	{"a jump over a lock prefix", "{ 74 01 f0 ff 00 c3 }", .jump = REFUSE_BRANCH_INTO_PATCH},
	{"a jump within the moved bytes", "{ 74 02 31 c0 c3 }", .moved = 5},
	{"a short loop into the entry", "{ 31 c0 01 c8 ff c9 75 fa c3 }", .moved = 8},
	{"a long loop into the entry", "{ 31 c0 01 c8 f8*80 75 ac c3 }",
	 .jump = REFUSE_BRANCH_INTO_PATCH},
	{"a short loop at the entry", "{ 01 c8 01 c8 ff c9 75 f8 c3 }", .moved = 8},
	{"a loop with a call", "{ 01 c8 01 c8 01 c8 ff d2 ff c9 01 c8 75 f2 c3 }", .moved = 6,
	 .helper = PATCH_JUMP},
	{"a loop with no room for a detour", "{ 01 c8 01 c8 01 c8 ff d2 eb f6 } ( c3 )", .moved = 6,
	 .counts_loops = true, .helper = PATCH_BREAKPOINT},
	{"a long jump to the entry", "{ 01 c8 01 c8 01 c8 0f 85 f4 ff ff ff c3 }", .moved = 6,
	 .helper = PATCH_RETARGET},
	{"recursion", "{ 01 c8 01 c8 01 c8 e8 f5 ff ff ff c3 }", .moved = 6},
	{"a landing pad", "{ 55 53 31 c0 5b 5d c3 } 90 ff ff 01 04 00 01 02 00", .lsda = 8,
	 .jump = REFUSE_LANDING_PAD_IN_PATCH},
	{"a later landing pad", "{ 55 53 31 c0 5b 5d c3 } 90 ff ff 01 04 00 01 05 00", .lsda = 8,
	 .moved = 5},
#ifdef __x86_64__
	{"a RIP-relative store", "{ c7 05 00 01 00 00 01 00 00 00 c3 }", .moved = 10},
	{"an EIP-relative load", "{ 67 8b 05 00 01 00 00 c3 }", NO_ENGINE(REFUSE_UNMOVABLE)},
	{"the TLS call", "{ 66 66 48 e8 01 00 00 00 c3 } ( c3 )", .moved = 8},
	{"a signal return", "{ 48 c7 c0 0f 00 00 00 0f 05 }", NO_ENGINE(REFUSE_SIGNAL_RETURN)},
	{"an address of the second byte", "( 48 8d 05 02 00 00 00 c3 ) { 55 53 31 c0 5b 5d c3 }",
	 .jump = REFUSE_BRANCH_INTO_PATCH},
	{"a table of distances", "{ 55 53 31 c0 90 48 8d 15 04 00 00 00 ff e0 } 90 90 f2 ff ff ff",
	 .jump = REFUSE_TABLE_INTO_PATCH},
	{"a harmless table", "{ 55 53 31 c0 90 48 8d 15 04 00 00 00 ff e0 } 90 90 f5 ff ff ff",
	 .moved = 5},
	{"a table of addresses", "{ 55 53 31 c0 90 ff 24 c5 0c 10 00 00 } 02 10 00*6",
	 .jump = REFUSE_TABLE_INTO_PATCH},
#else
	{"padding by lea", "{ c3 } 8d b4 26 00 00 00 00 ( c3 )", .moved = 8, NO_LEAP},
	{"a lea that is no padding", "{ c3 } 8d 74 26 01 ( c3 )", .jump = REFUSE_TOO_SHORT,
	 NO_LEAP},
	{"a 16-bit jump", "{ 66 e9 01 00 90 c3 }", NO_ENGINE(REFUSE_UNMOVABLE)},
	{"a signal return", "{ b8 ad 00 00 00 cd 80 }", NO_ENGINE(REFUSE_SIGNAL_RETURN)},
	{"padding that looks like a branch", "( c3 ) 8d 74 26 00 90*34 { 55 53 31 c0 5b 5d c3 }",
	 .moved = 5},
	{"a table of addresses", "{ 55 53 31 c0 90 ff 24 85 0c 10 00 00 } 02 10 00 00",
	 .jump = REFUSE_TABLE_INTO_PATCH},
	{"a table that counts from the GOT",
	 "{ 55 53 31 c0 90 e8 00 00 00 00 5b 81 c3 14 00 00 00 03 9c 83 fc ff ff ff ff e3 } "
	 "e4 ff ff ff 00 00 00 00",
	 .jump = REFUSE_TABLE_INTO_PATCH},
#endif
};

static struct fixture fixture;
static struct probe_request request;

/* Returns the number of the probed function. */
static size_t load(const char *text)
{
	static uint8_t bytes[512];
	size_t size = 0, probed = 0;

	arena_deinit(&fixture.arena);
	fixture.function_count = 0;
	for (char *end; *text != '\0'; text++) {
		if (*text == '{')
			probed = fixture.function_count;
		if (*text == '{' || *text == '(')
			fixture.functions[fixture.function_count].start = BASE + size;
		else if (*text == '}' || *text == ')')
			fixture.functions[fixture.function_count++].end = BASE + size;
		if (strchr("{}() ", *text) != NULL)
			continue;
		const uint8_t byte = (uint8_t)strtoul(text, &end, 16);

		for (unsigned long n = *end == '*' ? strtoul(end + 1, &end, 10) : 1; n > 0; n--)
			bytes[size++] = byte;
		text = end - 1;
	}
	fixture_begin(&fixture, (struct extent){BASE, BASE + size}, bytes);
	return probed;
}

static void plan_one(const struct function *function, enum engine_choice choice)
{
	request = (struct probe_request){.address = function->span.start, .choice = choice};
	plan_probe(&fixture.plan, &request, function);
	plan_finish(&fixture.plan);
}

static void expect(const struct row *row, enum engine_choice choice, enum patch_engine engine,
		   enum refusal refusal)
{
	struct function function = fixture_function(&fixture, load(row->code));

	function.lsda = row->lsda != 0 ? BASE + row->lsda : 0;
	plan_one(&function, choice);
	ck_assert_msg(request.refusal == refusal, "%s, choice %d: '%s', not '%s'", row->name,
		      choice, refusal_text(request.refusal), refusal_text(refusal));
	ck_assert_msg(request.engine == engine, "%s: engine %d", row->name, request.engine);
	ck_assert_msg(request.counts_loops == (row->counts_loops && choice == ENGINE_JUMP),
		      "%s, choice %d: loops", row->name, choice);
}

static void expect_named(const struct row *row, enum engine_choice choice, enum patch_engine engine,
			 enum refusal refusal)
{
	expect(row, choice, refusal == REFUSE_NOTHING ? engine : PATCH_ENGINE_NONE, refusal);
}

START_TEST(plans_each_sequence)
{
	const struct row *row = &rows[_i];
	const struct patch_list *list = &fixture.plan.list;

	expect_named(row, ENGINE_JUMP, PATCH_ENGINE_JUMP, row->jump);
	expect_named(row, ENGINE_TRAP, PATCH_ENGINE_TRAP, row->trap);
	expect_named(row, ENGINE_LEAPFROG, PATCH_ENGINE_LEAPFROG, row->leapfrog);
	if (row->trap != REFUSE_NOTHING) {
		expect(row, ENGINE_AUTO, PATCH_ENGINE_NONE, row->trap);
	} else if (row->jump != REFUSE_NOTHING) {
		expect(row, ENGINE_AUTO, PATCH_ENGINE_TRAP, row->jump);
	} else {
		expect(row, ENGINE_AUTO, PATCH_ENGINE_JUMP, REFUSE_NOTHING);
		const struct extent moved = list->patches[0]->displaced.span;

		ck_assert_msg(moved.end - moved.start == row->moved, "%s: moved", row->name);
		ck_assert_msg((list->count > 1 ? list->patches[1]->kind : PATCH_NONE) ==
				      row->helper,
			      "%s: helper", row->name);
	}
}
END_TEST

static enum refusal refusal_at(uintptr_t address, uintptr_t limit)
{
	load("{ b8 01 00 00 00 55 53 31 c0 5b 5d c3 }");
	plan_one(&(struct function){.span = {address, BASE + 12}, .limit = limit}, ENGINE_JUMP);
	return request.refusal;
}

START_TEST(checks_the_address)
{
	ck_assert_int_eq(refusal_at(BASE + 5, BASE + 12), REFUSE_NOTHING);
	ck_assert_int_eq(refusal_at(BASE + 5, BASE + 7), REFUSE_SYMBOL_IN_PATCH);
	ck_assert_int_eq(refusal_at(BASE + 1, BASE + 12), REFUSE_MID_INSTRUCTION);
	ck_assert_int_eq(refusal_at(BASE - 1, BASE + 12), REFUSE_NOT_CODE);
}
END_TEST

START_TEST(only_its_own_parts_skip_the_probe)
{
	const char *const code = "( e9 00 00 00 00 ) { 55 53 31 c0 5b 5d c3 }";
	const struct extent other = {BASE, BASE + 5};
	const struct function stranger = fixture_function(&fixture, load(code));
	struct function relatives[2] = {stranger, stranger};

	plan_one(&stranger, ENGINE_AUTO);
	ck_assert_uint_eq(fixture.plan.list.count, 1);
	relatives[0].cold = other;
	relatives[1].forwarders = &(const struct forwarder){.span = other};
	for (size_t i = 0; i < COUNT_OF(relatives); i++) {
		load(code);
		plan_one(&relatives[i], ENGINE_AUTO);
		ck_assert_uint_eq(fixture.plan.list.count, 2);
		ck_assert_int_eq(fixture.plan.list.patches[0]->kind, PATCH_RETARGET);
	}
}
END_TEST

START_TEST(looks_for_pointers_among_the_data)
{
	const char *const codes[] = {"{ 55 53 31 c0 90 ff e0 }", "{ 55 53 31 c0 90 c3 }"};
	const uintptr_t bias = 0x800, words[] = {BASE + 2, BASE + 2 - bias, BASE + 3, BASE};

	for (size_t i = 0; i < COUNT_OF(codes) * COUNT_OF(words); i++) {
		const struct function function = fixture_function(&fixture, load(codes[i / 4]));
		struct code *code = &fixture.plan.code;

		code->bias = bias;
		code->regions[code->region_count++] =
			(struct code_region){.span = {2 * BASE, 2 * BASE + WORD_BYTES},
					     .bytes = (const void *)&words[i % 4]};
		plan_one(&function, ENGINE_JUMP);
		ck_assert_int_eq(request.refusal, i < 2 ? REFUSE_TABLE_INTO_PATCH : REFUSE_NOTHING);
	}
}
END_TEST

START_TEST(every_refusal_has_words)
{
	for (enum refusal refusal = REFUSE_NOTHING + 1; refusal < REFUSALS; refusal++)
		ck_assert_uint_gt(strlen(refusal_text(refusal)), 10);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("plan");

	tcase_add_loop_test(tests, plans_each_sequence, 0, COUNT_OF(rows));
	tcase_add_test(tests, checks_the_address);
	tcase_add_test(tests, looks_for_pointers_among_the_data);
	tcase_add_test(tests, only_its_own_parts_skip_the_probe);
	tcase_add_test(tests, every_refusal_has_words);
	return run_case("plan", tests);
}
