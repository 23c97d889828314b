#include "scan/spare_memory.h"

#include <stdlib.h>
#include <string.h>

#include "os/syscall.h"
#include "util/xalloc.h"

/* The number after `key` in a small file; the largest if there is none, as for "max". */
static uint64_t number_in(const char *directory, const char *name, const char *key)
{
	AUTO(memory_release) char *path = memory_format("%s/%s", directory, name);
	char text[4096];
	const char *line = sys_read_text(path, text, sizeof(text)) ? strstr(text, key) : NULL;
	char *end = NULL;

	if (line == NULL)
		return UINT64_MAX;
	const uint64_t number = strtoull(line + strlen(key), &end, 10);

	return end != line + strlen(key) ? number : UINT64_MAX;
}

static uint64_t room_in(const char *directory, const char *limit_name, const char *used_name)
{
	const uint64_t limit = number_in(directory, limit_name, "");

	if (limit == UINT64_MAX)
		return limit;
	const uint64_t used = number_in(directory, used_name, "");

	return limit - MIN_OF(used, limit);
}

uint64_t spare_memory(void)
{
	static const char root[] = "/sys/fs/cgroup";
	const uint64_t available = number_in("/proc", "meminfo", "MemAvailable:");
	const uint64_t in_version_1 =
		room_in("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes");
	uint64_t spare = MIN_OF(MIN_OF(available, UINT64_MAX >> 10) << 10, in_version_1);
	char text[4096];
	const char *line = sys_read_text("/proc/self/cgroup", text, sizeof(text))
				   ? strstr(text, "0::/")
				   : NULL;

	if (line == NULL)
		return spare;
	line += strlen("0::");
	AUTO(memory_release)
	char *group = memory_format("%s%.*s/", root, (int)strcspn(line, "\n"), line);

	/* The limit of every group above ours holds too. */
	for (char *slash; (slash = strrchr(group + strlen(root), '/')) != NULL;) {
		*slash = '\0';
		const uint64_t room = room_in(group, "memory.max", "memory.current");

		spare = MIN_OF(spare, room);
	}
	return spare;
}
