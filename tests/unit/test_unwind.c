/* Unwind rules from bytes, and the plain walk against glibc's backtrace. */
#include <alloca.h>
#include <execinfo.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "arch/cpu.h"
#include "run_case.h"

#include "modules/loaded.h"
#include "unwind/compact_rule.h"
#include "unwind/dwarf_walk.h"

#define START 0x1000
#define MAX_FRAMES 64

struct rule_case {
	const char *instructions;
	size_t size;
	uintptr_t offset;
	bool is_readable;
	struct compact_rule rule;
};

#define CODE(bytes) bytes, sizeof(bytes) - 1
/* push %rbp at 0; mov %rsp, %rbp at 1; an epilogue from 20 to 22, in the middle. */
#define FRAMED CODE("\x41\x0e\x10\x86\x02\x43\x0d\x06\x50\x0a\x0c\x07\x08\xc6\x42\x0b")
/* Pushes at 0, 1 and 3, and then a frame too large for a one-byte offset. */
#define PUSHES CODE("\x41\x0e\x10\x41\x0e\x18\x42\x0e\x20\x44\x0e\x80\x01")

static const struct rule_case rule_cases[] = {
	{CODE(""), 0, true, {1, 0, COMPACT_FROM_SP}},
	{FRAMED, 0, true, {1, 0, COMPACT_FROM_SP}},
	{FRAMED, 1, true, {2, 2, COMPACT_FROM_SP}},
	{FRAMED, 19, true, {2, 2, COMPACT_FROM_BP}},
	{FRAMED, 21, true, {1, 0, COMPACT_FROM_SP}},
	{FRAMED, 22, true, {2, 2, COMPACT_FROM_BP}},
	{PUSHES, 1, true, {2, 0, COMPACT_FROM_SP}},
	{PUSHES, 3, true, {3, 0, COMPACT_FROM_SP}},
	{PUSHES, 4, true, {4, 0, COMPACT_FROM_SP}},
	{PUSHES, 8, true, {16, 0, COMPACT_FROM_SP}},
	/* A realigned stack: the CFA is *(%rbp - 8), and %rbp is saved at %rbp. */
	{CODE("\x0f\x03\x76\x78\x06\x10\x06\x02\x76\x00"), 0, true, {1, 1, COMPACT_REALIGNED}},
	/* The CFA in %rbx; a frame of 1 MiB; %rbp saved outside the frame. */
	{CODE("\x0d\x03"), 0, true, {0, 0, COMPACT_NONE}},
	{CODE("\x0e\x80\x80\x40"), 0, true, {0, 0, COMPACT_NONE}},
	{CODE("\x86\x05"), 0, true, {0, 0, COMPACT_NONE}},
	/* Cut short; nothing to restore; nested too deep; an unknown instruction. */
	{CODE("\x0e\x80"), 0, false, {0}},
	{CODE("\x0b"), 0, false, {0}},
	{CODE("\x0a\x0a\x0a\x0a"), 0, false, {0}},
	{CODE("\x3f"), 0, false, {0}},
};

START_TEST(rules_become_shortcuts)
{
	const struct rule_case *expected = &rule_cases[_i];
	struct frame frame = {
		.kind = FRAME_DESCRIBED,
		.fde = {.start = START,
			.initial_instructions = cursor_over(CODE("\x0c\x07\x08\x90\x01")),
			.instructions = cursor_over(expected->instructions, expected->size),
			.code_alignment = 1,
			.data_alignment = -8,
			.return_column = CPU_PC},
	};

	ck_assert_int_eq(cfi_row_at(&frame.fde, START + expected->offset, &frame.row),
			 expected->is_readable);
	if (expected->is_readable) {
		const struct compact_rule rule = compact_rule_of(&frame);

		ck_assert_mem_eq(&rule, &expected->rule, sizeof(rule));
	}
}
END_TEST

