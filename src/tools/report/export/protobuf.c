#include "report/export/protobuf.h"

#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_LENGTH = 2,
};

#define VARINT_BYTES 10

static void reserve(struct protobuf *message, size_t more)
{
	if (message->capacity - message->size >= more)
		return;
	message->capacity = 2 * (message->size + more);
	message->bytes = memory_resize(message->bytes, message->capacity, 1);
}

void protobuf_append(struct protobuf *list, uint64_t number)
{
	reserve(list, VARINT_BYTES);
	for (; number >= 0x80; number >>= 7)
		list->bytes[list->size++] = (uint8_t)(number | 0x80);
	list->bytes[list->size++] = (uint8_t)number;
}

void protobuf_number(struct protobuf *message, unsigned field, uint64_t number)
{
	protobuf_append(message, field << 3 | WIRE_VARINT);
	protobuf_append(message, number);
}

static void add_bytes(struct protobuf *message, unsigned field, const void *bytes, size_t size)
{
	protobuf_append(message, field << 3 | WIRE_LENGTH);
	protobuf_append(message, size);
	if (size == 0)
		return;
	reserve(message, size);
	memcpy(message->bytes + message->size, bytes, size);
	message->size += size;
}

void protobuf_text(struct protobuf *message, unsigned field, const char *text)
{
	add_bytes(message, field, text, strlen(text));
}

void protobuf_nest(struct protobuf *message, unsigned field, struct protobuf *inner)
{
	add_bytes(message, field, inner->bytes, inner->size);
	inner->size = 0;
}

void protobuf_deinit(struct protobuf *message)
{
	free(message->bytes);
}
