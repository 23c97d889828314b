#include "inject/send_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/message_words.h"
#include "os/syscall.h"
#include "util/xalloc.h"

#define CONTROL_AT 64

static int take_descriptor(const struct borrowed_thread *borrowed, int theirs)
{
	const struct stopped_process *process = borrowed->process;
	const bool has_first = process->threads[0].tid == process->pid;

	return proc_copy_descriptor(has_first ? process->pid : borrowed->thread->tid, !has_first,
				    theirs);
}

static int send_over(int socket, int fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fd))] = {0};
	const struct msghdr message = {.msg_control = control, .msg_controllen = sizeof(control)};
	struct cmsghdr *head = CMSG_FIRSTHDR(&message);

	*head = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(fd)),
				 .cmsg_level = SOL_SOCKET,
				 .cmsg_type = SCM_RIGHTS};
	memcpy(CMSG_DATA(head), &fd, sizeof(fd));
	return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == 0 ? 0 : -errno;
}

static int receive_over(struct borrowed_thread *borrowed, int socket, uint64_t scratch)
{
	const size_t word = borrowed->process->word_bytes;
	const size_t fd_at = CONTROL_AT + word + 2 * sizeof(int);
	const uint64_t control[] = {scratch + CONTROL_AT, fd_at + sizeof(int) - CONTROL_AT};
	uint8_t bytes[SEND_FILE_SCRATCH_BYTES] = {0};
	int received = -EMFILE;

	_Static_assert(MESSAGE_WORDS * sizeof(uint64_t) <= CONTROL_AT, "they must not overlap");
	memcpy(bytes + MESSAGE_CONTROL * word, &control[0], word);
	memcpy(bytes + MESSAGE_CONTROL_BYTES * word, &control[1], word);
	memcpy(bytes + fd_at, &received, sizeof(received));
	if (!stopped_process_write(borrowed->process, scratch, bytes, sizeof(bytes)))
		return -EFAULT;
	const int64_t result = REMOTE(borrowed, REMOTE_RECVMSG, (uint64_t)socket, scratch,
				      MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	if (result < 0)
		return (int)result;
	return stopped_process_read(borrowed->process, scratch + fd_at, &received, sizeof(received))
		       ? received
		       : -EFAULT;
}

static int send_by_socket(struct borrowed_thread *borrowed, int fd, uint64_t scratch)
{
	int result = (int)REMOTE(borrowed, REMOTE_SOCKETPAIR, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0,
				 scratch);
	int ends[2];

	if (result < 0 || !stopped_process_read(borrowed->process, scratch, ends, sizeof(ends)))
		return result < 0 ? result : -EFAULT;
	const int ours = take_descriptor(borrowed, ends[0]);

	(void)REMOTE(borrowed, REMOTE_CLOSE, (uint64_t)ends[0]);
	result = ours < 0 ? ours : send_over(ours, fd);
	if (result == 0)
		result = receive_over(borrowed, ends[1], scratch);
	if (ours >= 0)
		close(ours);
	(void)REMOTE(borrowed, REMOTE_CLOSE, (uint64_t)ends[1]);
	return result;
}

static bool is_same_file(int fd, pid_t tid, int theirs)
{
	AUTO(memory_release) char *path = memory_format("/proc/%d/fd/%d", tid, theirs);
	struct stat a;
	struct stat b;

	return fstat(fd, &a) == 0 && stat(path, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

/* Docker's default filter denies pidfd_getfd. A process of our own user can open /proc instead. */
static int send_by_name(struct borrowed_thread *borrowed, int fd, uint64_t scratch)
{
	AUTO(memory_release) char *path = memory_format("/proc/%d/fd/%d", getpid(), fd);
	const pid_t tid = borrowed->thread->tid;
	const int flags = (fcntl(fd, F_GETFL) & O_ACCMODE) | O_CLOEXEC;

	if (proc_status_number(tid, "NSpid") != tid ||
	    !stopped_process_write(borrowed->process, scratch, path, strlen(path) + 1))
		return -1;
	const int theirs =
		(int)REMOTE(borrowed, REMOTE_OPENAT, (uint64_t)AT_FDCWD, scratch, (uint64_t)flags);

	if (theirs < 0 || is_same_file(fd, tid, theirs))
		return theirs;
	(void)REMOTE(borrowed, REMOTE_CLOSE, (uint64_t)theirs);
	return -1;
}

int send_file(struct borrowed_thread *borrowed, int fd, uint64_t scratch, struct error *err)
{
	const int by_socket = send_by_socket(borrowed, fd, scratch);
	const int sent = by_socket >= 0 ? by_socket : send_by_name(borrowed, fd, scratch);

	if (sent >= 0)
		return sent;
	fail(err, "it cannot be given a file: %s; %s", errno_text(-by_socket),
	     by_socket == -EMFILE
		     ? "raise its limit on open files with prlimit"
		     : "that takes Linux 5.6, and in a container the capability SYS_PTRACE");
	return -1;
}
