/* A site for each standard entry point, whoever defines it. */
#pragma once

#include <malloc.h>
#include <new>
#include <string.h>

#include "allocators/books.h"

static void *stored;
static const std::align_val_t line{64};

SEEDS(malloc(size))

SITE(malloc, 11, malloc(11), free(block))
SITE(huge_malloc, 3 << 20, malloc(3 << 20), free(block))
SITE(calloc, 3 * 13, calloc(3, 13), free(block))
SITE(realloc, 900, realloc(by_seed(8), 900), free(block))
SITE(realloc_of_null, 17, realloc(stored = NULL, 17), free(block))
SITE(aligned_alloc, 128, aligned_alloc(64, 128), free(block))
SITE(memalign, 19, memalign(32, 19), free(block))
SITE(posix_memalign, 23, posix_memalign(&stored, 64, 23) == 0 ? stored : NULL, free(block))
SITE(valloc, 29, valloc(29), free(block))
SITE(strdup, sizeof(TEXT), strdup(TEXT), free(block))
SITE(new, 31, operator new(31), operator delete(block))
SITE(new_array, 37, operator new[](37), operator delete[](block))
SITE(new_then_sized, 41, operator new(41), operator delete(block, 41))
SITE(new_nothrow, 43, operator new(43, std::nothrow), operator delete(block, std::nothrow))
SITE(new_array_nothrow, 47, operator new[](47, std::nothrow), operator delete[](block, 47))
SITE(new_aligned, 192, operator new(192, line), operator delete(block, line))
SITE(new_array_aligned, 320, operator new[](320, line), operator delete[](block, 320, line))
SITE(new_aligned_nothrow,
     448, operator new(448, line, std::nothrow), operator delete(block, 448, line))
