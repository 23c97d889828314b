#include "ptrace/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "os/syscall.h"
#include "util/xalloc.h"

#define PIDFD_OF_THREAD O_EXCL

static FILE *open_entry(pid_t pid, const char *name)
{
	AUTO(memory_release) char *path = memory_format("/proc/%d/%s", pid, name);

	return fopen(path, "re");
}

char *proc_entry_text(pid_t pid, const char *entry, const char *name)
{
	FILE *file = open_entry(pid, entry);
	const size_t length = strlen(name);
	AUTO(memory_release) char *line = NULL;
	size_t capacity = 0;
	char *text = NULL;

	if (file == NULL)
		return NULL;
	while (text == NULL && getline(&line, &capacity, file) > 0)
		if (strncmp(line, name, length) == 0 && strncmp(line + length, ":\t", 2) == 0)
			text = memory_format("%.*s", (int)strcspn(line + length + 2, "\n"),
					     line + length + 2);
	(void)fclose(file);
	return text;
}

char *proc_status_text(pid_t pid, const char *name)
{
	return proc_entry_text(pid, "status", name);
}

uint64_t proc_status_mask(pid_t pid, const char *name)
{
	AUTO(memory_release) char *text = proc_status_text(pid, name);

	return text != NULL ? strtoull(text, NULL, 16) : 0;
}

long proc_status_number(pid_t pid, const char *name)
{
	AUTO(memory_release) char *text = proc_status_text(pid, name);

	if (text == NULL)
		return -1;
	const char *last = text + strlen(text);

	while (last > text && last[-1] >= '0' && last[-1] <= '9')
		last--;
	return *last != '\0' ? strtol(last, NULL, 10) : -1;
}

int proc_copy_descriptor(pid_t pid, bool is_later_thread, int fd)
{
	const long pidfd = SYS(pidfd_open, pid, is_later_thread ? PIDFD_OF_THREAD : 0);

	if (sys_failed(pidfd))
		return (int)pidfd;
	const long ours = SYS(pidfd_getfd, pidfd, fd, 0);

	SYS(close, pidfd);
	return (int)ours;
}

bool process_read(pid_t tid, uint64_t address, void *buffer, size_t size)
{
	const struct iovec local = {buffer, size};
	const struct iovec remote = {(void *)(uintptr_t)address, size};

	return process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

char proc_state(pid_t pid)
{
	AUTO(memory_release) char *state = proc_status_text(pid, "State");

	if (state == NULL)
		return 'X';
	return state[0];
}

bool proc_is_alive(pid_t pid)
{
	const char state = proc_state(pid);

	return state != 'Z' && state != 'X';
}

size_t proc_list_ids(const char *directory, pid_t **ids)
{
	DIR *entries = opendir(directory);
	size_t count = 0;

	*ids = NULL;
	if (entries == NULL)
		return 0;
	for (const struct dirent *entry; (entry = readdir(entries)) != NULL;) {
		const pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		if (id > 0)
			APPEND(*ids, count) = id;
	}
	(void)closedir(entries);
	return count;
}

pid_t proc_living_thread(pid_t pid)
{
	if (proc_is_alive(pid))
		return pid;
	AUTO(memory_release) char *directory = memory_format("/proc/%d/task", pid);
	AUTO(memory_release) pid_t *tids = NULL;
	const size_t count = proc_list_ids(directory, &tids);

	for (size_t i = 0; i < count; i++)
		if (proc_is_alive(tids[i]))
			return tids[i];
	return 0;
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static struct proc_mapping parse_mapping(char *line)
{
	struct proc_mapping mapping = {.start = strtoull(line, &line, 16)};

	mapping.end = strtoull(line + 1, &line, 16);
	mapping.protection = (line[1] == 'r' ? PROT_READ : 0) | (line[2] == 'w' ? PROT_WRITE : 0) |
			     (line[3] == 'x' ? PROT_EXEC : 0);
	mapping.is_shared = line[4] == 's';
	mapping.offset = strtoull(line + 5, &line, 16);
	(void)strtoull(strchrnul(line + 1, ' '), &line, 10);
	line += strspn(line, " ");
	mapping.path = memory_format("%.*s", (int)strcspn(line, "\n"), line);
	return mapping;
}

bool proc_maps_init(struct proc_maps *maps, pid_t pid)
{
	FILE *file = open_entry(pid, "maps");
	AUTO(memory_release) char *line = NULL;
	size_t capacity = 0;

	*maps = (struct proc_maps){0};
	if (file == NULL)
		return false;
	while (getline(&line, &capacity, file) > 0)
		APPEND(maps->mappings, maps->count) = parse_mapping(line);
	(void)fclose(file);
	return maps->count > 0;
}

void proc_maps_deinit(struct proc_maps *maps)
{
	for (size_t i = 0; i < maps->count; i++)
		free(maps->mappings[i].path);
	free(maps->mappings);
	*maps = (struct proc_maps){0};
}

const struct proc_mapping *proc_maps_find(const struct proc_maps *maps, uint64_t address)
{
	const size_t rank =
		memory_rank(maps->mappings, maps->count, sizeof(*maps->mappings), address);

	return rank > 0 && address < maps->mappings[rank - 1].end ? &maps->mappings[rank - 1]
								  : NULL;
}
