#include "report/newest.h"

#include "format/profile_format.h"
#include "util/xalloc.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* -o and CPUPROFILE give a profile any name. */
static bool is_profile(const char *path)
{
	char magic[sizeof(PROFILE_MAGIC) + 3] = "";

	if (fnmatch("*.tprof", path, 0) == 0)
		return true;
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return false;
	const bool whole = read(fd, magic, sizeof(magic)) == sizeof(magic);

	close(fd);
	/* The version's high byte is 0, which tells it from a text that begins with our name. */
	return whole && memcmp(magic, PROFILE_MAGIC, strlen(PROFILE_MAGIC)) == 0 &&
	       magic[sizeof(magic) - 1] == 0;
}

static bool is_newer(const struct stat *a, const struct stat *b)
{
	if (a->st_mtim.tv_sec != b->st_mtim.tv_sec)
		return a->st_mtim.tv_sec > b->st_mtim.tv_sec;
	return a->st_mtim.tv_nsec > b->st_mtim.tv_nsec;
}

char *newest_profile(const char *other)
{
	DIR *directory = opendir(".");
	struct stat newest = {0};
	struct stat excluded = {0};
	char *path = NULL;

	if (directory == NULL)
		return NULL;
	if (other != NULL)
		stat(other, &excluded);
	for (const struct dirent *item; (item = readdir(directory)) != NULL;) {
		struct stat status;

		if (stat(item->d_name, &status) != 0 || !S_ISREG(status.st_mode) ||
		    (status.st_ino == excluded.st_ino && status.st_dev == excluded.st_dev) ||
		    (path != NULL && !is_newer(&status, &newest)) || !is_profile(item->d_name))
			continue;
		free(path);
		path = memory_format("%s", item->d_name);
		newest = status;
	}
	closedir(directory);
	return path;
}
