#include "inject/image_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/cpu.h"
#include "inject/send_file.h"
#include "inject/x86/abi.h"
#include "util/xalloc.h"

static bool next_load(const struct image_file *image, int *index, GElf_Phdr *segment)
{
	while (gelf_getphdr(image->elf, (*index)++, segment) != NULL)
		if (segment->p_type == PT_LOAD)
			return true;
	return false;
}

static bool read_layout(struct image_file *image)
{
	GElf_Ehdr header;
	GElf_Phdr segment;

	image->bytes = (const uint8_t *)elf_rawfile(image->elf, &image->size);
	if (gelf_getehdr(image->elf, &header) == NULL || image->size < PAGE_BYTES)
		return false;
	image->control_offset = header.e_entry;
	for (int i = 0; next_load(image, &i, &segment);) {
		const uint64_t within = header.e_entry - segment.p_vaddr;

		if (segment.p_offset > image->size ||
		    segment.p_filesz > image->size - segment.p_offset)
			return false;
		if (within < segment.p_filesz &&
		    sizeof(image->control) <= segment.p_filesz - within)
			memcpy(&image->control, image->bytes + segment.p_offset + within,
			       sizeof(image->control));
		image->span = ROUND_UP(segment.p_vaddr + segment.p_memsz, PAGE_BYTES);
	}
	return image->control.magic == IMAGE_MAGIC;
}

bool image_file_init(struct image_file *image, const char *path, struct error *err)
{
	*image = (struct image_file){.fd = open(path, O_RDONLY | O_CLOEXEC)};
	if (image->fd < 0)
		return fail(err, "cannot open %s: %s; run make, or install trapprof again", path,
			    errno_text(errno));
	(void)elf_version(EV_CURRENT);
	image->elf = elf_begin(image->fd, ELF_C_READ_MMAP, NULL);
	if (image->elf == NULL)
		close(image->fd);
	return (image->elf != NULL && read_layout(image)) ||
	       fail(err, "%s is damaged, or of another version; install trapprof again", path);
}

void image_file_deinit(struct image_file *image)
{
	if (image->elf == NULL)
		return;
	(void)elf_end(image->elf);
	close(image->fd);
	image->elf = NULL;
}

bool image_file_is_at(const struct image_file *image, const struct stopped_process *process,
		      uint64_t base)
{
	/* The build id follows the headers. */
	uint8_t start[1024];

	return stopped_process_read(process, base, start, sizeof(start)) &&
	       memcmp(start, image->bytes, sizeof(start)) == 0;
}

static bool read_relocation(Elf_Data *data, uint32_t section_type, int index, GElf_Rela *relocation)
{
	GElf_Rel short_form;

	if (section_type == SHT_RELA)
		return gelf_getrela(data, index, relocation) != NULL;
	if (section_type != SHT_REL || gelf_getrel(data, index, &short_form) == NULL)
		return false;
	*relocation = (GElf_Rela){.r_offset = short_form.r_offset, .r_info = short_form.r_info};
	return true;
}

/* Applies the relocations that fall in a segment to a copy of its bytes. */
static bool relocate(const struct image_file *image, const GElf_Phdr *segment, uint8_t *copy,
		     uint64_t base, size_t word_bytes)
{
	GElf_Shdr header;
	GElf_Rela relocation;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section)) != NULL &&
				      gelf_getshdr(section, &header) != NULL;) {
		if (header.sh_type != SHT_RELA && header.sh_type != SHT_REL)
			continue;
		Elf_Data *data = elf_getdata(section, NULL);

		for (int i = 0; read_relocation(data, header.sh_type, i, &relocation); i++) {
			const uint64_t within = relocation.r_offset - segment->p_vaddr;
			uint64_t value = (uint64_t)relocation.r_addend;

			if (within >= segment->p_filesz)
				continue;
			if (!abi_is_relative_relocation(GELF_R_TYPE(relocation.r_info)))
				return false;
			if (header.sh_type == SHT_REL)
				memcpy(&value, copy + within, word_bytes);
			value += base;
			memcpy(copy + within, &value, word_bytes);
		}
	}
	return true;
}

/* The reservation is writable and anonymous already, so data is only copied into it. */
static int64_t load_segment(const struct image_file *image, struct borrowed_thread *borrowed,
			    const GElf_Phdr *segment, uint64_t base, int fd)
{
	const struct stopped_process *process = borrowed->process;
	const uint64_t lead = segment->p_vaddr % PAGE_BYTES;

	if (segment->p_filesz == 0)
		return 0;
	if (!(segment->p_flags & PF_W))
		return REMOTE(borrowed, REMOTE_MMAP, base + segment->p_vaddr - lead,
			      lead + segment->p_filesz,
			      PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0),
			      MAP_PRIVATE | MAP_FIXED, (uint64_t)fd, segment->p_offset - lead);

	AUTO(memory_release) uint8_t *copy = memory_new(1, segment->p_filesz + sizeof(uint64_t));

	memcpy(copy, image->bytes + segment->p_offset, segment->p_filesz);
	if (!relocate(image, segment, copy, base, process->word_bytes))
		return -ENOEXEC;
	return stopped_process_write(process, base + segment->p_vaddr, copy, segment->p_filesz)
		       ? 0
		       : -ENOMEM;
}

static bool load_segments(const struct image_file *image, struct borrowed_thread *borrowed,
			  uint64_t base, struct error *err)
{
	/* The first segment is mapped over this scratch memory afterwards. */
	const int fd = send_file(borrowed, image->fd, base, err);
	GElf_Phdr segment;
	int64_t result = 0;

	if (fd < 0)
		return false;
	for (int i = 0; result >= 0 && next_load(image, &i, &segment);)
		result = load_segment(image, borrowed, &segment, base, fd);
	(void)REMOTE(borrowed, REMOTE_CLOSE, (uint64_t)fd);
	return result >= 0 ||
	       fail(err,
		    "it cannot map trapprof's library: %s; a security policy may forbid new code",
		    errno_text((int)-result));
}

bool image_file_map(const struct image_file *image, struct borrowed_thread *borrowed,
		    uint64_t *base, struct error *err)
{
	const int64_t reserved =
		REMOTE(borrowed, REMOTE_MMAP, 0, image->span, PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, UINT64_MAX);

	if (reserved < 0)
		return fail(
			err,
			"it has no room for trapprof's library: %s; raise its limits with prlimit",
			errno_text((int)-reserved));
	*base = (uint64_t)reserved;
	if (load_segments(image, borrowed, *base, err))
		return true;
	(void)REMOTE(borrowed, REMOTE_MUNMAP, *base, image->span);
	return false;
}
