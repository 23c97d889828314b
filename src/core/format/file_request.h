/*
 * How a process has the launcher open a file that it has just loaded, before it can delete it. The
 * launcher adds this as one unit between the profile's command and its first chunk. The process
 * sets `request` and waits on a futex until the launcher has cleared it.
 */
#pragma once

#include <string.h>

#include "base/hash.h"
#include "format/profile_format.h"

#define FILE_REQUEST_HELD_SLOTS 64

struct file_request {
	/* 0, or a process id above the ref of a module's record. The futex is the lower half. */
	profile_u64 request;
	uint32_t is_served; /* cleared once nobody answers */
	uint32_t unused;
	profile_u64 system_device, system_inode; /* of the launcher's FILE_REQUEST_SYSTEM */
	uint32_t held[FILE_REQUEST_HELD_SLOTS];  /* hashes of some builds that need no request */
};

_Static_assert(sizeof(struct file_request) <= PROFILE_UNIT, "it takes one unit");

/* A process that finds another directory here is in a container, or a chroot. */
#define FILE_REQUEST_SYSTEM "/usr/lib"

/* Its offset in the profile; 0 if there is none. */
static inline uint32_t file_request_offset(const struct profile_header *header)
{
	const uint64_t described =
		sizeof(*header) + (uint64_t)header->options_size + header->command_size;

	return header->first_chunk >= described + PROFILE_UNIT ? header->first_chunk - PROFILE_UNIT
							       : 0;
}

/* Tells one build of a file from any other. */
static inline uint64_t module_build_hash(const struct profile_module *record)
{
	uint64_t hash = hash64_pair(record->file_size, record->file_mtime_ns);

	for (size_t i = 0; i < MIN_OF(record->build_id_size, PROFILE_BUILD_ID_BYTES); i++)
		hash = hash64_pair(hash, record->build_id[i]);
	return hash;
}

/* Whether the file came with the system, so that the user neither rebuilds nor deletes it. */
static inline bool path_is_system(const char *path)
{
	static const char prefixes[][12] = {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib"};

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return path[0] != '/';
}
