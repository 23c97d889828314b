#include "launch/rescue.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launch/messages.h"
#include "util/xalloc.h"

#define SUFFIX ".tprof"

static bool is_at(int fd, const char *path)
{
	struct stat ours, named;

	return fstat(fd, &ours) == 0 && stat(path, &named) == 0 && ours.st_dev == named.st_dev &&
	       ours.st_ino == named.st_ino;
}

/* The kernel follows a rename. */
static char *present_path(int fd)
{
	AUTO(memory_release) char *link = memory_format("/proc/self/fd/%d", fd);
	char *path = realpath(link, NULL);

	if (path != NULL && is_at(fd, path))
		return path;
	free(path);
	return NULL;
}

/* Sets errno. */
static bool copy_contents(int to, int from, uint64_t size)
{
	off_t offset = 0;
	ssize_t count = 1;

	while ((uint64_t)offset < size && count > 0)
		count = sendfile(to, from, &offset, size - (uint64_t)offset);
	return count >= 0;
}

/* Never over another file: the first free of the old name, one beside it, and one in TMPDIR. */
static char *copy_to_free_name(struct profile_file *file, uint64_t size)
{
	const char *old = file->run.path;
	const char *temporary = getenv("TMPDIR");
	const char *dot = strrchr(old, '.');
	const size_t stem =
		dot != NULL && strcmp(dot, SUFFIX) == 0 ? (size_t)(dot - old) : PATH_MAX;
	char *names[] = {
		memory_format("%s", old),
		memory_format("%.*s.%d" SUFFIX, (int)stem, old, getpid()),
		memory_format("%s/trapprof.rescued.%d" SUFFIX,
			      temporary != NULL && temporary[0] == '/' ? temporary : "/tmp",
			      getpid()),
	};
	char *path = NULL;

	for (size_t i = 0; i < COUNT_OF(names) && path == NULL; i++) {
		const int fd = open(names[i], O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

		if (fd >= 0 && copy_contents(fd, file->fd, size)) {
			profile_file_deinit(file);
			file->fd = fd;
			path = memory_format("%s", names[i]);
		} else if (fd >= 0) {
			(void)unlink(names[i]);
			close(fd);
		}
	}
	for (size_t i = 0; i < COUNT_OF(names); i++)
		free(names[i]);
	return path;
}

bool rescue_profile(struct launch *launch)
{
	struct profile_file *file = &launch->file;
	struct profile_header header;

	if (!profile_file_read_header(file, &header)) {
		print_message(
			"warning: %s was emptied or overwritten during the run, so its counts "
			"are lost",
			launch->output);
		return false;
	}
	if (is_at(file->fd, file->run.path))
		return true;

	char *path = present_path(file->fd);
	const char *event = path != NULL                        ? "renamed"
			    : access(file->run.path, F_OK) == 0 ? "replaced"
								: "deleted";
	const bool has_writers = path == NULL && profile_has_writers(file->fd);

	if (path == NULL && (path = copy_to_free_name(file, header.cursor)) == NULL) {
		print_message("warning: %s was %s during the run, and its counts are lost: cannot "
			      "save them elsewhere: %s",
			      launch->output, event, errno_text(errno));
		return false;
	}
	print_message("warning: %s was %s during the run; its counts are in %s%s", launch->output,
		      event, path,
		      has_writers ? ", but not those that its running processes add from now on"
				  : "");
	(void)snprintf(file->run.path, sizeof(file->run.path), "%s", path);
	launch->output = path;
	return true;
}
