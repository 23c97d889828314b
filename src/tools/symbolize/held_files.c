#include "symbolize/held_files.h"

#include "format/file_request.h"
#include "symbolize/elf_image.h"
#include "util/hash_map.h"
#include "util/xalloc.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* Descriptors that are left for the profile and for debug files. */
#define SPARE_DESCRIPTORS 32
#define MAX_PROCESSES 4096

struct held_files {
	pthread_mutex_t lock;
	struct map fd_by_build;
	size_t most;
	pid_t ancestor;
};

struct held_files *held_files_new(pid_t ancestor)
{
	struct held_files *held = NEW_ARRAY(struct held_files, 1);
	struct rlimit limit = {0};

	held->ancestor = ancestor;
	pthread_mutex_init(&held->lock, NULL);
	(void)getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	(void)setrlimit(RLIMIT_NOFILE, &limit);
	held->most = limit.rlim_cur - MIN_OF(limit.rlim_cur, SPARE_DESCRIPTORS);
	return held;
}

static uint32_t find_fd(struct held_files *held, const struct profile_module *record)
{
	pthread_mutex_lock(&held->lock);
	const uint32_t fd = map_get(&held->fd_by_build, module_build_hash(record), 0);

	pthread_mutex_unlock(&held->lock);
	return fd;
}

static void keep_fd(struct held_files *held, const struct profile_module *record, int fd)
{
	pthread_mutex_lock(&held->lock);
	if (held->fd_by_build.count >= held->most ||
	    map_intern(&held->fd_by_build, module_build_hash(record), 0, (uint32_t)fd) !=
		    (uint32_t)fd)
		close(fd);
	pthread_mutex_unlock(&held->lock);
}

/* Frees `path`. With O_PATH, opening a device or a pipe has no effect on it. */
static bool try_path(struct held_files *held, const struct profile_module *record, char *path)
{
	const int fd = open(path, O_PATH | O_CLOEXEC);

	free(path);
	if (fd < 0)
		return false;
	AUTO(memory_release) char *own_path = memory_format("/proc/self/fd/%d", fd);
	AUTO(image_deinit) struct elf_image image = {0};

	if (!image_open(&image, own_path) || !image_is_build(&image, record, false)) {
		close(fd);
		return false;
	}
	keep_fd(held, record, fd);
	return true;
}

/* Frees `pattern`. */
static bool try_each(struct held_files *held, const struct profile_module *record, char *pattern)
{
	AUTO(globfree) glob_t found = {0};
	const int status = glob(pattern, GLOB_NOSORT, NULL, &found);

	free(pattern);
	for (size_t i = 0; status == 0 && i < found.gl_pathc; i++)
		if (try_path(held, record, memory_format("%s", found.gl_pathv[i])))
			return true;
	return false;
}

/* map_files takes CAP_CHECKPOINT_RESTORE. A memfd is among the descriptors. */
static bool try_process(struct held_files *held, const struct profile_module *record,
			const char *path, pid_t pid)
{
	const uint64_t first_page = ROUND_DOWN(record->start, (uint64_t)getpagesize());

	return try_path(held, record, memory_format("/proc/%d/root%s", pid, path)) ||
	       (record->is_executable &&
		try_path(held, record, memory_format("/proc/%d/exe", pid))) ||
	       try_each(held, record,
			memory_format("/proc/%d/map_files/%" PRIx64 "-*", pid, first_page)) ||
	       try_each(held, record, memory_format("/proc/%d/fd/*", pid));
}

static void add_children(pid_t parent, pid_t **pids, size_t *count)
{
	AUTO(memory_release) char *pattern = memory_format("/proc/%d/task/*/children", parent);
	AUTO(globfree) glob_t found = {0};
	AUTO(memory_release) char *word = NULL;
	size_t room = 0;
	const int status = glob(pattern, GLOB_NOSORT, NULL, &found);

	for (size_t i = 0; status == 0 && i < found.gl_pathc; i++) {
		FILE *list = fopen(found.gl_pathv[i], "re");

		if (list == NULL)
			continue;
		while (getdelim(&word, &room, ' ', list) > 0)
			APPEND(*pids, *count) = (pid_t)strtol(word, NULL, 10);
		fclose(list);
	}
}

bool held_files_take(struct held_files *held, const struct profile_module *record, const char *path,
		     pid_t pid)
{
	AUTO(memory_release) pid_t *pids = NULL;
	size_t count = 0;

	if (find_fd(held, record) != MAP_ABSENT ||
	    try_path(held, record, memory_format("%s", path)) ||
	    try_process(held, record, path, pid))
		return true;
	APPEND(pids, count) = held->ancestor;
	for (size_t i = 0; i < MIN_OF(count, MAX_PROCESSES); i++) {
		if (pids[i] != pid && pids[i] != getpid() &&
		    try_process(held, record, path, pids[i]))
			return true;
		add_children(pids[i], &pids, &count);
	}
	return false;
}

char *held_files_path(struct held_files *held, const struct profile_module *record)
{
	const uint32_t fd = find_fd(held, record);

	return fd != MAP_ABSENT ? memory_format("/proc/self/fd/%" PRIu32, fd) : NULL;
}
