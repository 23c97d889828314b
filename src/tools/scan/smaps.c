/* Parses /proc/PID/smaps. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "arch/cpu.h"
#include "scan/process_memory.h"
#include "util/xalloc.h"

static const struct {
	const char *name;
	size_t field;
} sizes[] = {
	{"Rss:", offsetof(struct mapping, rss)},
	{"Swap:", offsetof(struct mapping, swap)},
	{"LazyFree:", offsetof(struct mapping, lazy_free)},
	{"AnonHugePages:", offsetof(struct mapping, huge)},
	{"Shared_Hugetlb:", offsetof(struct mapping, hugetlb)},
	{"Private_Hugetlb:", offsetof(struct mapping, hugetlb)},
};

/* "start-end perms offset major:minor inode path" */
static bool parse_head(char *line, struct mapping *mapping)
{
	char *at = line;

	mapping->start = strtoull(at, &at, 16);
	if (*at != '-')
		return false;
	mapping->end = strtoull(at + 1, &at, 16);
	if (strlen(at) < sizeof(" rwxp"))
		return false;
	mapping->is_readable = at[1] == 'r';
	mapping->is_writable = at[2] == 'w';
	mapping->is_executable = at[3] == 'x';
	mapping->is_shared = at[4] == 's';
	mapping->offset = strtoull(at + 5, &at, 16);
	mapping->device = strtoull(at, &at, 16) << 32;
	mapping->device |= strtoull(at + (*at == ':'), &at, 16);
	mapping->inode = strtoull(at, &at, 10);
	at += strspn(at, " ");
	mapping->path = memory_format("%.*s", (int)strcspn(at, "\n"), at);
	return true;
}

static void parse_field(const char *line, struct mapping *mapping)
{
	if (strncmp(line, "VmFlags:", strlen("VmFlags:")) == 0)
		mapping->is_device = strstr(line, " io ") != NULL || strstr(line, " pf ") != NULL;
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		const size_t length = strlen(sizes[i].name);

		if (strncmp(line, sizes[i].name, length) == 0)
			*(uint64_t *)((char *)mapping + sizes[i].field) +=
				strtoull(line + length, NULL, 10) << 10;
	}
}

bool mappings_read(const char *path, struct mapping **mappings, size_t *count, struct error *err)
{
	FILE *file = fopen(path, "re");
	AUTO(memory_release) char *line = NULL;
	size_t capacity = 0;

	if (file == NULL)
		return fail(err, "cannot read %s: %s", path, strerror(errno));
	while (getline(&line, &capacity, file) > 0) {
		struct mapping mapping = {0};

		if (parse_head(line, &mapping))
			APPEND(*mappings, *count) = mapping;
		else if (*count > 0)
			parse_field(line, &(*mappings)[*count - 1]);
	}
	const bool is_whole = !ferror(file) && *count > 0;

	(void)fclose(file);
	return is_whole || fail(err, "cannot read %s: the process has ended", path);
}

void mappings_free(struct mapping *mappings, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(mappings[i].path);
	free(mappings);
}

struct mapping mapping_of_profile(int fd)
{
	void *page = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0);
	struct mapping *own = NULL;
	struct mapping found = {0};
	struct error ignored;
	size_t count = 0;

	if (page == MAP_FAILED)
		return found;
	(void)mappings_read("/proc/self/maps", &own, &count, &ignored);
	for (size_t i = 0; i < count; i++)
		if (own[i].start == (uintptr_t)page)
			found = (struct mapping){.device = own[i].device, .inode = own[i].inode};
	mappings_free(own, count);
	munmap(page, PAGE_BYTES);
	return found;
}

bool mappings_mark_profile(struct mapping *mappings, size_t count, struct mapping profile)
{
	bool is_mapped = false;

	for (struct mapping *mapping = mappings; count-- > 0; mapping++) {
		mapping->is_profile = mapping->is_shared && mapping->inode == profile.inode &&
				      mapping->device == profile.device;
		is_mapped |= mapping->is_profile;
	}
	return is_mapped;
}
