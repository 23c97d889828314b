#include "ptrace/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <termios.h>
#include <unistd.h>

#include "os/syscall.h"
#include "ptrace/proc.h"
#include "ptrace/x86/restart.h"
#include "util/xalloc.h"

static int socket_option(int fd, int name)
{
	int value = 0;

	(void)getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof(value)});
	return value;
}

static struct descriptor examine_socket(int fd, bool receives)
{
	const int least = receives ? socket_option(fd, SO_RCVLOWAT) : 1;
	struct timeval timeout = {0};

	(void)getsockopt(fd, SOL_SOCKET, receives ? SO_RCVTIMEO : SO_SNDTIMEO, &timeout,
			 &(socklen_t){sizeof(timeout)});
	const long ms =
		MIN_OF(timeout.tv_sec, INT_MAX / 1000 - 1) * 1000 + (timeout.tv_usec + 999) / 1000;

	return (struct descriptor){
		.kind = socket_option(fd, SO_TYPE) == SOCK_STREAM ? DESCRIPTOR_STREAM
								  : DESCRIPTOR_DATAGRAMS,
		.can_poll = least <= 1,
		.timeout_ms = ms != 0 ? (int)ms : -1,
		.least_bytes = (size_t)least,
	};
}

static bool is_unix_stream(pid_t tid, ino_t inode)
{
	AUTO(memory_release) char *path = memory_format("/proc/%d/net/unix", tid);
	/* The columns for type, state and inode. */
	AUTO(memory_release) char *row = memory_format(" %04X 03 %5lu", SOCK_STREAM, inode);
	AUTO(memory_release) char *line = NULL;
	FILE *file = fopen(path, "re");
	size_t capacity = 0;
	bool is_listed = false;

	if (file == NULL)
		return false;
	while (!is_listed && getline(&line, &capacity, file) > 0) {
		const char *found = strstr(line, row);

		is_listed = found != NULL && strchr(" \n", found[strlen(row)]) != NULL;
	}
	(void)fclose(file);
	return is_listed;
}

static bool is_stream(const char *path, pid_t tid, ino_t inode)
{
	char protocol[32] = "";

	(void)getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	return strstr(protocol, "TCP") != NULL ||
	       (strstr(protocol, "UNIX") != NULL && is_unix_stream(tid, inode));
}

static bool is_terminal(const struct stat *status)
{
	const unsigned driver = major(status->st_rdev);

	return S_ISCHR(status->st_mode) &&
	       (driver == TTY_MAJOR || driver == TTYAUX_MAJOR || driver == UNIX98_PTY_SLAVE_MAJOR);
}

static bool is_endless(const struct stat *status)
{
	static const unsigned zero = 5, full = 7, random = 8, urandom = 9;
	const unsigned device = minor(status->st_rdev);

	return S_ISCHR(status->st_mode) && major(status->st_rdev) == MEM_MAJOR &&
	       (device == zero || device == full || device == random || device == urandom);
}

/* With VTIME, a read ends when no byte has come for that long; without, poll waits for VMIN. */
static struct descriptor examine_terminal(int fd, bool receives, dev_t device)
{
	struct descriptor terminal = {DESCRIPTOR_TERMINAL, true, -1, 1};
	struct termios mode;

	/* The master of a pseudoterminal gives the settings of its other end. */
	if (receives && device != makedev(TTYAUX_MAJOR, 2) && tcgetattr(fd, &mode) == 0 &&
	    !(mode.c_lflag & ICANON)) {
		terminal.least_bytes = mode.c_cc[VMIN];
		terminal.timeout_ms = 100 * mode.c_cc[VTIME];
		terminal.can_poll = terminal.timeout_ms != 0;
	}
	return terminal;
}

struct descriptor descriptor_examine(pid_t pid, pid_t tid, int fd, bool receives)
{
	AUTO(memory_release) char *path = memory_format("/proc/%d/fd/%d", tid, fd);
	AUTO(memory_release) char *entry = memory_format("fdinfo/%d", fd);
	AUTO(memory_release) char *flags = proc_entry_text(tid, entry, "flags");
	struct descriptor found = {.kind = DESCRIPTOR_NEVER_WAITS};
	struct stat status;

	if (flags == NULL || stat(path, &status) != 0)
		return found;
	if (receives && is_endless(&status))
		return (struct descriptor){.kind = DESCRIPTOR_ENDLESS, .least_bytes = SIZE_MAX};
	if (S_ISREG(status.st_mode))
		return (struct descriptor){.kind = DESCRIPTOR_FILE};
	if (strtol(flags, NULL, 8) & O_NONBLOCK)
		return found;
	if (S_ISFIFO(status.st_mode))
		return (struct descriptor){DESCRIPTOR_PIPE, true, -1, 1};
	if (!S_ISSOCK(status.st_mode) && !is_terminal(&status))
		return found;
	const int copy = proc_copy_descriptor(pid, false, fd);

	if (is_terminal(&status))
		found = examine_terminal(copy, receives, status.st_rdev);
	else if (copy >= 0)
		found = examine_socket(copy, receives);
	else
		found.kind = is_stream(path, tid, status.st_ino) ? DESCRIPTOR_STREAM
								 : DESCRIPTOR_DATAGRAMS;
	SYS(close, copy);
	return found;
}

bool descriptor_has_input(pid_t pid, int fd)
{
	struct pollfd copy = {proc_copy_descriptor(pid, false, fd), POLLIN, 0};
	const bool has_input = poll(&copy, 1, 0) == 1 && (copy.revents & POLLIN);

	SYS(close, copy.fd);
	return has_input;
}

bool descriptor_clear_interruption(pid_t pid, int fd)
{
	const int copy = proc_copy_descriptor(pid, false, fd);
	const int error = socket_option(copy, SO_ERROR);

	SYS(close, copy);
	return error == 0 || error == ERESTARTSYS || error == EINTR;
}
