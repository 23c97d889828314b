#include "inject/start_request.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "symbolize/go_names.h"
#include "util/xalloc.h"

#define DELETED " (deleted)"

static size_t read_entry(pid_t pid, const char *name, void *bytes, size_t capacity)
{
	AUTO(memory_release) char *path = memory_format("/proc/%d/%s", pid, name);
	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return 0;
	const ssize_t size = read(fd, bytes, capacity);

	close(fd);
	return size > 0 ? (size_t)size : 0;
}

void start_request_read_command(pid_t pid, char line[PATH_MAX])
{
	memset(line, 0, PATH_MAX);
	(void)read_entry(pid, "cmdline", line, PATH_MAX - 2);
	if (line[0] == '\0' && read_entry(pid, "comm", memset(line, 0, PATH_MAX), PATH_MAX - 2) > 0)
		line[strcspn(line, "\n")] = '\0';
}

bool start_request_init(struct control_request *request, const struct stopped_process *process,
			struct error *err)
{
	const pid_t tid = process->threads[0].tid;
	const size_t word = process->word_bytes;
	AUTO(memory_release) char *link = memory_format("/proc/%d/exe", tid);
	uint8_t auxv[2 * sizeof(request->auxv)];
	const size_t size = read_entry(tid, "auxv", auxv, sizeof(auxv));

	*request = (struct control_request){.command = IMAGE_START};
	for (size_t at = 0; at + 2 * word <= size; at += 2 * word) {
		uint64_t type = 0;

		memcpy(&type, auxv + at, word);
		if (type == AT_NULL)
			break;
		if (type < IMAGE_AUXV_TYPES)
			memcpy(&request->auxv[type], auxv + at + word, word);
	}
	start_request_read_command(tid, request->command_line);

	const ssize_t length = readlink(link, request->executable_path, PATH_MAX - 1);
	const ssize_t kept = length - (ssize_t)strlen(DELETED);

	if (kept > 0 && strcmp(request->executable_path + kept, DELETED) == 0)
		request->executable_path[kept] = '\0';
	return request->auxv[AT_PHDR] != 0 || fail(err, "its auxiliary vector cannot be read");
}

int start_request_open_executable(const struct stopped_process *process)
{
	AUTO(memory_release) char *path = memory_format("/proc/%d/exe", process->threads[0].tid);

	return open(path, O_RDONLY | O_CLOEXEC);
}

bool start_request_is_go(int executable)
{
	Elf *elf = elf_begin(executable, ELF_C_READ_MMAP, NULL);
	const bool is_go = go_names_is_go(elf);

	(void)elf_end(elf);
	return is_go;
}
