/* Functions that count their own calls. At exit each prints "NAME<tab>COUNT". */
#pragma once

#include <stdio.h>

#define APART __attribute__((noipa))

#define TALLY(counter, name)                                                                       \
	static volatile long counter;                                                              \
	__attribute__((destructor)) static void print_##counter(void)                              \
	{                                                                                          \
		printf("%s\t%ld\n", name, counter);                                                \
	}

#define COUNTED(linkage, function)                                                                 \
	TALLY(calls_of_##function, #function)                                                      \
	linkage APART long function(void)                                                          \
	{                                                                                          \
		return calls_of_##function = calls_of_##function + 1;                              \
	}

#define REPEAT(times) for (volatile int turn = 0; turn < (times); turn = turn + 1)