START_TEST(expressions_never_fault)
{
	const struct stack_memory memory = {0};
	struct frame_state state = {.known = 1U << CPU_SP | 1U << CPU_PC, .memory = &memory};
	const uintptr_t unmapped =
		(uintptr_t)mmap(NULL, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uintptr_t result = 0;

	/* The PLT's rule: sp + 8, and 8 more from byte 11 of an entry. */
	state.registers.value[CPU_SP] = 1000;
	state.registers.value[CPU_PC] = 0x102b;
	ck_assert(expression_evaluate(
		cursor_over(CODE("\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22")), &state, 0,
		&result));
	ck_assert_uint_eq(result, 1016);

	ck_assert(!expression_evaluate(cursor_over(CODE("\x06")), &state, unmapped, &result));
	ck_assert(!expression_evaluate(cursor_over(CODE("\x73\x00")), &state, 0, &result));
	ck_assert(!expression_evaluate(cursor_over(CODE("\x22")), &state, 0, &result));
	ck_assert(!expression_evaluate(cursor_over(CODE("\x12\x12\x12\x12\x12\x12\x12\x12")),
				       &state, 0, &result));
}
END_TEST

START_TEST(a_number_that_overflows_is_refused)
{
	struct cursor largest = cursor_over(CODE("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"));
	struct cursor too_large = cursor_over(CODE("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02"));
	struct cursor negative = cursor_over(CODE("\x80\x7f"));

	ck_assert_uint_eq(cursor_uleb(&largest), UINT64_MAX);
	ck_assert_int_eq(cursor_sleb(&negative), -128);
	ck_assert_uint_eq(cursor_uleb(&too_large), 0);
	ck_assert(too_large.failed && !largest.failed && !negative.failed);
}
END_TEST

static void *by_glibc[MAX_FRAMES];
static uintptr_t by_walk[MAX_FRAMES];
static size_t glibc_count, walk_count;
static enum walk_result walk_end;

static void walk_both_ways(int signal)
{
	struct registers registers = {{0}};
	struct stack_memory memory;
	struct dwarf_walk walk;

	(void)signal;
	glibc_count = (size_t)backtrace(by_glibc, MAX_FRAMES);
	stack_memory_init(&memory);
	registers_capture(&registers);
	for (walk_end = dwarf_walk_start(&walk, &memory, &registers, true);
	     walk_end == WALK_ON && walk_count < MAX_FRAMES; walk_end = dwarf_walk_step(&walk))
		by_walk[walk_count++] = dwarf_walk_pc(&walk);
}

NOINLINE static int insert_path(size_t depth)
{
	volatile char *room = alloca(16 * depth + 1);

	room[0] = (char)(depth > 0 ? insert_path(depth - 1) : raise(SIGUSR1));
	return room[0];
}

START_TEST(the_walk_crosses_a_signal_frame_as_backtrace_does)
{
	static char alternate[1 << 17];
	const struct sigaction action = {.sa_handler = walk_both_ways,
					 .sa_flags = _i ? SA_ONSTACK : 0};

	ck_assert(loaded_refresh(NULL));
	stack_memory_note_process(getauxval(AT_RANDOM));
	sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof(alternate)}, NULL);
	sigaction(SIGUSR1, &action, NULL);
	ck_assert_int_eq(insert_path(10), 0);

	ck_assert_int_eq(walk_end, WALK_DONE);
	ck_assert_uint_gt(walk_count, 15);
	ck_assert_uint_ge(glibc_count, walk_count);
	/* From the outside in, and not the handler's own frame, where the two start apart. */
	for (size_t i = 1; i < walk_count; i++)
		ck_assert_uint_eq(by_walk[walk_count - i], (uintptr_t)by_glibc[glibc_count - i]);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("unwind");

	tcase_add_loop_test(tests, rules_become_shortcuts, 0, COUNT_OF(rule_cases));
	tcase_add_test(tests, expressions_never_fault);
	tcase_add_test(tests, a_number_that_overflows_is_refused);
	tcase_add_loop_test(tests, the_walk_crosses_a_signal_frame_as_backtrace_does, 0, 2);
	return run_case("unwind", tests);
}
