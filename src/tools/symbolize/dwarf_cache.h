/*
 * Remembers what a compressed debug file said of each address, in ~/.cache/trapprof/names/BUILD-ID,
 * so that the next report need not decompress it. The cache is optional: no failure is reported.
 */
#pragma once

#include "symbolize/debug_info.h"

enum dwarf_question {
	ASK_FRAMES,
	ASK_INLINED_IN_UNIT,
	ASK_INLINED_ANYWHERE,
};

/* `frames` for ASK_FRAMES, and else `inlined`. */
struct dwarf_answer {
	enum inlined_copies inlined;
	size_t frame_count;
	struct source_frame frames[MAX_INLINED];
};

/* NULL if the file has no build id, or the user no cache directory. */
struct dwarf_cache *dwarf_cache_new(const struct elf_image *debug_file);
void dwarf_cache_free(struct dwarf_cache *cache);

/* The answer's strings last as long as the cache. */
bool dwarf_cache_get(const struct dwarf_cache *cache, enum dwarf_question question,
		     uint64_t address, struct dwarf_answer *answer);
void dwarf_cache_put(struct dwarf_cache *cache, enum dwarf_question question, uint64_t address,
		     const struct dwarf_answer *answer);

/* Replaces the file, if there are new answers. */
void dwarf_cache_save(struct dwarf_cache *cache);
