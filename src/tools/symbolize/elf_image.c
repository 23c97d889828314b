#include "symbolize/elf_image.h"

#include "util/xalloc.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

/* ELFCOMPRESS_ZSTD, which libelf reads only since 0.189, and only if it was built to. */
#define COMPRESSED_WITH_ZSTD 2
#define MAX_MINI_DEBUG_BYTES ((size_t)1 << 30)

void image_deinit(struct elf_image *image)
{
	elf_end(image->elf);
	for (size_t i = 0; i < image->buffer_count; i++)
		free(image->buffers[i]);
	free((void *)image->buffers);
	free(image->path);
	*image = (struct elf_image){0};
}

static bool keep_if_elf(struct elf_image *image)
{
	if (elf_kind(image->elf) != ELF_K_ELF)
		image_deinit(image);
	return image->elf != NULL;
}

/* A profile may name any path, and merely opening a device or a pipe can act or wait. */
bool image_open(struct elf_image *image, const char *path)
{
	struct stat status;

	*image = (struct elf_image){0};
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
		return false;
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);
	*image = (struct elf_image){
		.elf = elf_begin(fd, ELF_C_READ_MMAP, NULL),
		.path = memory_format("%s", path),
		.size = (uint64_t)status.st_size,
		.modified_ns = (uint64_t)status.st_mtim.tv_sec * 1000000000 +
			       (uint64_t)status.st_mtim.tv_nsec,
	};
	elf_cntl(image->elf, ELF_C_FDDONE);
	close(fd);
	return keep_if_elf(image);
}

bool image_open_vdso(struct elf_image *image)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	*image = (struct elf_image){0};
	if (header == NULL)
		return false;
	elf_version(EV_CURRENT);
	image->elf = elf_memory((char *)header,
				header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
	return keep_if_elf(image);
}

/* NULL if the stream is damaged. Free the result. */
static uint8_t *decompress_xz(struct cursor packed, size_t *size)
{
	AUTO(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_MINI_DEBUG_BYTES, 0);
	uint8_t *bytes = NULL;

	stream.next_in = packed.at;
	stream.avail_in = cursor_left(&packed);
	for (size_t room = 8 * stream.avail_in; status == LZMA_OK && room <= MAX_MINI_DEBUG_BYTES;
	     room *= 2) {
		bytes = memory_resize(bytes, room, 1);
		stream.next_out = bytes + stream.total_out;
		stream.avail_out = room - stream.total_out;
		status = lzma_code(&stream, LZMA_FINISH);
	}
	*size = stream.total_out;
	if (status == LZMA_STREAM_END)
		return bytes;
	free(bytes);
	return NULL;
}

bool image_open_mini_debug(struct elf_image *image, struct elf_image *outer)
{
	const struct cursor packed = image_section(outer, ".gnu_debugdata");
	size_t size = 0;

	*image = (struct elf_image){0};
	if (cursor_left(&packed) == 0)
		return false;
	uint8_t *bytes = decompress_xz(packed, &size);

	APPEND(image->buffers, image->buffer_count) = bytes;
	image->elf = elf_memory((char *)bytes, size);
	if (!keep_if_elf(image))
		outer->problem = "its .gnu_debugdata section is damaged";
	return image->elf != NULL;
}

struct build_id image_build_id(const struct elf_image *image)
{
	const void *id = NULL;
	const ssize_t size = image->elf != NULL ? dwelf_elf_gnu_build_id(image->elf, &id) : 0;

	return (struct build_id){id, size > 0 ? MIN_OF((size_t)size, PROFILE_BUILD_ID_BYTES) : 0};
}

bool image_has_build_id(const struct elf_image *image, struct build_id id)
{
	const struct build_id own = image_build_id(image);

	return own.size > 0 && own.size == id.size && memcmp(own.bytes, id.bytes, id.size) == 0;
}

bool image_is_build(const struct elf_image *image, const struct profile_module *record,
		    bool is_copy)
{
	if (record->build_id_size > 0)
		return image_has_build_id(image, module_build_id(record));
	return image->size == record->file_size &&
	       (is_copy || image->modified_ns == record->file_mtime_ns);
}

