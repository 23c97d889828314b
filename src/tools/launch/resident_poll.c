#include "launch/resident_poll.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "format/profile_append.h"
#include "format/resident_table.h"
#include "os/file_status.h"

#define TABLE_OFFSET(field) ((off_t)offsetof(struct profile_resident_table, field))

static off_t start; /* of the table in the file, or 0 */

void resident_poll_begin(const struct profile_file *file)
{
	const struct profile_resident_table table = {
		.updated_ns = sys_clock_ns(CLOCK_MONOTONIC),
		.pid_namespace = namespace_number("/proc/self/ns/pid"),
	};
	struct profile_header header;
	struct error err;

	if (profile_file_read_header(file, &header) &&
	    profile_file_append(file, PROFILE_CHUNK_RESIDENT, &table, sizeof(table), &err))
		start = (off_t)header.cursor + PROFILE_CHUNK_HEAD;
}

/* 0 once the process is gone. */
static uint32_t resident_pages(uint32_t pid)
{
	char path[32], text[128];

	(void)snprintf(path, sizeof(path), "/proc/%u/statm", pid);
	if (!sys_read_text(path, text, sizeof(text)))
		return 0;
	return (uint32_t)strtoul(text + strcspn(text, " "), NULL, 10);
}

/* By pread and pwrite, since a mapping faults if someone empties the file. */
void resident_poll(const struct profile_file *file)
{
	const uint64_t now_ns = sys_clock_ns(CLOCK_MONOTONIC);
	struct profile_header header;
	struct profile_resident_table table;

	if (start == 0 || !profile_file_read_header(file, &header) ||
	    pread(file->fd, &table, sizeof(table), start) != sizeof(table))
		return;
	for (size_t i = 0; i < RESIDENT_SLOTS; i++) {
		struct profile_resident slot = table.slots[i];

		if (slot.pid == 0)
			continue;
		slot.pages = resident_pages(slot.pid);
		slot.pid = slot.pages != 0 ? slot.pid : 0;
		if (pwrite(file->fd, &slot, sizeof(slot),
			   start + TABLE_OFFSET(slots) + (off_t)(i * sizeof(slot))) < 0)
			return;
	}
	if (now_ns - table.updated_ns > RESIDENT_STALE_NS / 4)
		(void)!pwrite(file->fd, &now_ns, sizeof(now_ns), start + TABLE_OFFSET(updated_ns));
}
