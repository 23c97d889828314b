#include "report/output.h"

#include "util/xalloc.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char temporary[PATH_MAX];
static volatile sig_atomic_t quiet_status;

static void remove_temporary(void)
{
	if (temporary[0] != '\0')
		unlink(temporary);
	temporary[0] = '\0';
}

static void remove_and_die(int signal_number)
{
	remove_temporary();
	raise(signal_number);
}

static void remove_at_any_end(void)
{
	static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
	const struct sigaction action = {.sa_handler = remove_and_die,
					 .sa_flags = (int)SA_RESETHAND};
	struct sigaction old;

	atexit(remove_temporary);
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (sigaction(endings[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
			sigaction(endings[i], &action, NULL);
}

/* Any other broken pipe, such as one to dot, is an error for its writer to report. */
static void end_if_unread(int signal_number)
{
	struct pollfd out = {.fd = STDOUT_FILENO};
	const int saved = errno; /* NOLINT(bugprone-signal-handler): errno is safe here */

	(void)signal_number;
	if (poll(&out, 1, 0) == 1 && (out.revents & (POLLERR | POLLHUP))) {
		remove_temporary();
		_exit(quiet_status);
	}
	errno = saved; /* NOLINT(bugprone-signal-handler) */
}

void output_end_quietly(int status)
{
	quiet_status = status;
	signal(SIGPIPE, end_if_unread);
}

static bool fail_to_write(const struct output *output, struct error *err)
{
	return fail(err, "cannot write %s: %s", output->name,
		    errno != 0 ? strerror(errno) : "write error");
}

static mode_t usual_mode(void)
{
	const mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

static bool open_temporary(struct output *output, const char *path, mode_t mode, struct error *err)
{
	char name[sizeof(temporary)];

	/* Through a link, it is the link's target that is replaced. */
	output->path = realpath(path, NULL);
	if (output->path == NULL)
		output->path = memory_format("%s", path);
	snprintf(name, sizeof(name), "%.*s.trapprof-XXXXXX",
		 (int)(basename(output->path) - output->path), output->path);
	remove_at_any_end();
	const int fd = mkostemp(name, O_CLOEXEC);

	if (fd < 0)
		return fail_to_write(output, err);
	memcpy(temporary, name, sizeof(name));
	fchmod(fd, mode);
	output->stream = memory_checked(fdopen(fd, "w"));
	return true;
}

static bool is_open_as(const struct stat *file, int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && status.st_dev == file->st_dev &&
	       status.st_ino == file->st_ino;
}

bool output_init(struct output *output, const char *path, struct error *err)
{
	struct stat status;
	const bool exists = path != NULL && stat(path, &status) == 0;

	/* A limit on file size must be a failed write, not our death. */
	signal(SIGXFSZ, SIG_IGN);
	if (path == NULL || strcmp(path, "-") == 0 ||
	    (exists && is_open_as(&status, STDOUT_FILENO))) {
		*output = (struct output){.stream = stdout, .name = "standard output"};
		return true;
	}
	*output = (struct output){.name = path};
	if (!exists)
		return open_temporary(output, path, usual_mode(), err);
	if (S_ISREG(status.st_mode) && access(path, W_OK) == 0)
		return open_temporary(output, path, status.st_mode & 0777, err);
	if (!S_ISREG(status.st_mode))
		output->stream = fopen(path, "we");
	return output->stream != NULL || fail_to_write(output, err);
}

bool output_finish(struct output *output, struct error *err)
{
	FILE *stream = output->stream;
	bool written = fflush(stream) == 0 && !ferror(stream);

	output->stream = NULL;
	if (stream != stdout)
		written = fclose(stream) == 0 && written;
	if (!written || (output->path != NULL && rename(temporary, output->path) != 0))
		return fail_to_write(output, err);
	temporary[0] = '\0';
	return true;
}

void output_deinit(struct output *output)
{
	if (output->stream != NULL && output->stream != stdout)
		fclose(output->stream);
	remove_temporary();
	free(output->path);
	*output = (struct output){0};
}

bool output_is_standard_error(const struct output *output)
{
	struct stat status;

	return fstat(fileno(output->stream), &status) == 0 && is_open_as(&status, STDERR_FILENO);
}
