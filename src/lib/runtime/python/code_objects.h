/*
 * Names CPython's code objects by reading them, and notices when one dies, since a new one may get
 * its address. Hit path, except where noted.
 */
#pragma once

#include "runtime/python/libpython.h"
#include "script/script.h"

#define CODE_DEATH_COUNTERS 4096U
/* No user address has these top 16 bits. */
#define CODE_DEATHS_SHIFT (8 * WORD_BYTES - 16)
/* Marks the position of a generator's frame. Instructions lie at even addresses. */
#define CODE_IN_GENERATOR ((uintptr_t)1)

/* How many code objects have died, by hash of address. */
extern HIDDEN uint16_t code_deaths[CODE_DEATH_COUNTERS];

/* How many have died in all. */
extern HIDDEN uint32_t code_death_total;

/* Changes when one of `code_deaths` wraps. */
extern HIDDEN uint32_t code_generation;

ALWAYS_INLINE uint16_t *code_deaths_at(uintptr_t code)
{
	return &code_deaths[((uint32_t)code * 0x9e3779b1U >> 16) % CODE_DEATH_COUNTERS];
}

/* An id that no earlier code object at this address had. It does not read the object. */
ALWAYS_INLINE struct script_id code_id(uintptr_t code, uintptr_t position)
{
	return (struct script_id){code | (uintptr_t)LOAD_ACQUIRE(*code_deaths_at(code))
						  << CODE_DEATHS_SHIFT,
				  position};
}

ALWAYS_INLINE uintptr_t code_of(struct script_id id)
{
	return id.first & (((uintptr_t)1 << CODE_DEATHS_SHIFT) - 1);
}

/* Whether the id is that of a code object and of a position in it. */
bool code_is_sound(struct script_id id, struct readable_pages *pages);

script_step_namer code_name;

/* Takes over the code type's tp_dealloc, and gives it back. Not for the hit path. */
void code_watch_deaths(void);
void code_unwatch_deaths(void);
