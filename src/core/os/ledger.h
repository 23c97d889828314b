/*
 * Who mapped each page of this process. /proc/PID/maps cannot tell, since the kernel merges
 * neighbouring mappings. Our own pages are always entered, by os/vm.c; the program's only under
 * --mmap. A page that nobody was seen to map has the value 0. Safe on the hit path.
 */
#pragma once

#include "arch/cpu.h"
#include "os/page_table.h"

enum ledger_kind {
	LEDGER_UNKNOWN,
	LEDGER_OURS,      /* the whole entry is PAGE_TABLE_OURS */
	LEDGER_ALLOCATOR, /* mapped during a call of a heap's allocator */
	LEDGER_DIRECT,    /* mapped by the program, and accessible */
	LEDGER_RESERVED,  /* the same, but PROT_NONE */
};

#define LEDGER_OWNER_BITS 25

union ledger_entry {
	uint64_t value;
	struct {
		uint32_t is_node : 1;  /* PAGE_TABLE_NODE: never set */
		uint32_t is_first : 1; /* PAGE_TABLE_FIRST: a mapping, or a piece of one, starts */
		uint32_t kind : 3;
		uint32_t is_thread_stack : 1;
		uint32_t is_moving : 1; /* mremap was given it, and has not returned */
		/* The allocator's heap; else as in struct block, the thread of `counters`. */
		uint32_t owner : LEDGER_OWNER_BITS;
		uint32_t counters; /* a profile_ref; 0 if the mapping was not recorded */
	};
};

/* Enters the pages that [address, address + size) touches as ours, or as nobody's. */
static inline void ledger_mark_ours(const void *address, size_t size, bool is_ours)
{
	const uint64_t start = (uintptr_t)address;

	page_table_fill(&ledger, start / PAGE_BYTES, (start + size + PAGE_BYTES - 1) / PAGE_BYTES,
			is_ours ? PAGE_TABLE_OURS : 0);
}
