#include "format/writer_count.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/shm.h>
#include <sys/vfs.h>

#include "os/file_status.h"

#define ZFS_MAGIC 0x2fc12fc1
#define JOIN_ATTEMPTS 8

/* What the page holds, since its id may be reused. */
struct counted_file {
	profile_u64 run_id, inode;
};

bool writer_count_is_needless(int fd)
{
	static const uint32_t keep_locks[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,  BTRFS_SUPER_MAGIC,
					      TMPFS_MAGIC,      F2FS_SUPER_MAGIC, NFS_SUPER_MAGIC,
					      ZFS_MAGIC};
	struct statfs64 status = {0};

#ifdef SYS_fstatfs64
	SYS(fstatfs64, fd, sizeof(status), &status);
#else
	SYS(fstatfs, fd, &status);
#endif
	for (size_t i = 0; i < COUNT_OF(keep_locks); i++)
		if ((uint32_t)status.f_type == keep_locks[i])
			return true;
	return false;
}

static uint32_t own_namespace(void)
{
	return namespace_number("/proc/self/ns/ipc");
}

/* header.writer_page has the IPC namespace in its upper half, and the id plus one in the
 * lower. */
static bool is_foreign(uint64_t name)
{
	return name != 0 && name >> 32 != own_namespace();
}

static int id_of(uint64_t name)
{
	return (int)((uint32_t)name - 1);
}

static struct counted_file identify(const struct profile_header *header, int fd)
{
	struct stat64 status = {0};

	(void)descriptor_status(fd, &status);
	return (struct counted_file){header->run_id, status.st_ino};
}

/* The page, if it still exists and is this file's. */
static void *attach(uint64_t name, struct counted_file file)
{
	const long result = name != 0 ? SYS(shmat, id_of(name), NULL, SHM_RDONLY) : -EINVAL;
	struct counted_file *page = sys_failed(result) ? NULL : (void *)result;

	if (page == NULL || (page->run_id == file.run_id && page->inode == file.inode))
		return page;
	writer_count_leave(page);
	return NULL;
}

/* Anyone may read it, since a run's processes may change their user. */
static void *create(struct counted_file file, uint64_t *name)
{
	const long id = SYS(shmget, IPC_PRIVATE, sizeof(file), IPC_CREAT | 0644);

	if (sys_failed(id))
		return NULL;
	const long page = SYS(shmat, id, NULL, 0);

	SYS(shmctl, id, IPC_RMID, NULL);
	if (sys_failed(page))
		return NULL;
	*(struct counted_file *)page = file;
	*name = (uint64_t)own_namespace() << 32 | ((uint32_t)id + 1);
	return (void *)page;
}

void *writer_count_join(struct profile_header *header, int fd)
{
	const struct counted_file file = identify(header, fd);

	for (int attempt = 0; attempt < JOIN_ATTEMPTS; attempt++) {
		const uint64_t old = LOAD_ACQUIRE(header->writer_page);
		uint64_t name = 0;

		if (is_foreign(old))
			return NULL;
		void *page = attach(old, file);

		if (page != NULL)
			return page;
		page = create(file, &name);
		if (page == NULL || COMPARE_AND_SWAP(header->writer_page, old, name))
			return page;
		writer_count_leave(page);
	}
	return NULL;
}

void writer_count_leave(void *page)
{
	if (page != NULL)
		SYS(shmdt, page);
}

enum writers writer_count_check(const struct profile_header *header, int fd)
{
	const uint64_t name = LOAD_ACQUIRE(header->writer_page);

	if (is_foreign(name))
		return WRITERS_UNKNOWN;
	void *page = attach(name, identify(header, fd));

	writer_count_leave(page);
	if (page != NULL)
		return WRITERS_SOME;
	return (header->flags & PROFILE_NEVER_TRIM) != 0 ? WRITERS_UNKNOWN : WRITERS_NONE;
}
