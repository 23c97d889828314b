#include "symbolize/elf_image.h"

#include "base/cursor.h"
#include "util/xalloc.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

void image_deinit(struct elf_image *image)
{
	if (image->elf == NULL)
		return;
	elf_end(image->elf);
	if (image->fd >= 0)
		close(image->fd);
	*image = (struct elf_image){0};
}

enum debug_sections image_debug_sections(const struct elf_image *image)
{
	size_t names = 0;

	if (image->elf == NULL || elf_getshdrstrndx(image->elf, &names) != 0)
		return DEBUG_NONE;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section)) != NULL;) {
		GElf_Shdr header;

		if (gelf_getshdr(section, &header) == NULL || header.sh_type == SHT_NOBITS)
			continue;
		const char *name = elf_strptr(image->elf, names, header.sh_name);

		if (name != NULL && strcmp(name, ".debug_info") == 0)
			return header.sh_flags & SHF_COMPRESSED ? DEBUG_COMPRESSED : DEBUG_PLAIN;
		if (name != NULL && strcmp(name, ".zdebug_info") == 0)
			return DEBUG_COMPRESSED;
	}
	return DEBUG_NONE;
}

/* A profile may name any path, and merely opening a device or a pipe can act or wait. */
static bool open_regular(struct elf_image *image, const char *path, struct stat *status)
{
	if (stat(path, status) != 0 || !S_ISREG(status->st_mode) || status->st_size == 0)
		return false;
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);
	*image = (struct elf_image){elf_begin(fd, ELF_C_READ_MMAP, NULL), fd};
	if (image->elf != NULL && image_debug_sections(image) != DEBUG_NONE)
		return true;
	if (image->elf != NULL)
		elf_cntl(image->elf, ELF_C_FDDONE);
	close(fd);
	image->fd = -1;
	return image->elf != NULL;
}

static bool has_build_id(const struct elf_image *image, const struct profile_module *record)
{
	const void *id = NULL;
	const ssize_t size = dwelf_elf_gnu_build_id(image->elf, &id);

	return size > 0 && MIN_OF((size_t)size, PROFILE_BUILD_ID_BYTES) == record->build_id_size &&
	       memcmp(id, record->build_id, record->build_id_size) == 0;
}

