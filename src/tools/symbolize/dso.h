/*
 * The namer's inside: one build of one file, however many processes loaded it, and what has been
 * looked up in it. Its files are opened only when a name is not known yet.
 */
#pragma once

#include "symbolize/debug_info.h"
#include "symbolize/symbol_table.h"

enum lookup_kind {
	LOOKUP_SITE,
	LOOKUP_PROBE,
};

struct lookup {
	enum lookup_kind kind;
	uint64_t address;
	const struct named_frame *frames; /* none is marked as a wrapper yet */
	uint32_t frame_count;
	enum inlined_copies inlined;
	bool is_partial; /* debug information that NAMING_QUICK left unread may add to it */
};

struct binary {
	const char *key; /* its path and its build */
	struct loaded_file module;
	bool opened, debug_info_tried;
	bool is_system_debug; /* a library with a separate, compressed debug file */
	enum image_outcome outcome;
	struct image main, debug;
	struct symbol_table symbols;
	struct debug_info *debug_info;
	struct lookup *lookups;
	size_t lookup_count;
	struct map lookups_by_address;
	char *stored_symbols; /* NUL-terminated ones, from a profile */
	size_t stored_symbols_size;
};

struct namer {
	enum naming_effort effort;
	const char *sysroot;
	struct pool texts;
	struct arena frames;
	struct binary **binaries;
	size_t binary_count;
	struct map binaries_by_key;
	const char **demangled;
	size_t demangled_count;
	struct map demangled_by_symbol;
	struct advance *advance; /* namer_advance's own */
};

/* By the profile's module. Free the result. */
struct binary **namer_binaries(struct namer *namer, const struct profile *profile);

/* The same, each once. */
struct binary **namer_distinct_binaries(struct namer *namer, const struct profile *profile,
					size_t *count);

/* Whether it came with the system, so that the user neither rebuilds nor deletes it. */
bool binary_is_system(const struct binary *binary);

/* Opens its files once, and returns whether any of them is the recorded build. */
bool binary_open(const struct namer *namer, struct binary *binary);

/* NULL if it has none. */
struct debug_info *binary_debug_info(struct binary *binary);

/* These return NULL if the name is not stored and the files are not to be had. */
const struct lookup *binary_site(struct namer *namer, struct binary *binary, struct site site);
const struct lookup *binary_probe(struct namer *namer, struct binary *binary,
				  const struct probe *probe);

/* Adds a lookup, or replaces a partial one. Its frames are copied. */
const struct lookup *binary_remember(struct namer *namer, struct binary *binary,
				     struct lookup lookup);

/* A frame with no file, named after a raw symbol, or after its address if that is NULL or empty. */
struct named_frame binary_frame(struct namer *namer, const char *symbol, uint64_t address,
				const char *module_name);

/* advance.c */
void advance_free(struct advance *advance);

/* stored.c: teaches the namer what the profile holds. Returns false if that is damaged. */
bool stored_names_load(struct namer *namer, const struct profile *profile);
