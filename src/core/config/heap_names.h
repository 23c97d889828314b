/* The heaps that the library and the tools treat specially. Each is also a shipped patch set. */
#pragma once

#define MALLOC_HEAP "malloc"
#define MAPPING_HEAP "mmap"
