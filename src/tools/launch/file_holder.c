#include "launch/file_holder.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/file_request.h"
#include "os/guarded_map.h"
#include "os/syscall.h"

struct file_holder {
	int fd;
	struct file_request *shared;
	struct held_files *held;
};

/* 0 if the profile has no request, or has been emptied. */
static uint32_t find_request(int fd)
{
	struct profile_header header;

	return pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
			       memcmp(header.magic, PROFILE_MAGIC, sizeof(header.magic)) == 0
		       ? file_request_offset(&header)
		       : 0;
}

void file_holder_offer(const struct profile_file *file)
{
	const uint32_t offset = find_request(file->fd);
	struct stat status;

	if (offset == 0 || stat(FILE_REQUEST_SYSTEM, &status) != 0)
		return;
	const struct file_request request = {
		.is_served = true, .system_device = status.st_dev, .system_inode = status.st_ino};

	(void)!pwrite(file->fd, &request, sizeof(request), offset);
}

void file_holder_withdraw(const struct profile_file *file)
{
	const uint32_t offset = find_request(file->fd);
	const uint32_t no = 0;

	if (offset != 0)
		(void)!pwrite(file->fd, &no, sizeof(no),
			      (off_t)(offset + offsetof(struct file_request, is_served)));
}

static void answer(const struct file_holder *holder, uint64_t request)
{
	struct {
		struct profile_module record;
		char path[PATH_MAX + 1];
	} module = {0};
	const off_t offset = (off_t)(uint32_t)request * PROFILE_REF_BYTES;

	if (pread(holder->fd, &module, sizeof(module.record) + PATH_MAX, offset) <= 0 ||
	    module.record.build_id_size > PROFILE_BUILD_ID_BYTES)
		return;
	const uint32_t build = (uint32_t)module_build_hash(&module.record);

	/* Also after a failure, which another try would only repeat. */
	(void)held_files_take(holder->held, &module.record, module.path, (pid_t)(request >> 32));
	STORE_RELEASE(holder->shared->held[build % FILE_REQUEST_HELD_SLOTS], build);
}

static void *serve(void *opaque)
{
	const struct file_holder *holder = opaque;
	profile_u64 *word = &holder->shared->request;

	for (;;) {
		const uint64_t request = LOAD_ACQUIRE(*word);

		if (request == 0) {
			SYS(futex, word, FUTEX_WAIT, 0, NULL);
			continue;
		}
		answer(holder, request);
		STORE_RELEASE(*word, 0);
		SYS(futex, word, FUTEX_WAKE, INT_MAX);
	}
	return NULL;
}

void file_holder_start(const struct profile_file *file, struct held_files *held)
{
	static struct file_holder holder;
	const uint32_t offset = find_request(file->fd);
	pthread_t thread;

	if (offset == 0)
		return;
	char *start = guarded_map(file->fd, offset + PROFILE_UNIT, PROT_READ | PROT_WRITE);

	if (start != NULL)
		holder = (struct file_holder){file->fd, (void *)(start + offset), held};
	if (start == NULL || pthread_create(&thread, NULL, serve, &holder) != 0)
		file_holder_withdraw(file);
}