struct build_id_text build_id_text(struct build_id id)
{
	struct build_id_text hex = {""};

	for (size_t i = 0; i < MIN_OF(id.size, PROFILE_BUILD_ID_BYTES); i++)
		snprintf(hex.text + 2 * i, 3, "%02x", id.bytes[i]);
	return hex;
}

Elf_Scn *image_section_of_type(const struct elf_image *image, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section)) != NULL;)
		if (gelf_getshdr(section, header) != NULL && header->sh_type == type)
			return section;
	return NULL;
}

struct named_section {
	Elf_Scn *section; /* NULL if there is none */
	bool is_compressed, is_zdebug;
};

/* The last, since a .dwo file has a .debug_info.dwo for each type unit before that of its code. */
static struct named_section find_named(const struct elf_image *image, const char *wanted)
{
	struct named_section found = {0};
	size_t names = 0;

	if (image->elf == NULL || elf_getshdrstrndx(image->elf, &names) != 0)
		return found;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section)) != NULL;) {
		GElf_Shdr header;

		if (gelf_getshdr(section, &header) == NULL || header.sh_type == SHT_NOBITS)
			continue;
		const char *name = elf_strptr(image->elf, names, header.sh_name);
		const bool is_zdebug = name != NULL && strncmp(name, ".zdebug", 7) == 0;

		if (name != NULL && name[0] == '.' && strcmp(name + 1 + is_zdebug, wanted + 1) == 0)
			found = (struct named_section){
				section, (header.sh_flags & SHF_COMPRESSED) != 0, is_zdebug};
	}
	return found;
}

static struct cursor decompress_zstd(struct elf_image *image, Elf_Scn *section, size_t size)
{
	const Elf_Data *data = elf_getdata(section, NULL);
	const size_t head = gelf_fsize(image->elf, ELF_T_CHDR, 1, EV_CURRENT);
	/* A damaged size must not end the tool, as memory_new would. */
	void *bytes = malloc(MAX_OF(size, 1));

	APPEND(image->buffers, image->buffer_count) = bytes;
	if (bytes != NULL && data != NULL && data->d_size > head &&
	    ZSTD_decompress(bytes, size, (const char *)data->d_buf + head, data->d_size - head) ==
		    size)
		return cursor_over(bytes, size);
	image->problem = "a section's zstd stream is damaged";
	return cursor_over("", 0);
}

struct cursor image_section(struct elf_image *image, const char *name)
{
	const struct named_section found = find_named(image, name);
	GElf_Chdr header;

	if (found.section == NULL)
		return cursor_over("", 0);
	if (found.is_compressed && gelf_getchdr(found.section, &header) != NULL &&
	    header.ch_type == COMPRESSED_WITH_ZSTD)
		return decompress_zstd(image, found.section, header.ch_size);
	/* This fails harmlessly on a section that an earlier call decompressed. */
	if (found.is_zdebug)
		elf_compress_gnu(found.section, 0, 0);
	const Elf_Data *data = !found.is_compressed || elf_compress(found.section, 0, 0) >= 0
				       ? elf_getdata(found.section, NULL)
				       : NULL;

	if (data == NULL)
		image->problem = elf_errmsg(-1);
	return data != NULL && data->d_buf != NULL ? cursor_over(data->d_buf, data->d_size)
						   : cursor_over("", 0);
}

enum debug_sections image_debug_sections(const struct elf_image *image)
{
	const struct named_section found = find_named(image, ".debug_info");

	if (found.section == NULL)
		return DEBUG_NONE;
	return found.is_compressed || found.is_zdebug ? DEBUG_COMPRESSED : DEBUG_PLAIN;
}

bool image_has_full_symbols(const struct elf_image *image)
{
	GElf_Shdr header;

	return image_section_of_type(image, SHT_SYMTAB, &header) != NULL ||
	       find_named(image, ".gnu_debugdata").section != NULL;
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
