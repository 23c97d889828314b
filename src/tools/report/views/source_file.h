/* The lines of a source file. Its path comes from a profile, so it may name anything. */
#pragma once

#include "base/error.h"

struct source_file {
	char *bytes;
	size_t *starts; /* of each line, and after them the end of the last */
	size_t line_count;
	uint64_t modified_ns; /* since the epoch */
};

/* `sysroot` may be NULL. A failed file has no lines, and may be passed to source_file_deinit. */
bool source_file_init(struct source_file *file, const char *path, const char *sysroot,
		      struct error *err);
void source_file_deinit(struct source_file *file);

/* Line `number`, from 1 to line_count, cleaned and with tabs as spaces. Free the result. */
char *source_file_line(const struct source_file *file, size_t number);
