/*
 * Calls a function that changes no register, with a known value in each, and compares them after.
 * The hazard defines LOAD and STORE, which move its registers from and to the buffer at CX.
 */
#pragma once

#include "assembly.h"

#ifdef __x86_64__
#define CALLEE_SAVED "rbx, rbp, rsi, rdi, r12, r13, r14, r15"
#define CALLEE_SAVED_REVERSED "r15, r14, r13, r12, rdi, rsi, rbp, rbx"
#else
#define CALLEE_SAVED "ebx, ebp, esi, edi"
#define CALLEE_SAVED_REVERSED "edi, esi, ebp, ebx"
#endif

#define SAVE ".irp r, " CALLEE_SAVED "; push %\\r;" PUSHED ".cfi_rel_offset %\\r, 0; .endr;"
#define RESTORE ".irp r, " CALLEE_SAVED_REVERSED "; pop %\\r;" POPPED ".cfi_restore %\\r; .endr;"

/* CX must survive too: the buffer for STORE is found by its distance from that. */
FUNCTION(target, NOP5 "ret");
FUNCTION(around_target, SAVE LOAD "call target; lea 4096(" CX "), " CX ";" STORE RESTORE "ret");
FUNCTION(misaligned, "sub $3, " SP "; .cfi_adjust_cfa_offset 3; call around_target;"
		     "add $3, " SP "; .cfi_adjust_cfa_offset -3; ret");

typedef IN_REGISTERS long shape(long, long);

static struct {
	unsigned char before[4096], after[4096];
} values;
static long own_count;

OPAQUE void compare_once(shape *call, size_t size)
{
	memset(values.after, 0, size);
	call((long)values.before, 0);
	CHECK(memcmp(values.before, values.after, size) == 0);
	own_count++;
}

/* Each new stack, and each new chunk that those need, takes the rare path. */
OPAQUE void compare_from_many_stacks(int depth, size_t size)
{
	if (depth == 0) {
		compare_once(around_target, size);
		compare_once(misaligned, size);
		return;
	}
	compare_from_many_stacks(depth - 1, size);
	compare_from_many_stacks(depth - 1, size);
}

static inline void fill_with_pattern(void)
{
	for (size_t i = 0; i < sizeof(values.before); i++)
		values.before[i] = (unsigned char)(i * 37 + i / 256 + 11);
}

/* Compares the first `size` bytes of the values. */
OPAQUE void compare_registers(size_t size)
{
	for (int i = 0; i < TIMES; i++)
		compare_once(around_target, size);
	compare_from_many_stacks(9, size);
}

static inline void expect_own_count(void)
{
	expect_stack("main;compare_registers;*;around_target;target", own_count);
}
