/* What the kernel has told the process about its executable. Not for the hit path. */
#pragma once

#include <sys/auxv.h>

#include "base/compiler.h"

/* The library is linked without libc. Every libc has this function, and the image has its own. */
#pragma weak getauxval

/* The agent fills this in before the modules are first listed. */
struct host_program {
	char *const *argv;
	/* The launcher has mapped the library, so the dynamic loader does not list it. */
	bool has_image;
	/* From the launcher, since the process may be unable to reach its file. Else NULL and -1.
	 */
	const char *path;
	int fd;
};

extern HIDDEN struct host_program host_program;
