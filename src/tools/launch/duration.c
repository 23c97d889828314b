#include "launch/duration.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "os/syscall.h"
#include "reader/profile.h"
#include "util/xalloc.h"

static struct profile_header header_of(int fd)
{
	struct profile_header header = {0};

	(void)!pread(fd, &header, sizeof(header), 0);
	return header;
}

uint64_t duration_left_ns(const struct launch *launch)
{
	const uint64_t duration_ns = launch->options->duration_ns;

	if (duration_ns == 0)
		return UINT64_MAX;
	const uint64_t elapsed_ns =
		sys_clock_ns(CLOCK_MONOTONIC) - header_of(launch->file.fd).start_ns;

	return duration_ns - MIN_OF(elapsed_ns, duration_ns);
}

/* The header goes last, so that it covers the chunks that were added meanwhile. */
static bool copy_profile(int from, int to, uint64_t run_id)
{
	struct profile_header header;
	off_t done = 0;

	for (int round = 0; round < 2; round++) {
		header = header_of(from);
		while ((uint64_t)done < header.cursor)
			if (sendfile(to, from, &done, header.cursor - (uint64_t)done) <= 0)
				return false;
	}
	header.run_id = run_id;
	header.file_size = header.cursor;
	header.latest_ns = sys_clock_ns(CLOCK_MONOTONIC);
	return pwrite(to, &header, sizeof(header), 0) == (ssize_t)sizeof(header);
}

static bool end_processes(int fd, const char *path, struct error *err)
{
	AUTO(profile_deinit) struct profile profile = {0};
	static const uint32_t ended = PROFILE_PROCESS_ENDED;

	if (!profile_init(&profile, path, err))
		return false;
	for (const struct process *process = profile.processes;
	     process != NULL && process < profile.processes + profile.process_count; process++) {
		const off_t record = (off_t)process->ref * PROFILE_REF_BYTES;

		if (process->state != PROFILE_PROCESS_RUNNING || kill((pid_t)process->pid, 0) != 0)
			continue;
		(void)!pwrite(fd, &profile.header.latest_ns, sizeof(profile.header.latest_ns),
			      record + (off_t)offsetof(struct profile_process, end_ns));
		(void)!pwrite(fd, &ended, sizeof(ended),
			      record + (off_t)offsetof(struct profile_process, state));
	}
	return true;
}

bool duration_freeze_profile(struct profile_file *file, struct error *err)
{
	AUTO(memory_release) char *temporary = memory_format("%s.XXXXXX", file->run.path);
	const int fd = mkostemp(temporary, O_CLOEXEC);

	if (fd >= 0 && copy_profile(file->fd, fd, file->run.id + 1) &&
	    end_processes(fd, temporary, err) && rename(temporary, file->run.path) == 0) {
		file->fd = fd;
		file->run.id++;
		return true;
	}
	fail(err, "cannot end the recording on time: %s", errno_text(errno));
	if (fd >= 0) {
		close(fd);
		(void)unlink(temporary);
	}
	return false;
}
