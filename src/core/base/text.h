/*
 * Escapes untrusted strings, from the target, a profile or the user, before they are shown.
 * A clean text is valid UTF-8 with no control character: bytes of C0, DEL, C1, line separators,
 * bidirectional overrides and invalid sequences become \xNN. Cleaning twice changes nothing.
 * Formats still quote their own special characters. Uses no heap or locale.
 */
#pragma once

#include "base/compiler.h"

/* The largest output of text_clean for `length` bytes of input, with the NUL. */
#define TEXT_CLEAN_BYTES(length) (4 * (length) + 1)

bool text_is_clean(const char *text);

/*
 * As snprintf: returns the length of the whole clean text, and writes what fits with a NUL, never
 * part of a character or an escape. `clean` may be NULL if `capacity` is 0.
 */
size_t text_clean(char *clean, size_t capacity, const char *text, size_t length);

/* The length of the valid UTF-8 character that `text` starts with, or 0. Stores its code point. */
size_t text_decode(const char *text, size_t length, uint32_t *code);
