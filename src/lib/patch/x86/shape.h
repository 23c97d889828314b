/*
 * An instruction's shape is its bytes up to its displacement or immediate. Instructions of one
 * shape have one size, so capstone need see only the first of them. Not for the hit path.
 */
#pragma once

#include "base/compiler.h"

#define IS_64_BIT (WORD_BYTES == 8)
#define INSN_MAX_BYTES 15
#define SHAPE_MAX_BYTES 7

/* How many of the bytes are prefixes. */
size_t shape_prefix_bytes(const uint8_t *bytes, size_t available);

/* How many of the bytes are the shape, or 0 if all of the instruction may matter. */
size_t shape_bytes(const uint8_t *bytes, size_t available);
