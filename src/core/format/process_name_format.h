/* PROFILE_RECORD_PROCESS_NAME: what `ps` shows, once that differs from the process's record. */
#pragma once

#include "format/profile_format.h"

/* Updated in place. Either text may be empty, or lack its NUL. */
struct profile_process_name {
	struct profile_record record;
	profile_ref process;
	uint32_t unused;
	char comm[16];  /* the main thread's name */
	char title[64]; /* what the program wrote over its argv[0] */
};