static enum image_outcome open_same(struct elf_image *image, const char *path,
				    const struct profile_module *record, bool is_copy)
{
	struct stat status;

	if (!open_regular(image, path, &status))
		return IMAGE_MISSING;
	const uint64_t mtime_ns =
		(uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;

	if (record->build_id_size > 0 ? has_build_id(image, record)
				      : (uint64_t)status.st_size == record->file_size &&
						(is_copy || mtime_ns == record->file_mtime_ns))
		return IMAGE_FOUND;
	image_deinit(image);
	return IMAGE_CHANGED;
}

/* The vDSO is in no file, but ours is the same one under the same kernel. */
static enum image_outcome open_vdso(struct elf_image *image, const struct profile_module *record)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (header == NULL)
		return IMAGE_MISSING;
	elf_version(EV_CURRENT);
	image->fd = -1;
	image->elf = elf_memory((char *)header,
				header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
	if (image->elf != NULL && has_build_id(image, record))
		return IMAGE_FOUND;
	image_deinit(image);
	return IMAGE_MISSING;
}

enum image_outcome image_open_module(struct elf_image *image, const struct loaded_file *module,
				     const char *sysroot)
{
	enum image_outcome outcome = IMAGE_MISSING;

	if (module->raw_path[0] != '/')
		return open_vdso(image, &module->record);
	if (sysroot != NULL) {
		AUTO(memory_release) char *path = memory_format("%s%s", sysroot, module->raw_path);

		outcome = open_same(image, path, &module->record, true);
	}
	if (outcome == IMAGE_FOUND)
		return outcome;
	const enum image_outcome in_place =
		open_same(image, module->raw_path, &module->record, false);

	return in_place == IMAGE_MISSING ? outcome : in_place;
}

static bool has_checksum(const struct elf_image *image, uint32_t checksum)
{
	size_t size = 0;
	const char *bytes = elf_rawfile(image->elf, &size);

	return bytes != NULL && crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

/* Frees `path`. */
static bool try_debug_file(struct elf_image *image, char *path, const struct profile_module *record,
			   uint32_t checksum)
{
	struct stat status;
	const bool opened = open_regular(image, path, &status);

	free(path);
	if (opened && (record->build_id_size > 0 ? has_build_id(image, record)
						 : has_checksum(image, checksum)))
		return true;
	image_deinit(image);
	return false;
}

static bool open_by_build_id(struct elf_image *image, const struct profile_module *record,
			     const char *root)
{
	char hex[2 * PROFILE_BUILD_ID_BYTES + 1] = "";

	if (record->build_id_size < 2)
		return false;
	for (size_t i = 0; i < record->build_id_size; i++)
		snprintf(hex + 2 * i, 3, "%02x", record->build_id[i]);
	return try_debug_file(
		image,
		memory_format("%s" DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", root, hex, hex + 2),
		record, 0);
}

static bool open_by_link(struct elf_image *image, const struct loaded_file *module,
			 const struct elf_image *main, const char *root)
{
	static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {DEBUG_DIRECTORY, ""}};
	const int directory = (int)(basename(module->raw_path) - module->raw_path);
	GElf_Word checksum = 0;
	const char *link = main->elf != NULL ? dwelf_elf_gnu_debuglink(main->elf, &checksum) : NULL;

	for (size_t i = 0; link != NULL && i < COUNT_OF(places); i++) {
		char *path = memory_format("%s%s%.*s%s%s", root, places[i][0], directory,
					   module->raw_path, places[i][1], link);

		/* The link may bear the module's own name, and lead back to it. */
		if (i == 0 && strcmp(link, module->raw_path + directory) == 0)
			free(path);
		else if (try_debug_file(image, path, &module->record, checksum))
			return true;
	}
	return false;
}

bool image_open_debug(struct elf_image *image, const struct loaded_file *module,
		      const struct elf_image *main, const char *sysroot)
{
	const char *const roots[] = {sysroot, ""};

	for (size_t i = 0; i < COUNT_OF(roots); i++)
		if (roots[i] != NULL && (open_by_build_id(image, &module->record, roots[i]) ||
					 open_by_link(image, module, main, roots[i])))
			return true;
	return false;
}

/* The file's bytes from `address` to the end of its segment. */
static struct cursor bytes_at(const struct elf_image *image, uint64_t address)
{
	size_t size = 0;
	const char *bytes = elf_rawfile(image->elf, &size);
	GElf_Phdr segment;

	for (int i = 0; bytes != NULL && gelf_getphdr(image->elf, i, &segment) != NULL; i++) {
		struct cursor file = cursor_over(bytes, size);

		if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_filesz)
			continue;
		cursor_take(&file, segment.p_offset);
		file = cursor_split(&file, segment.p_filesz);
		cursor_take(&file, address - segment.p_vaddr);
		return file;
	}
	return (struct cursor){.failed = true};
}

static uint64_t unwind_table_address(const struct elf_image *image)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(image->elf, i, &segment) != NULL; i++)
		if (segment.p_type == PT_GNU_EH_FRAME)
			return segment.p_vaddr;
	return 0;
}

/* The table holds pairs, of a function and its FDE, as offsets from the table's header. */
static uint64_t table_address(struct cursor table, uint64_t header, size_t number)
{
	cursor_take(&table, number * sizeof(int32_t));
	return header + (uint64_t)(int64_t)(int32_t)cursor_u32(&table);
}

bool image_unwind_start(const struct elf_image *image, uint64_t address, uint64_t *start)
{
	/* The version and the three encodings that every linker writes. */
	const uint32_t usual = 1 | (DW_EH_PE_pcrel | DW_EH_PE_sdata4) << 8 | DW_EH_PE_udata4 << 16 |
			       (DW_EH_PE_datarel | DW_EH_PE_sdata4) << 24;
	const uint64_t header = image->elf != NULL ? unwind_table_address(image) : 0;

	if (header == 0)
		return false;
	struct cursor table = bytes_at(image, header);

	if (cursor_u32(&table) != usual)
		return false;
	cursor_u32(&table);
	size_t high = cursor_u32(&table);
	size_t low = 0;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (table_address(table, header, 2 * middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0)
		return false;
	struct cursor fde = bytes_at(image, table_address(table, header, 2 * low - 1));

	/* Its length, its CIE and its start come before the function's size. */
	cursor_take(&fde, 3 * sizeof(uint32_t));
	*start = table_address(table, header, 2 * low - 2);
	return address - *start < cursor_u32(&fde);
}
