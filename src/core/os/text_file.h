/* Reads a small text file however it was saved. Uses no heap or stdio. Not for the hit path. */
#pragma once

#include "base/error.h"
#include "base/span.h"
#include "os/arena.h"

#define TEXT_FILE_MAX_BYTES ((size_t)16 << 20)

/*
 * Gives UTF-8 with '\n' after lines, from UTF-16 too. Byte order marks and other invisible
 * characters are dropped; no-break spaces and curly quotes become plain ones. The file may be a
 * pipe. The text is in `arena`, with a NUL after it and none inside.
 */
bool text_file_read(const char *path, struct arena *arena, struct span *text, struct error *err);
