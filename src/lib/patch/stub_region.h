/*
 * The list of installed patches. Each batch has a region for each code segment: a mapping with its
 * stubs, and the tables that the SIGTRAP handler and the unwinder read. Reading is safe on the hit
 * path, in any thread. Writers hold the instrument lock.
 */
#pragma once

#include "patch/code.h"
#include "patch/probe.h"

/* From `offset` on, a pc in the stubs stands for `original`, with `pushed` more bytes of stack. */
struct pc_map_entry {
	uintptr_t original;
	uint32_t offset;
	uint32_t pushed;
};

/* Where a leapfrog's second breakpoint goes, and where execution goes on from there. */
struct leap_exit {
	uintptr_t address, resume;
};

struct leap {
	struct leap_exit exits[2];
	size_t count;
	bool may_fault;
};

#define SITE_MAX_BYTES 5

struct patch_site {
	uintptr_t address;
	uintptr_t resume;
	struct probe *probe;     /* NULL if reaching it does not count as a hit */
	const struct leap *leap; /* for a leapfrog */
	uint8_t original[SITE_MAX_BYTES], patched[SITE_MAX_BYTES];
	uint8_t written; /* how many bytes were replaced */
	uint8_t moved;   /* how many bytes of instructions were displaced */
	bool is_breakpoint;
};

struct stub_region {
	struct stub_region *next;
	struct extent patched;
	struct extent stubs;
	const struct patch_site *sites; /* in order of address */
	size_t site_count;
	const struct pc_map_entry *pc_map; /* in order of offset */
	size_t pc_map_count;
	struct extent mapping; /* holds the stubs, sites, leaps and pc map */
	int protection;        /* of the patched pages, when they are not being written */
	bool stays_writable;
};

struct stub_region *stub_region_first(void);
void stub_region_add(struct stub_region *region);

/* A reader may still hold a pointer to the struct, so it must never be reused. */
/* NULL without memory. stub_region_remove gives it back. */
struct stub_region *stub_region_new(void);
void stub_region_remove(struct stub_region *region);

/* A site whose displaced instructions overlap `span`, or NULL. */
const struct patch_site *patch_site_in(struct extent span);

/* False after a detach has restored the original bytes. The site stays, for the next attach. */
bool patch_site_is_written(const struct patch_site *site);

/* For a pc at a displaced instruction but the first of its site, that of its copy; else `pc`. */
uintptr_t stub_region_displaced_pc(uintptr_t pc);
