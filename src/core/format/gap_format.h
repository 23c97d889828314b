/* What a profile says of programs that did not join the run, and of processes that had to leave it.
 */
#pragma once

#include "base/compiler.h"
#include "format/profile_format.h"

/* A flag of the header: a process lost a page of the file, which was cut or had no disk space. */
#define PROFILE_ABANDONED (1U << 16)

/* An exec record's second text, if it has one, says why the program will not join, or is this. */
#define PROFILE_EXEC_NO_OBSTACLE "trapprof's library did not start in it"

/* The end of --max-size is kept for records, which name the programs that start after it. */
static inline bool profile_enters_reserve(const struct profile_header *header, uint32_t size)
{
	const uint64_t reserve = MIN_OF(header->limit / 8, (uint64_t)256 << 10);

	return LOAD_ACQUIRE(header->cursor) + size > header->limit - reserve;
}
