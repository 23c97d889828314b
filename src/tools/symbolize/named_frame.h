/* What symbolization yields: a function's name with its source position. */
#pragma once

#include "base/compiler.h"

/* The most frames at one address: a function and those inlined into it. */
#define MAX_INLINED 64

/* Strings are clean, never NULL, and interned in the symbolizer: equal ones are equal pointers. */
struct named_frame {
	const char *name;   /* demangled, or 0xADDRESS@MODULE */
	const char *symbol; /* mangled; the name if there is none */
	const char *file;   /* empty if unknown */
	uint32_t line;      /* 0 if unknown */
	bool is_wrapper;    /* its allocations are charged to its caller */
};

/* Whether the function has no symbol, and goes by its address. */
static inline bool name_is_address(const char *name)
{
	return name[0] == '0' && name[1] == 'x' && __builtin_strchr(name, '@') != NULL;
}

/* The end of a script's path that tells it from others: a package's file needs its folder too. */
static inline const char *script_file_name(const char *path)
{
	const char *name = path;
	const char *with_folder = path;

	for (const char *at = path; *at != '\0'; at++) {
		if (*at == '/') {
			with_folder = name;
			name = at + 1;
		}
	}
	return name[0] == '_' && name[1] == '_' ? with_folder : name;
}

/* Whether the compiler also inlined a function somewhere. A probe misses the inlined calls. */
enum inlined_copies {
	INLINED_UNKNOWN, /* no debug information */
	INLINED_NONE,
	INLINED_SOME,
};

typedef bool symbol_test(const char *symbol, void *context);
