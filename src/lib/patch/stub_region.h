/*
 * What is armed. Each batch of patches has a pool: its stubs, and what the SIGTRAP handler and the
 * unwinder need to know of them. Reading is safe on the hit path, in any thread; those who change
 * the list take turns.
 */
#pragma once

#include "patch/code.h"
#include "patch/probe.h"

/* From `offset` on, the stubs stand for `original` with `pushed` more bytes on the stack. */
struct mark {
	uintptr_t original;
	uint32_t offset;
	uint32_t pushed;
};

/* Where a leapfrog's second breakpoint goes, and where execution goes on from there. */
struct landing {
	uintptr_t address, resume;
};

struct leap {
	struct landing landings[2];
	size_t count;
	bool may_fault;
};

#define SITE_MAX_BYTES 8

struct site {
	uintptr_t address;
	uintptr_t resume;
	struct probe *probe;     /* NULL if reaching it is no hit */
	const struct leap *leap; /* for a leapfrog */
	uint8_t original[SITE_MAX_BYTES];
	uint8_t written; /* how many bytes were replaced */
	uint8_t moved;   /* how many bytes of instructions the stub stands for */
	bool is_breakpoint;
};

struct pool {
	struct pool *next;
	struct extent patched;
	struct extent stubs;
	const struct site *sites; /* in order of address */
	size_t site_count;
	const struct mark *marks; /* in order of offset */
	size_t mark_count;
	struct extent mapping; /* holds the stubs, sites, leaps and marks */
	int protection;        /* of the patched pages, when they are not being written */
	bool stays_writable;
};

struct pool *pool_first(void);
void pool_add(struct pool *pool);

/* Readers may still be passing through the struct, so it must never be reused. */
void pool_remove(struct pool *pool);

/* A site whose moved instructions overlap `span`, or NULL. */
const struct site *pool_site_in(struct extent span);
