/* What the programs that plant leaks share. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noipa))
/* Keeps the compiler from dropping a block, or a store to it. */
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

/* Finished calls leave pointers in slots that later frames may cover without writing. */
APART static void wipe_stack(void)
{
	char below[32 << 10];

	memset(below, 0, sizeof(below));
	USE(below);
}

/* Tells the test that a stage is reached, and waits for its word to go on. Uses no heap. */
static inline void await_test(void)
{
	char byte;

	if (write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &byte, 1) < 0)
		abort();
}
