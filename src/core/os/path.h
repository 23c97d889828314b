/* File names, without libc's heap or errno. Not for the hit path. */
#pragma once

#include <limits.h>

#include "os/file_status.h"

/* A path under construction. One that grows too long names no file. */
struct path {
	char text[PATH_MAX];
	size_t length;
	bool is_too_long;
};

void path_clear(struct path *path);
void path_append(struct path *path, const char *text, size_t length);
void path_append_text(struct path *path, const char *text);

/* Sets `path` to what a symbolic link holds. */
bool path_read_link(struct path *path, const char *link);

/* Sets `path` to the absolute form of `name`, following every link that can be read. */
void path_resolve(struct path *path, const char *name);

/* The part after the last slash. */
const char *path_base_name(const char *name);
