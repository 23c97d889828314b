/* A module's cached symbol tables, private to this folder. All zeros means not yet read. */
#pragma once

#include "base/radix_sort.h"
#include "modules/elf_file.h"

struct symbol_table {
	const ElfW(Sym) * entries;
	size_t count;
	const char *names; /* ends with a NUL */
	size_t names_size;
	size_t first_hidden; /* local symbols from here on were global in their object files */
};

struct symbols {
	bool has_read_exported, has_read_full;
	int full_failure;
	struct symbol_table exported, full;
	const uint16_t *versions; /* of the exported ones, or NULL */
	struct cursor gnu_hash, sysv_hash;
	struct elf_file file;
	size_t made_bytes; /* if not 0, `full.entries` is a mapping of ours, of this size */
	/* The numbers of the symbols in code, by their offset in the module. Made on demand. */
	struct keyed *sorted;
	uint32_t *reaches; /* the highest end offset up to each of those */
	size_t sorted_count;
	size_t sorted_from; /* symbols_count at that time */
	size_t last_rank;   /* where the latest search ended */
	void *sorting_memory;
	size_t sorting_bytes;
};
