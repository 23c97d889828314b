/*
 * Where each version of CPython keeps what we read, as byte offsets in a 64-bit build. None of it
 * is public; tests/programs/python/layout.c compares the table with each version's headers.
 */
#pragma once

#include "base/compiler.h"

/* In a free-threaded build every object's head is this much longer. */
#define PYTHON_FREE_THREADED_EXTRA 16

/* Offsets that differ only by that. */
enum python_object_field {
	PYTHON_OB_TYPE = 8,
	PYTHON_OB_SIZE = 16, /* also a string's length */
	PYTHON_BYTES_DATA = 32,
	PYTHON_STRING_STATE = 32,
	PYTHON_TP_BASICSIZE = 32,
	PYTHON_TP_DEALLOC = 48,
	PYTHON_TP_MEMBERS = 240,
};

enum python_frame_owner {
	PYTHON_OWNED_BY_GENERATOR = 1,
	/* From this value on, an entry frame: it runs no code, and lies on the C stack. */
	PYTHON_OWNED_BY_C = 3,
};

/* Covers every field that we read of a frame. */
#define PYTHON_FRAME_BYTES 112

struct python_layout {
	uint8_t minor;
	bool is_free_threaded;
	/* A field that the version lacks is 0, except where a comment says otherwise. */
	struct {
		uint8_t frame, cframe;
	} thread;
	/* 3.10 to 3.12 put one of these on the C stack for each call of the bytecode loop. */
	struct {
		uint8_t previous, frame; /* in 3.12 the frame is at 0 */
	} cframe;
	struct {
		uint8_t previous, code; /* from 3.12 on the code is at 0 */
		uint8_t position;       /* an index up to 3.10, and later a pointer */
		uint8_t owner, is_entry;
	} frame;
	struct {
		uint8_t file, name, first_line, line_table;
		uint8_t bytecode, first_traceable;
		uint8_t copies; /* of the bytecode, one for each thread */
	} code;
	struct {
		uint8_t ascii_data, other_data, kind_shift;
	} string;
	/* From 3.13 on, _PyRuntime starts with offsets for debuggers. These are their places. */
	struct {
		uint16_t thread_frame, previous, code, position, owner;
	} published;
};

/* NULL for a version that we do not know. */
const struct python_layout *python_layout_of(unsigned minor, bool is_free_threaded);

ALWAYS_INLINE size_t python_field(const struct python_layout *layout,
				  enum python_object_field field)
{
	return (size_t)field + (layout->is_free_threaded ? PYTHON_FREE_THREADED_EXTRA : 0);
}

ALWAYS_INLINE uintptr_t python_word(uintptr_t object, size_t offset)
{
	return __atomic_load_n((const uintptr_t *)(object + offset), __ATOMIC_RELAXED);
}

ALWAYS_INLINE int32_t python_int(uintptr_t object, size_t offset)
{
	return __atomic_load_n((const int32_t *)(object + offset), __ATOMIC_RELAXED);
}
