/* The processes and threads that the --html page lets its reader choose from. */
#pragma once

#include "query/selection.h"

struct scope {
	const char *filter; /* as for --process or --thread: the id, or against a base the name */
	const char *name;
	const char *process; /* of a thread: that process's `filter` */
	uint64_t weight;
	size_t thread_count; /* of a process */
};

/* Those that added to the selection's series, the busiest first. */
struct scopes {
	struct scope *processes, *threads;
	size_t process_count, thread_count;
};

/* The texts are put in `strings`. */
void scopes_init(struct scopes *scopes, const struct selection *selection,
		 struct string_table *strings);
void scopes_deinit(struct scopes *scopes);
