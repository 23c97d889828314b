/* The records that correct a heap's figures, or cast doubt on them. See profile_format.h. */
#pragma once

#include "format/profile_format.h"

/* How many of a call's first arguments are examined for a better SPEC. */
#define PROFILE_EXAMINED_ARGUMENTS 6

/* Signs that an allocator's SPEC is wrong, as one thread met them at one probe. */
struct profile_spec_faults {
	struct profile_record record;
	profile_ref probe;
	uint8_t began_late;      /* the process had run before recording started */
	uint8_t large_arguments; /* bit N-1: beside a suspect size, argN was once no small number */
	uint8_t nonzero_arguments;   /* the same: it was once not 0 */
	uint8_t size_argument;       /* N if the suspect size was argN itself, else 0 */
	profile_u64 stray_frees;     /* that named no live block */
	profile_u64 repeated_strays; /* that named the same address as the one before */
	profile_u64 examined_strays;
	profile_u64
		block_arguments[PROFILE_EXAMINED_ARGUMENTS]; /* of those: argN was a live block */
	profile_u64 live_addresses; /* allocations at the address of a live block */
	profile_u64 pointer_sizes;  /* allocations whose size looked like a pointer */
	profile_u64 huge_sizes;     /* of those, the ones that cannot be a size at all */
};

/* What one thread of a forked process freed of the blocks of one of an ancestor's counters. */
struct profile_inherited_frees {
	struct profile_record record;
	profile_ref counters;
	profile_ref process;
	profile_u64 count, bytes;
	profile_u64 freed_before_fork; /* bytes, by the ancestor, in the whole heap */
};
