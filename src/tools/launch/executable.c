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
	executable->needs_libraries = values[DT_NEEDED] != 0;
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

/*
 * The more telling signs come first: AddressSanitizer has LeakSanitizer inside it, and a runtime
 * that GCC linked statically shows only the last. A shared libubsan replaces nothing, and may stay.
 */
static const struct {
	const char *prefix, *name;
} sanitizer_signs[] = {
	{"libasan.", "AddressSanitizer"},     {"__asan_init", "AddressSanitizer"},
	{"libhwasan.", "HWAddressSanitizer"}, {"__hwasan_init", "HWAddressSanitizer"},
	{"libtsan.", "ThreadSanitizer"},      {"__tsan_init", "ThreadSanitizer"},
	{"__msan_init", "MemorySanitizer"},   {"liblsan.", "LeakSanitizer"},
	{"__lsan_init", "LeakSanitizer"},     {"__sanitizer_symbolize_code", "a sanitizer"},
};

/* One pass, since a compiler's table of names takes megabytes. */
const char *executable_sanitizer(const struct executable *executable)
{
	const char *const start = executable->dynamic_names;
	size_t best = COUNT_OF(sanitizer_signs);

	if (start == NULL)
		return NULL;

	const char *const end = start + executable->dynamic_names_size;

	for (const char *at = start; (at = memmem(at, (size_t)(end - at), "san", 3)) != NULL;
	     at += strlen(at)) {
		const char *before = memrchr(start, '\0', (size_t)(at - start));

		for (size_t i = 0; i < best; i++) {
			const char *prefix = sanitizer_signs[i].prefix;

			if (strncmp(before != NULL ? before + 1 : start, prefix, strlen(prefix)) ==
			    0)
				best = i;
		}
	}
	return best < COUNT_OF(sanitizer_signs) ? sanitizer_signs[best].name : NULL;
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

void executable_each_variable(const struct executable *executable,
			      void (*visit)(const char *symbol, void *context), void *context)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(executable->elf, section)) != NULL;) {
		if (gelf_getshdr(section, &header) == NULL ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;

		Elf_Data *table = elf_getdata(section, NULL);

		for (int i = 0; gelf_getsym(table, i, &symbol) != NULL; i++) {
			const char *name =
				elf_strptr(executable->elf, header.sh_link, symbol.st_name);

			if (name != NULL && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
			    symbol.st_shndx != SHN_UNDEF)
				visit(name, context);
		}
	}
}
