/* The two wire types of Protocol Buffers that pprof's format uses. */
#pragma once

#include "base/compiler.h"

/* An encoded message, or a packed list of numbers. A zeroed one is empty. */
struct protobuf {
	uint8_t *bytes;
	size_t size, capacity;
};

/* One more number of a packed list. */
void protobuf_append(struct protobuf *list, uint64_t number);

/* A field of any integer type; an int64 is passed as its bits. */
void protobuf_number(struct protobuf *message, unsigned field, uint64_t number);

void protobuf_text(struct protobuf *message, unsigned field, const char *text);

/* Moves a message or a packed list into a field, and leaves `inner` empty. */
void protobuf_nest(struct protobuf *message, unsigned field, struct protobuf *inner);

void protobuf_deinit(struct protobuf *message);
