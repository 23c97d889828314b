#include "symbolize/held_files.h"

#include "symbolize/elf_image.h"
#include "util/hash_map.h"
#include "util/xalloc.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* Descriptors that are left for the profile and for debug files. */
#define SPARE_DESCRIPTORS 32

struct held_files {
	pthread_mutex_t lock;
	struct map fd_by_build;
	int *fds;
	size_t count, most;
};

struct held_files *held_files_new(void)
{
	struct held_files *held = NEW_ARRAY(struct held_files, 1);
	struct rlimit limit = {0};

	pthread_mutex_init(&held->lock, NULL);
	(void)getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	(void)setrlimit(RLIMIT_NOFILE, &limit);
	held->most = limit.rlim_cur - MIN_OF(limit.rlim_cur, SPARE_DESCRIPTORS);
	return held;
}

void held_files_free(struct held_files *held)
{
	if (held == NULL)
		return;
	for (size_t i = 0; i < held->count; i++)
		close(held->fds[i]);
	free(held->fds);
	map_deinit(&held->fd_by_build);
	free(held);
}

static uint64_t hash_build(const struct profile_module *record)
{
	uint64_t hash = record->build_id_size > 0 ? 0 : record->file_mtime_ns;

	for (size_t i = 0; i < record->build_id_size; i++)
		hash = hash64_pair(hash, record->build_id[i]);
	return hash;
}

static uint32_t find_fd(struct held_files *held, const struct profile_module *record)
{
	pthread_mutex_lock(&held->lock);
	const uint32_t fd = map_get(&held->fd_by_build, hash_build(record), record->file_size);

	pthread_mutex_unlock(&held->lock);
	return fd;
}

static void keep_fd(struct held_files *held, const struct profile_module *record, int fd)
{
	pthread_mutex_lock(&held->lock);
	if (held->count < held->most && map_intern(&held->fd_by_build, hash_build(record),
						   record->file_size, (uint32_t)fd) == (uint32_t)fd)
		APPEND(held->fds, held->count) = fd;
	else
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

bool held_files_take(struct held_files *held, const struct profile_module *record, const char *path,
		     pid_t pid)
{
	const uint64_t first_page = ROUND_DOWN(record->start, (uint64_t)getpagesize());

	/* map_files takes CAP_CHECKPOINT_RESTORE. A memfd is among the descriptors. */
	return find_fd(held, record) != MAP_ABSENT ||
	       try_path(held, record, memory_format("%s", path)) ||
	       try_path(held, record, memory_format("/proc/%d/root%s", pid, path)) ||
	       (record->is_executable &&
		try_path(held, record, memory_format("/proc/%d/exe", pid))) ||
	       try_each(held, record,
			memory_format("/proc/%d/map_files/%" PRIx64 "-*", pid, first_page)) ||
	       try_each(held, record, memory_format("/proc/%d/fd/*", pid));
}

char *held_files_path(struct held_files *held, const struct profile_module *record)
{
	const uint32_t fd = find_fd(held, record);

	return fd != MAP_ABSENT ? memory_format("/proc/self/fd/%" PRIu32, fd) : NULL;
}
