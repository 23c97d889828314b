#include "launch/executable.h"

#include <gelf.h>
#include <string.h>

static const char *bytes_at(Elf *elf, uint64_t offset, uint64_t size)
{
	size_t file_size = 0;
	const char *file = elf_rawfile(elf, &file_size);

	return file != NULL && offset <= file_size && size <= file_size - offset ? file + offset
										 : NULL;
}

/* The first segment of a type; for PT_LOAD, the one that holds `address`. */
static bool find_segment(Elf *elf, uint32_t type, uint64_t address, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(elf, i, segment) != NULL; i++)
		if (segment->p_type == type &&
		    (type != PT_LOAD || address - segment->p_vaddr < segment->p_filesz))
			return true;
	return false;
}

static const char *find_loader(Elf *elf)
{
	GElf_Phdr segment;

	if (!find_segment(elf, PT_INTERP, 0, &segment) || segment.p_filesz == 0)
		return NULL;

	const char *path = bytes_at(elf, segment.p_offset, segment.p_filesz);

	return path != NULL && path[segment.p_filesz - 1] == '\0' ? path : NULL;
}

/* By the segments, since sections may have been stripped. */
static void read_dynamic(struct executable *executable)
{
	uint64_t values[DT_NUM] = {0};
	GElf_Phdr segment;
	GElf_Dyn entry;

	if (!find_segment(executable->elf, PT_DYNAMIC, 0, &segment))
		return;

	Elf_Data *data = elf_getdata_rawchunk(executable->elf, (int64_t)segment.p_offset,
					      segment.p_filesz, ELF_T_DYN);

	for (int i = 0; gelf_getdyn(data, i, &entry) != NULL && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag > 0 && entry.d_tag < DT_NUM)
			values[entry.d_tag] = entry.d_un.d_val;
	if (!find_segment(executable->elf, PT_LOAD, values[DT_STRTAB], &segment))
		return;

	const uint64_t size = values[DT_STRSZ];
	const char *names = bytes_at(executable->elf,
				     segment.p_offset + values[DT_STRTAB] - segment.p_vaddr, size);

	if (names == NULL || size == 0 || names[size - 1] != '\0')
		return;
	executable->dynamic_names = names;
	executable->dynamic_names_size = size;
	executable->is_loader =
		values[DT_SONAME] < size &&
		strncmp(names + values[DT_SONAME], "ld-linux", strlen("ld-linux")) == 0;
}

bool executable_init(struct executable *executable, int fd)
{
	GElf_Ehdr header;

	(void)elf_version(EV_CURRENT);
	*executable = (struct executable){.elf = elf_begin(fd, ELF_C_READ_MMAP, NULL)};
	if (gelf_getehdr(executable->elf, &header) == NULL)
		return false;
	if (header.e_machine == EM_X86_64 && header.e_ident[EI_CLASS] == ELFCLASS64)
		executable->word_bits = 64;
	if (header.e_machine == EM_386 && header.e_ident[EI_CLASS] == ELFCLASS32)
		executable->word_bits = 32;
	executable->is_program = header.e_type == ET_EXEC || header.e_type == ET_DYN;
	executable->loader = find_loader(executable->elf);
	read_dynamic(executable);
	return true;
}

void executable_deinit(struct executable *executable)
{
	(void)elf_end(executable->elf);
	executable->elf = NULL;
}

/* UndefinedBehaviorSanitizer alone replaces nothing, and may stay. */
static const char *sanitizer_named(const char *name)
{
	static const struct {
		const char *library, *symbols, *name;
	} sanitizers[] = {
		{"libasan.", "__asan_", "AddressSanitizer"},
		{"libhwasan.", "__hwasan_", "HWAddressSanitizer"},
		{"libtsan.", "__tsan_", "ThreadSanitizer"},
		{"libmsan.", "__msan_", "MemorySanitizer"},
		{"liblsan.", "__lsan_", "LeakSanitizer"},
	};

	for (size_t i = 0; i < COUNT_OF(sanitizers); i++) {
		const size_t length = strlen(sanitizers[i].symbols);

		/* Ordinary programs refer weakly to a sanitizer's other functions. */
		if (strncmp(name, sanitizers[i].library, strlen(sanitizers[i].library)) == 0 ||
		    (strncmp(name, sanitizers[i].symbols, length) == 0 &&
		     strcmp(name + length, "init") == 0))
			return sanitizers[i].name;
	}
	return NULL;
}

const char *executable_sanitizer(const struct executable *executable)
{
	const char *const start = executable->dynamic_names;
	const char *found = NULL;

	if (start == NULL)
		return NULL;

	const char *const end = start + executable->dynamic_names_size;

	for (const char *at = start; (at = memmem(at, (size_t)(end - at), "san", 3)) != NULL;) {
		const char *before = memrchr(start, '\0', (size_t)(at - start));
		const char *name = sanitizer_named(before != NULL ? before + 1 : start);

		/* AddressSanitizer has LeakSanitizer inside it. */
		if (name != NULL && (found == NULL || strcmp(name, "AddressSanitizer") == 0))
			found = name;
		at += strlen(at);
	}
	return found;
}

bool executable_mentions(const struct executable *executable, const char *name)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(executable->elf, section)) != NULL;) {
		if (gelf_getshdr(section, &header) == NULL || header.sh_type != SHT_STRTAB)
			continue;

		const char *names = bytes_at(executable->elf, header.sh_offset, header.sh_size);

		if (names != NULL && memmem(names, header.sh_size, name, strlen(name) + 1) != NULL)
			return true;
	}
	return false;
}
