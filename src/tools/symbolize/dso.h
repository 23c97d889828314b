/*
 * One build of one executable or library, however many processes loaded it: its files, its symbols
 * and the addresses that have been looked up in it. Files are opened only when a name is needed.
 */
#pragma once

#include "symbolize/debug_info.h"

enum lookup_kind {
	LOOKUP_SITE,
	LOOKUP_PROBE,
};

/* The result for one address. */
struct lookup {
	enum lookup_kind kind;
	uint64_t address;
	const struct named_frame *frames; /* `is_wrapper` is not set: that depends on the profile */
	uint32_t frame_count;
	enum inlined_copies inlined;
	bool is_partial; /* some debug information was skipped, or could not be read */
	bool is_final;   /* this process has used all that it can find; never stored */
};

struct dso {
	const char *key; /* build id and path: identifies it in the symbol cache */
	struct loaded_file module;
	struct file_search *search;
	bool opened, has_read_symbols, has_dwarf;
	bool has_full_symbols; /* more than the exported ones */
	bool is_compressed;    /* its DWARF is in a separate, compressed file */
	bool uses_user_cache;  /* see dwarf_cache.h */
	enum image_outcome outcome;
	struct elf_image main, debug, mini_debug;
	struct symbol_table symbols;
	struct debug_info *debug_info; /* NULL until it is needed */
	struct dwarf_cache *cache;
	bool was_sought;       /* incremental_step has tried to hold its file */
	bool has_stored_lines; /* whoever filled the symbol cache had its DWARF */
	struct lookup *lookups;
	size_t lookup_count;
	struct map lookups_by_address;
	char *stored_symbols; /* from the symbol cache: each function's name and a NUL */
	size_t stored_symbols_size;
};

void dso_free(struct dso *dso);

/* Whether it came with the system, so that the user neither rebuilds nor deletes it. */
bool dso_is_system(const struct dso *dso);

/* Opens its files at the first call. Returns whether any of them is the recorded build. */
bool dso_open(struct dso *dso);

/* The rest are for after dso_open. */

struct symbol_table *dso_symbols(struct dso *dso);

/* NULL if it has none. */
struct debug_info *dso_debug_info(struct dso *dso);

/* As debug_info_frames and debug_info_inlined, but through the user's cache. */
size_t dso_frames(struct dso *dso, uint64_t address, struct source_frame frames[MAX_INLINED]);
enum inlined_copies dso_inlined(struct dso *dso, uint64_t address, bool any_unit);

/* Writes what dso_frames and dso_inlined have learnt to the user's cache. */
void dso_save_cache(struct dso *dso);

/* NULL, or what could not be read of its symbols or debug information, as a clause. */
const char *dso_problem(const struct dso *dso);
