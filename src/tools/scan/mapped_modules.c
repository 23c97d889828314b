#include "scan/mapped_modules.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "arch/cpu.h"
#include "symbolize/file_search.h"
#include "util/xalloc.h"

/* Only root may use map_files, which also has deleted files. The others differ in a chroot. */
static struct elf_image open_mapped(pid_t tid, const struct mapping *mapping)
{
	char *const paths[] = {
		memory_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
			      mapping->end),
		memory_format("/proc/%d/root%s", tid, mapping->path),
		memory_format("%s", mapping->path),
	};
	struct elf_image image = {0};

	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		if (image.elf == NULL)
			(void)image_open(&image, paths[i]);
		free(paths[i]);
	}
	return image;
}

static void read_segments(struct mapped_module *module)
{
	bool is_first = true;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(module->main.elf, i, &segment) != NULL; i++) {
		if (segment.p_type == PT_TLS)
			module->tls_bytes = segment.p_memsz + segment.p_align;
		if (segment.p_type != PT_LOAD)
			continue;
		if (is_first)
			module->bias = module->start - ROUND_DOWN(segment.p_vaddr, PAGE_BYTES);
		is_first = false;
		module->end =
			module->bias + ROUND_UP(segment.p_vaddr + segment.p_memsz, PAGE_BYTES);
	}
}

/* Whether a file's first page is mapped here, with code of that file soon after. */
static bool starts_module(const struct process_memory *memory, size_t index)
{
	const struct mapping *first = &memory->mappings[index];

	if (first->offset != 0 || first->inode == 0 || first->is_shared)
		return false;
	for (size_t i = index; i < MIN_OF(index + 4, memory->mapping_count); i++)
		if (memory->mappings[i].inode == first->inode && memory->mappings[i].is_executable)
			return true;
	return false;
}

void mapped_modules_init(struct mapped_modules *list, const struct process_memory *memory)
{
	uint64_t end = 0;

	*list = (struct mapped_modules){0};
	(void)elf_version(EV_CURRENT);
	for (size_t i = 0; i < memory->mapping_count; i++) {
		const struct mapping *mapping = &memory->mappings[i];

		if (mapping->start < end || !starts_module(memory, i))
			continue;
		struct mapped_module module = {
			.start = mapping->start,
			.end = mapping->end,
			.path = mapping->path,
			.name = basename(mapping->path),
			.main = open_mapped(memory->tid, mapping),
		};

		list->is_any_missing |= module.main.elf == NULL;
		if (module.main.elf != NULL)
			read_segments(&module);
		module.end = end = MAX_OF(module.end, mapping->end);
		APPEND(list->modules, list->count) = module;
	}
}

void mapped_modules_deinit(struct mapped_modules *list)
{
	for (size_t i = 0; i < list->count; i++) {
		image_deinit(&list->modules[i].main);
		image_deinit(&list->modules[i].debug);
		free(list->modules[i].symbols);
	}
	free(list->modules);
	*list = (struct mapped_modules){0};
}

const struct mapped_module *mapped_modules_named(const struct mapped_modules *list,
						 const char *prefix)
{
	for (size_t i = 0; i < list->count; i++)
		if (strncmp(list->modules[i].name, prefix, strlen(prefix)) == 0)
			return &list->modules[i];
	return NULL;
}

struct symbol_reader {
	Elf *elf;
	Elf_Data *data;
	size_t strings;
	int next;
};

/* Its `data` is NULL if the file has no table of that type. */
static struct symbol_reader symbols_of(Elf *elf, uint32_t type)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; elf != NULL && (section = elf_nextscn(elf, section)) != NULL;)
		if (gelf_getshdr(section, &header) != NULL && header.sh_type == type)
			return (struct symbol_reader){elf, elf_getdata(section, NULL),
						      header.sh_link, 0};
	return (struct symbol_reader){0};
}

static bool next_symbol(struct symbol_reader *reader, GElf_Sym *symbol)
{
	return reader->data != NULL && gelf_getsym(reader->data, reader->next++, symbol) != NULL;
}

static bool is_size_query(const char *name)
{
	static const char *const parts[] = {"usable_size", "good_size", "nallocx", "sallocx",
					    "malloc_size"};

	for (size_t i = 0; name != NULL && i < COUNT_OF(parts); i++)
		if (strstr(name, parts[i]) != NULL)
			return true;
	return false;
}

/* An executable that holds its allocator needs no import. */
static bool asks_usable_size(const struct mapped_module *module)
{
	struct symbol_reader reader = symbols_of(module->main.elf, SHT_DYNSYM);
	const bool is_library = strstr(module->name, ".so") != NULL;
	GElf_Sym symbol;

	if (reader.data == NULL)
		reader = symbols_of(module->main.elf, SHT_SYMTAB);
	while (next_symbol(&reader, &symbol))
		if ((symbol.st_shndx == SHN_UNDEF || !is_library) &&
		    is_size_query(elf_strptr(reader.elf, reader.strings, symbol.st_name)))
			return true;
	return false;
}

bool mapped_modules_ask_usable_size(const struct mapped_modules *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (asks_usable_size(&list->modules[i]))
			return true;
	return list->is_any_missing;
}

static struct symbol_reader debug_symbols(struct mapped_module *module)
{
	struct loaded_file file = {.raw_path = module->path,
				   .raw_loaded_as = module->path,
				   .path = module->path,
				   .name = module->name};
	const struct build_id id = image_build_id(&module->main);
	AUTO(file_search_deinit) struct file_search search = {0};

	file.record.build_id_size = (uint32_t)id.size;
	if (id.size != 0)
		memcpy(file.record.build_id, id.bytes, id.size);
	(void)file_search_debug(&search, &file, &module->main, &module->debug);
	return symbols_of(module->debug.elf, SHT_SYMTAB);
}

/* Of several names at one address, the shortest comes last, where a lookup finds it. */
static int compare_symbols(const void *left, const void *right)
{
	const struct data_symbol *a = left;
	const struct data_symbol *b = right;

	return a->start != b->start ? ORDER_OF(a->start, b->start)
				    : ORDER_OF(strlen(b->name), strlen(a->name));
}

static void read_variables(struct mapped_module *module)
{
	struct symbol_reader reader = symbols_of(module->main.elf, SHT_SYMTAB);
	GElf_Sym symbol;

	if (reader.data == NULL)
		reader = debug_symbols(module);
	if (reader.data == NULL)
		reader = symbols_of(module->main.elf, SHT_DYNSYM);
	while (next_symbol(&reader, &symbol)) {
		const char *name = GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size != 0
					   ? elf_strptr(reader.elf, reader.strings, symbol.st_name)
					   : NULL;

		if (name != NULL && name[0] != '\0' && symbol.st_shndx != SHN_UNDEF)
			APPEND(module->symbols, module->symbol_count) =
				(struct data_symbol){symbol.st_value, symbol.st_size, name};
	}
	memory_sort(module->symbols, module->symbol_count, sizeof(*module->symbols),
		    compare_symbols);
}

const struct data_symbol *mapped_module_variable(struct mapped_module *module, uint64_t address)
{
	if (!module->has_read_symbols && module->main.elf != NULL)
		read_variables(module);
	module->has_read_symbols = true;
	address -= module->bias;

	const size_t rank = memory_rank(module->symbols, module->symbol_count,
					sizeof(*module->symbols), address);

	return rank > 0 && address - module->symbols[rank - 1].start <
				       module->symbols[rank - 1].size
		       ? &module->symbols[rank - 1]
		       : NULL;
}
