#include "modules/program_header.h"

#include <elf.h>
#include <string.h>

#include "base/cursor.h"
#include "os/file_status.h"
#include "os/private_descriptors.h"

/* As the kernel's. */
#define MAX_INTERPRETERS 5
#define FIRST_LINE_BYTES 256

struct header_reading {
	const char *path;
	struct stat64 status;
	union {
		char bytes[1024];
		Elf32_Ehdr elf32;
		Elf64_Ehdr elf64;
	} start;
};

/* Follows scripts, and leaves the start of the last file. */
static void read_start(void *opaque)
{
	struct header_reading *reading = opaque;
	char *const bytes = reading->start.bytes;
	char interpreter[FIRST_LINE_BYTES];
	const char *path = reading->path;

	for (int depth = 0; depth < MAX_INTERPRETERS; depth++) {
		memset(bytes, 0, sizeof(reading->start));
		/* Opening anything but a plain file may block, or have effects. */
		if (!path_status(path, &reading->status) || !S_ISREG(reading->status.st_mode))
			return;
		const long fd = SYS(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_LARGEFILE);

		if (sys_failed(fd))
			return;
		SYS(read, fd, bytes, sizeof(reading->start) - 1);
		SYS(close, fd);
		if (bytes[0] != '#' || bytes[1] != '!')
			return;
		const char *name = bytes + 2 + strspn(bytes + 2, " \t");
		const size_t length = MIN_OF(strcspn(name, " \t\n"), sizeof(interpreter) - 1);

		memcpy(interpreter, name, length);
		interpreter[length] = '\0';
		path = interpreter;
	}
}

/* False too if the segments are not all within the start. */
static bool lacks_loader(const struct header_reading *reading, bool is_wide)
{
	const Elf64_Ehdr *wide = &reading->start.elf64;
	const Elf32_Ehdr *narrow = &reading->start.elf32;
	struct cursor rest = cursor_over(reading->start.bytes, sizeof(reading->start));

	cursor_take(&rest, is_wide ? wide->e_phoff : narrow->e_phoff);
	for (size_t i = 0; i < (is_wide ? wide->e_phnum : narrow->e_phnum); i++) {
		struct cursor segment =
			cursor_split(&rest, is_wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));

		if (cursor_u32(&segment) == PT_INTERP)
			return false;
	}
	return !rest.failed;
}

static bool changes_ids(const struct stat64 *file)
{
	/* Its owner is this process's user. */
	struct stat64 self = {0};

	(void)path_status("/proc/self", &self);
	return ((file->st_mode & S_ISUID) && file->st_uid != self.st_uid) ||
	       ((file->st_mode & S_ISGID) && file->st_gid != self.st_gid);
}

struct program_header program_header_read(const char *path)
{
	struct header_reading reading = {.path = path};
	const Elf32_Ehdr *elf = &reading.start.elf32;
	struct program_header header = {.word_bits = 8 * WORD_BYTES};

	(void)with_private_descriptors(read_start, &reading);
	header.changes_ids = changes_ids(&reading.status);
	if (memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0)
		return header;
	const bool is_wide = elf->e_ident[EI_CLASS] == ELFCLASS64;

	header.word_bits = elf->e_machine != (is_wide ? EM_X86_64 : EM_386) ? 0 : is_wide ? 64 : 32;
	header.is_static = lacks_loader(&reading, is_wide);
	return header;
}
