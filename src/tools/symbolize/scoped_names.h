/*
 * GCC gives no linkage name to a C++ function that is local to its file, and a lambda's plain name
 * is just operator(). This builds a full name from the scopes that the function is declared in.
 */
#pragma once

#include "symbolize/dwarf_file.h"
#include "util/string_table.h"

/* The mangled symbol of a function that encloses another, or NULL. */
typedef const char *linkage_name_finder(Dwarf_Die *function, void *context);

/* Set the first two, and leave the rest zero. */
struct scoped_names {
	linkage_name_finder *linkage_name;
	void *context;
	struct string_table strings;
	struct map name_by_entry, children_by_entry;
	const char **names;
	struct die_list *children;
	size_t name_count, children_count;
};

void scoped_names_deinit(struct scoped_names *names);

/*
 * Such as load()::{lambda#2}::operator(). NULL if the entry has no name. The result is not cleaned,
 * and lasts as long as `names`.
 */
const char *scoped_name(struct scoped_names *names, Dwarf_Die *function);
