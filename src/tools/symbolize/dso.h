/*
 * One build of one executable or library, however many processes loaded it: its files, its symbols
 * and the addresses that have been looked up in it. Files are opened only when a name is needed.
 */
#pragma once

#include "symbolize/debug_info.h"
#include "symbolize/symbol_table.h"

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
	bool is_partial; /* SYMBOLIZE_QUICK skipped debug information that may add to it */
};

struct dso {
	const char *key; /* build id and path: identifies it in the symbol cache */
	struct loaded_file module;
	bool opened, debug_info_tried;
	bool is_system_debug; /* a system library with a separate, compressed debug file */
	enum image_outcome outcome;
	struct elf_image main, debug;
	struct symbol_table symbols;
	struct debug_info *debug_info;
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
bool dso_open(struct dso *dso, const char *sysroot);

/* After dso_open. NULL if it has none. */
struct debug_info *dso_debug_info(struct dso *dso);
