/*
 * A site is a function that uses one entry point of an allocator. It prints what it asked for:
 * its name, allocations, bytes, and the bytes that it never freed.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noipa))
#define MADE 7
#define KEPT 3
#define TEXT "twenty letters long."

/* `make` gives a block of `size` bytes, and `drop` frees `block`. */
#define SITE(name, size, make, drop)                                                               \
	APART static void by_##name(void)                                                          \
	{                                                                                          \
		for (int i = 0; i < MADE; i++) {                                                   \
			void *volatile block = (void *)(make);                                     \
			if (block == NULL)                                                         \
				abort();                                                           \
			if (i >= KEPT) {                                                           \
				drop;                                                              \
			}                                                                          \
		}                                                                                  \
		print_books("by_" #name, MADE, (size_t)MADE *(size), (size_t)KEPT *(size));        \
	}                                                                                          \
	static void (*site_##name)(void) __attribute__((used, section("sites"))) = by_##name;

static inline void print_books(const char *name, size_t count, size_t bytes, size_t live)
{
	printf("%s %zu %zu %zu\n", name, count, bytes, live);
}

static size_t seed_count, seed_bytes;

/* Defines by_seed(size), whose block is to be resized: none may stay live. */
#define SEEDS(make)                                                                                \
	APART static void *by_seed(size_t size)                                                    \
	{                                                                                          \
		void *volatile block = (void *)(make);                                             \
		seed_count++;                                                                      \
		seed_bytes += size;                                                                \
		return block;                                                                      \
	}

static inline int run_sites(void)
{
	extern void (*first_site[])(void) __asm__("__start_sites");
	extern void (*end_of_sites[])(void) __asm__("__stop_sites");
	static char buffer[1 << 14];

	/* Else stdio would allocate in the name of the first site. */
	(void)setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	for (void (**site)(void) = first_site; site < end_of_sites; site++)
		(*site)();
	if (seed_count > 0)
		print_books("by_seed", seed_count, seed_bytes, 0);
	return 0;
}
