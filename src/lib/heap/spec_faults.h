/*
 * Counts the signs of a wrong SPEC, and gathers what would cure it. The reader judges them, since
 * pauses and losses explain some. A right SPEC pays a comparison or two for each call. Hit path.
 */
#pragma once

#include "arch/cpu.h"
#include "heap/heap.h"

/* No executable is mapped lower. */
#define LOWEST_POINTER ((uint64_t)4 << 20)

/* The next session starts before any code of the program has run. */
void spec_faults_begin_with_program(void);

/*
 * For each call of a free or a reset. Returns whether another one made it: a free may pass its
 * block on, and a reset may free each of its blocks.
 */
bool spec_faults_enter_free(struct thread_state *thread, const struct action *action,
			    const uintptr_t *return_slot);

/* `address` names no live block. `arguments` has the call's first PROFILE_EXAMINED_ARGUMENTS. */
void spec_faults_count_stray(struct thread_state *thread, const struct action *action,
			     uintptr_t address, const uintptr_t *arguments);

/* A block was made where `displaced` was still live. */
void spec_faults_count_live_address(struct thread_state *thread, const struct heap *heap,
				    struct block block, struct block displaced);

/* At the entry of an allocation of LOWEST_POINTER bytes or more. */
void spec_faults_examine_size(struct thread_state *thread, const struct action *action,
			      uint64_t size, const uintptr_t *arguments);

/* When that has returned a block, and before the block is recorded. */
void spec_faults_check_size(struct thread_state *thread, const struct action *action,
			    uintptr_t address, uint64_t size);
