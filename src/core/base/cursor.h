/*
 * Bounded reading of untrusted little-endian bytes. A read past the end yields zero and sets
 * `failed`, which stays set, so a caller may check once after several reads. Safe on the hit path.
 */
#pragma once

#include "base/compiler.h"

struct cursor {
	const uint8_t *at;
	const uint8_t *end;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){.at = bytes, .end = (const uint8_t *)bytes + size};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->failed = true;
	cursor->at = cursor->end;
}

/* The next `size` bytes, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor->at;

	if (cursor->failed || size > cursor_left(cursor)) {
		cursor_fail(cursor);
		return NULL;
	}
	cursor->at += size;
	return bytes;
}

/* A cursor over the next `size` bytes. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
	const void *bytes = cursor_take(cursor, size);

	return bytes != NULL ? cursor_over(bytes, (size_t)size) : *cursor;
}

#define CURSOR_READER(name, type)                                                                  \
	static inline type name(struct cursor *cursor)                                             \
	{                                                                                          \
		const void *bytes = cursor_take(cursor, sizeof(type));                             \
		type value = 0;                                                                    \
                                                                                                   \
		if (bytes != NULL)                                                                 \
			__builtin_memcpy(&value, bytes, sizeof(type));                             \
		return value;                                                                      \
	}
CURSOR_READER(cursor_u8, uint8_t)
CURSOR_READER(cursor_u16, uint16_t)
CURSOR_READER(cursor_u32, uint32_t)
CURSOR_READER(cursor_u64, uint64_t)
CURSOR_READER(cursor_word, uintptr_t)

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		const uint8_t byte = cursor_u8(cursor);

		if (shift == 63 && byte != 0 && byte != (is_signed ? 0x7f : 1))
			break;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && shift < 57 && (byte & 0x40))
			value |= UINT64_MAX << (shift + 7);
		return value;
	}
	cursor_fail(cursor);
	return 0;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
	return cursor_leb128(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
	return (int64_t)cursor_leb128(cursor, true);
}

/* A NUL-terminated string, or "". */
static inline const char *cursor_text(struct cursor *cursor)
{
	const char *text = (const char *)cursor->at;

	while (cursor_u8(cursor) != 0)
		continue;
	return cursor->failed ? "" : text;
}
