/* Where a report goes. A file is replaced only once the new one is whole. */
#pragma once

#include "base/error.h"

#include <stdio.h>

/* A zeroed output is closed. */
struct output {
	FILE *stream;
	const char *name; /* for messages */
	char *path;       /* what the temporary file will replace; NULL if there is none */
};

/* A NULL path, or "-", is standard output. Only one output may be open at a time. */
bool output_init(struct output *output, const char *path, struct error *err);

/* Checks that every write succeeded, and puts the file in place. */
bool output_finish(struct output *output, struct error *err);

/* Removes an unfinished file. */
void output_deinit(struct output *output);

/* When the reader of standard output has gone, as under `| head`, end quietly with this status. */
void output_end_quietly(int status);

/* Whether it is the same terminal, pipe or file as standard error. */
bool output_is_standard_error(const struct output *output);
