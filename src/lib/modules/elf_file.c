#include "modules/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "modules/loaded_elf.h"
#include "os/path.h"
#include "os/private_descriptors.h"
#include "os/syscall.h"
#include "os/vm.h"

#define NATIVE_CLASS (WORD_BYTES == 8 ? ELFCLASS64 : ELFCLASS32)

static struct cursor bytes_at(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	struct cursor rest = cursor_over(file->bytes, file->size);

	cursor_take(&rest, offset);
	return cursor_split(&rest, size);
}

static const ElfW(Ehdr) * header_of(const struct elf_file *file)
{
	return (const ElfW(Ehdr) *)file->bytes;
}

static void find_sections(struct elf_file *file)
{
	const ElfW(Ehdr) *header = header_of(file);
	const struct cursor first = bytes_at(file, header->e_shoff, sizeof(ElfW(Shdr)));

	if (header->e_shoff == 0 || header->e_shoff % WORD_BYTES != 0 || first.failed ||
	    header->e_shentsize != sizeof(ElfW(Shdr)))
		return;
	/* Figures that overflow the header's fields are kept in the first section. */
	const ElfW(Shdr) *sections = (const ElfW(Shdr) *)first.at;
	const size_t count = header->e_shnum != 0 ? header->e_shnum : sections->sh_size;

	if (count > (file->size - header->e_shoff) / sizeof(ElfW(Shdr)))
		return;
	file->sections = sections;
	file->section_count = count;
	file->names_section =
		header->e_shstrndx != SHN_XINDEX ? header->e_shstrndx : sections->sh_link;
}

int elf_file_init_from(struct elf_file *file, int fd)
{
	const long size = SYS(lseek, fd, 0, SEEK_END);

	*file = (struct elf_file){0};
	if (size < (long)sizeof(ElfW(Ehdr)))
		return -ENOEXEC;
	file->size = (size_t)size;
	file->bytes = vm_mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (file->bytes == NULL)
		return -ENOMEM;
	if (memcmp(file->bytes, ELFMAG, SELFMAG) != 0 || file->bytes[EI_CLASS] != NATIVE_CLASS) {
		elf_file_deinit(file);
		return -ENOEXEC;
	}
	find_sections(file);
	return 0;
}

struct elf_opening {
	struct elf_file *file;
	const char *path;
	int failure;
};

static void open_and_map(void *opaque)
{
	struct elf_opening *job = opaque;
	const long fd = SYS(openat, AT_FDCWD, job->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	job->failure = sys_failed(fd) ? (int)fd : elf_file_init_from(job->file, (int)fd);
	if (!sys_failed(fd))
		SYS(close, fd);
}

int elf_file_init(struct elf_file *file, const char *path)
{
	struct stat64 status;

	*file = (struct elf_file){0};
	/* Opening anything but a regular file may block, or have effects. */
	if (!path_status(path, &status))
		return -ENOENT;
	if (!S_ISREG(status.st_mode))
		return -ENOEXEC;
	struct elf_opening job = {file, path, -EAGAIN};

	(void)with_private_descriptors(open_and_map, &job);
	return job.failure;
}

void elf_file_deinit(struct elf_file *file)
{
	if (file->bytes != NULL)
		vm_unmap((void *)file->bytes, file->size);
	*file = (struct elf_file){0};
}

const ElfW(Shdr) * elf_file_section(const struct elf_file *file, size_t index)
{
	return index < file->section_count ? &file->sections[index] : NULL;
}

const ElfW(Shdr) * elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
	for (size_t i = 0; i < file->section_count; i++)
		if (file->sections[i].sh_type == type)
			return &file->sections[i];
	return NULL;
}

const ElfW(Shdr) * elf_file_section_named(const struct elf_file *file, const char *name)
{
	const struct cursor names =
		elf_file_contents(file, elf_file_section(file, file->names_section));

	for (size_t i = 0; i < file->section_count; i++) {
		struct cursor its_name = names;

		cursor_take(&its_name, file->sections[i].sh_name);
		if (strcmp(cursor_text(&its_name), name) == 0)
			return &file->sections[i];
	}
	return NULL;
}

struct cursor elf_file_contents(const struct elf_file *file, const ElfW(Shdr) * section)
{
	if (section == NULL || section->sh_type == SHT_NOBITS ||
	    (section->sh_flags & SHF_COMPRESSED))
		return (struct cursor){.failed = true};
	return bytes_at(file, section->sh_offset, section->sh_size);
}

bool elf_file_has_build_id_of(const struct elf_file *file, const struct module *module)
{
	for (size_t i = 0; i < file->section_count; i++) {
		const ElfW(Shdr) *section = &file->sections[i];

		if (section->sh_type != SHT_NOTE)
			continue;
		const struct cursor id =
			elf_find_note(elf_file_contents(file, section), section->sh_addralign,
				      "GNU", NT_GNU_BUILD_ID);

		if (!id.failed)
			return MIN_OF(cursor_left(&id), sizeof(module->build_id)) ==
				       module->build_id_size &&
			       memcmp(id.at, module->build_id, module->build_id_size) == 0;
	}
	return false;
}

bool elf_file_is_image_of(const struct elf_file *file, const struct module *module)
{
	if (module->build_id_size != 0)
		return elf_file_has_build_id_of(file, module);
	const size_t size = module->segment_count * sizeof(ElfW(Phdr));
	const struct cursor segments = bytes_at(file, header_of(file)->e_phoff, size);

	return !segments.failed && memcmp(segments.at, module->segments, size) == 0;
}
