#include "launch/program.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/span.h"
#include "launch/executable.h"
#include "launch/messages.h"

/* The kernel's own limits. */
#define FIRST_LINE_BYTES 256
#define MAX_INTERPRETERS 5

int program_failure(const char *name, int cause, struct error *err)
{
	fail(err, "cannot run %s: %s", name, errno_text(cause));
	return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

/* 0, or the errno that an exec would give. */
static int why_not_runnable(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? EISDIR : EACCES;
	return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

static int search_path(char path[PATH_MAX], const char *name)
{
	const char *variable = getenv("PATH");
	const char *at = variable != NULL ? variable : "/bin:/usr/bin";
	int cause = ENOENT;

	do {
		const int length = (int)strcspn(at, ":");
		const int size = snprintf(path, PATH_MAX, "%.*s/%s", MAX_OF(length, 1),
					  length > 0 ? at : ".", name);
		const int found = size < PATH_MAX ? why_not_runnable(path) : ENOENT;

		if (found == 0)
			return 0;
		if (found == EACCES && access(path, F_OK) == 0)
			cause = EACCES;
		at += length;
	} while (*at++ != '\0');
	return cause;
}

static int locate(char path[PATH_MAX], const char *name, struct error *err)
{
	const bool is_searched = strchr(name, '/') == NULL;
	const int cause = is_searched ? search_path(path, name) : why_not_runnable(name);

	if (!is_searched)
		(void)snprintf(path, PATH_MAX, "%s", name);
	if (cause != ENOENT || !is_searched)
		return cause == 0 ? 0 : program_failure(name, cause, err);
	if (why_not_runnable(name) == 0)
		fail(err, "cannot run %s: not found in PATH; did you mean ./%s?", name, name);
	else
		fail(err, "cannot run %s: not found in PATH", name);
	return STATUS_NOT_FOUND;
}

static bool check_privileges(const char *path, struct error *err)
{
	const char *kind = NULL;
	struct stat status;

	if (stat(path, &status) != 0)
		return true;
	if (status.st_mode & S_ISUID)
		kind = "is setuid";
	else if ((status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP))
		kind = "is setgid";
	else if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
		kind = "has file capabilities";
	return kind == NULL || fail(err,
				    "it %s, so the loader would leave trapprof's library out; "
				    "profile a plain copy of it",
				    kind);
}

static bool check_executable(const struct executable *executable, struct error *err)
{
	if (executable->word_bits == 0)
		return fail(err, "it is built for another architecture; "
				 "trapprof runs x86-64 and i386 programs");

	const char *sanitizer = executable_sanitizer(executable);

	return sanitizer == NULL ||
	       fail(err,
		    "it is built with %s, which takes over the allocator and signals; "
		    "profile a build without -fsanitize",
		    sanitizer);
}

static int inspect_elf(struct program *program, int fd, struct error *err)
{
	AUTO(executable_deinit) struct executable executable = {0};

	if (!executable_init(&executable, fd) || !executable.is_program) {
		fail(err, "it is damaged, or an ELF file that is no program");
		return STATUS_CANNOT_RUN;
	}
	if (!check_executable(&executable, err))
		return STATUS_FAILED;
	if (executable.loader != NULL && access(executable.loader, F_OK) != 0) {
		fail(err, "its loader %s is not installed", executable.loader);
		return STATUS_NOT_FOUND;
	}
	program->word_bits = executable.word_bits;
	program->has_loader = executable.loader != NULL;
	program->is_musl = program->has_loader && strstr(executable.loader, "musl") != NULL;
	program->needs_image =
		!executable.is_loader && !(program->has_loader && executable.needs_libraries);
	return 0;
}

static bool is_for_other_system(const char *start)
{
	return memcmp(start, "MZ", 2) == 0 || memcmp(start, "\xcf\xfa\xed\xfe", 4) == 0 ||
	       memcmp(start, "\xca\xfe\xba\xbe", 4) == 0;
}

/* A file that is neither ELF nor starts with #! goes to the shell, as execvp has it. */
static int find_interpreter(char interpreter[FIRST_LINE_BYTES], const char *start,
			    struct error *err)
{
	const char *name = _PATH_BSHELL;

	if (is_for_other_system(start)) {
		fail(err, "it is built for another operating system; trapprof runs Linux programs");
		return STATUS_FAILED;
	}
	if (memcmp(start, "#!", 2) == 0)
		name = start + 2 + strspn(start + 2, " \t");
	if (strcspn(name, " \t\n") == 0)
		name = _PATH_BSHELL;
	(void)snprintf(interpreter, FIRST_LINE_BYTES, "%.*s", (int)strcspn(name, " \t\n"), name);

	const int cause = why_not_runnable(interpreter);

	if (cause == 0)
		return 0;
	fail(err, "its interpreter %s: %s%s", interpreter, errno_text(cause),
	     strchr(interpreter, '\r') != NULL ? "; save the script with Unix line endings" : "");
	return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

/* For a script, it fills `interpreter`. */
static int inspect(struct program *program, const char *path, char interpreter[FIRST_LINE_BYTES],
		   struct error *err)
{
	char start[FIRST_LINE_BYTES] = "";
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	const bool is_readable = fd >= 0 && read(fd, start, sizeof(start) - 1) >= 0;
	int status = 0;

	if (is_readable && memcmp(start, "\177ELF", 4) != 0)
		status = find_interpreter(interpreter, start, err);
	else if (!check_privileges(path, err))
		status = STATUS_FAILED;
	else if (is_readable)
		status = inspect_elf(program, fd, err);
	if (fd >= 0)
		close(fd);
	return status;
}

int program_find(struct program *program, const char *name, struct error *err)
{
	char interpreters[MAX_INTERPRETERS + 1][FIRST_LINE_BYTES] = {""};
	const char *path = program->path;
	int status = locate(program->path, name, err);

	program->word_bits = 0;
	program->needs_image = program->has_loader = program->is_musl = false;
	if (status != 0)
		return status;
	for (size_t i = 0; i < COUNT_OF(interpreters) && status == 0; i++) {
		status = inspect(program, path, interpreters[i], err);
		if (status == 0 && interpreters[i][0] == '\0')
			return 0;
		if (status != 0 && i > 0)
			fail_within(err, "its interpreter %s", path);
		path = interpreters[i];
	}
	if (status == 0)
		return program_failure(name, ELOOP, err);
	fail_within(err, "cannot %s %s", status == STATUS_FAILED ? "profile" : "run", name);
	return status;
}
