/*
 * The items of PROFILE_CHUNK_RESIDENT, through which the launcher tells processes their resident
 * size. One with threads cannot read that itself: it may open no file.
 */
#pragma once

#include "format/profile_format.h"

/* Apart from the types that readers know, since they skip it. */
#define PROFILE_CHUNK_RESIDENT ((enum profile_chunk_type)64)

#define RESIDENT_SLOTS 118
/* A table that has not been updated for so long has lost its launcher. */
#define RESIDENT_STALE_NS 2000000000U

struct profile_resident_table {
	profile_u64 updated_ns;
	uint32_t pid_namespace; /* the launcher's */
	uint32_t unused;
	/* A process claims a slot whose pid is 0. The launcher frees it when the process is gone.
	 */
	struct profile_resident {
		uint32_t pid;
		uint32_t pages;
	} slots[RESIDENT_SLOTS];
};
