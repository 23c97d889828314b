/*
 * The state that symbolization keeps from one profile to the next: a dso for each file that a
 * profile lists, and the strings of all names. names.h is the usual way in.
 */
#pragma once

#include "symbolize/file_search.h"
#include "symbolize/named_frame.h"

enum symbolize_effort {
	/*
	 * For the launcher. Decompressing the system's debug files takes longer than many a run, so
	 * their lines are left for the report to add.
	 */
	SYMBOLIZE_QUICK,
	SYMBOLIZE_FULL,
};

struct symbolizer {
	enum symbolize_effort effort;
	struct file_search search;
	struct string_table strings;
	struct arena frames;
	struct dso **dsos;
	size_t dso_count;
	struct map dsos_by_key;
	const char **demangled; /* each symbol is demangled once */
	size_t demangled_count;
	struct map demangled_by_symbol;
};

/* `search` may be NULL. What it points to must outlive the symbolizer. */
struct symbolizer *symbolizer_new(enum symbolize_effort effort,
				  const struct search_options *search);
void symbolizer_free(struct symbolizer *symbolizer);

/* The table that holds every name. Strings interned here compare with names by pointer. */
struct string_table *symbolizer_strings(struct symbolizer *symbolizer);

/* The dso of each of the profile's modules, by module index. Free the array. */
struct dso **symbolizer_dsos(struct symbolizer *symbolizer, const struct profile *profile);

/* The same without repeats. */
struct dso **symbolizer_distinct_dsos(struct symbolizer *symbolizer, const struct profile *profile,
				      size_t *count);

/* Returns false to stop. The symbol is raw, and lasts only for the call. */
typedef bool function_visitor(const char *symbol, const struct loaded_file *module, void *context);

/* Visits the function symbols of each of the profile's modules; false if the visitor stopped it. */
bool symbolizer_each_function(struct symbolizer *symbolizer, const struct profile *profile,
			      function_visitor *visit, void *context);

/* Whether `test` holds for some function of the profile's modules, even a wholly inlined one. */
bool symbolizer_any_function(struct symbolizer *symbolizer, const struct profile *profile,
			     symbol_test *test, void *context);

/*
 * A function that the pattern names, but whose symbol is only in .gnu_debugdata, which the library
 * cannot decompress: as 0xADDRESS@MODULE. Else NULL.
 */
const char *symbolizer_mini_debug_address(struct symbolizer *symbolizer,
					  const struct profile *profile,
					  const struct pattern *pattern);

/* Whether debug information shows an inlined copy of a function that the pattern names. */
bool symbolizer_finds_inlined(struct symbolizer *symbolizer, const struct profile *profile,
			      const struct pattern *pattern);
