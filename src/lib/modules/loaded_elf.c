#include "modules/loaded_elf.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "modules/x86/relocation.h"
#include "os/vm.h"

#define NOTE_GO_BUILD_ID 4
#define FARTHEST_HEADER_PAGES ((size_t)1 << 19)

const ElfW(Dyn) * loaded_elf_dynamic_entry(const ElfW(Dyn) * dynamic, long tag)
{
	for (; dynamic->d_tag != DT_NULL; dynamic++)
		if (dynamic->d_tag == tag)
			return dynamic;
	return NULL;
}

/* The loader relocates some addresses in place, and none in a read-only section. */
static uintptr_t run_time_address(const struct module *module, uintptr_t address)
{
	return module_holds(module, address) ? address : address + module->bias;
}

uintptr_t loaded_elf_dynamic_address(const struct module *module, long tag)
{
	const ElfW(Dyn) *entry = loaded_elf_dynamic_entry(module->dynamic, tag);

	return entry != NULL ? run_time_address(module, entry->d_un.d_ptr) : 0;
}

struct cursor loaded_elf_bytes_from(const struct module *module, uintptr_t address)
{
	for (size_t i = 0; i < module->segment_count; i++) {
		const ElfW(Phdr) *segment = &module->segments[i];
		const uintptr_t offset = address - module->bias - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_R) &&
		    offset < segment->p_memsz)
			return cursor_over((const void *)address, segment->p_memsz - offset);
	}
	return (struct cursor){.failed = true};
}

struct cursor elf_find_note(struct cursor notes, size_t alignment, const char *owner, uint32_t type)
{
	const uint64_t unit = alignment == 8 ? 8 : 4;
	const uint64_t head = sizeof(ElfW(Nhdr));

	while (cursor_left(&notes) > 0) {
		const uint32_t owner_size = cursor_u32(&notes);
		const uint32_t size = cursor_u32(&notes);
		const uint32_t its_type = cursor_u32(&notes);
		struct cursor name = cursor_split(&notes, ROUND_UP(head + owner_size, unit) - head);
		const struct cursor contents = cursor_split(&notes, size);

		if (its_type == type && strcmp(cursor_text(&name), owner) == 0)
			return contents;
		cursor_take(&notes, ROUND_UP(size, unit) - size);
	}
	return (struct cursor){.failed = true};
}

/* Takes the program headers from `address`, if the module's ELF header is there. */
static bool adopt_header(struct module *module, uintptr_t address)
{
	const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)address;

	if (!vm_is_readable(address) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_phentsize != sizeof(ElfW(Phdr)))
		return false;
	const ElfW(Phdr) *segments = (const ElfW(Phdr) *)(address + header->e_phoff);
	const uintptr_t last_word = (uintptr_t)(segments + header->e_phnum) - WORD_BYTES;

	if (last_word - address >= PAGE_BYTES &&
	    (!vm_is_readable((uintptr_t)segments) || !vm_is_readable(last_word)))
		return false;
	for (size_t i = 0; i < header->e_phnum; i++) {
		if (segments[i].p_type == PT_DYNAMIC &&
		    module->bias + segments[i].p_vaddr == (uintptr_t)module->dynamic) {
			module->segments = segments;
			module->segment_count = header->e_phnum;
			return true;
		}
	}
	return false;
}

static bool find_segments(struct module *module, bool is_executable)
{
	if (is_executable) {
		module->segments = (const ElfW(Phdr) *)getauxval(AT_PHDR);
		module->segment_count = getauxval(AT_PHNUM);
		return true;
	}
	if (adopt_header(module, module->bias))
		return true;
	/* It was linked at a fixed address: the header lies somewhere below the dynamic section. */
	uintptr_t page = ROUND_DOWN((uintptr_t)module->dynamic, PAGE_BYTES);

	for (size_t i = 0; i < FARTHEST_HEADER_PAGES && page != 0; i++, page -= PAGE_BYTES)
		if (adopt_header(module, page))
			return true;
	return false;
}

int elf_segment_protection(const ElfW(Phdr) * segment)
{
	return (segment->p_flags & PF_R ? PROT_READ : 0) |
	       (segment->p_flags & PF_W ? PROT_WRITE : 0) |
	       (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

static void read_load_segment(struct module *module, const ElfW(Phdr) * segment)
{
	const uintptr_t start = module->bias + segment->p_vaddr;
	const uintptr_t end = start + segment->p_memsz;

	if (module->end == 0)
		module->start = ROUND_DOWN(start, PAGE_BYTES);
	module->end = MAX_OF(module->end, end);
	if ((segment->p_flags & (PF_X | PF_R)) != (PF_X | PF_R) ||
	    module->code_count == MODULE_MAX_CODE_SEGMENTS)
		return;
	module->code[module->code_count++] = (struct extent){start, end};
}

static void read_notes(struct module *module, const ElfW(Phdr) * segment)
{
	struct cursor rest = loaded_elf_bytes_from(module, module->bias + segment->p_vaddr);
	const struct cursor notes = cursor_split(&rest, segment->p_memsz);
	const struct cursor id = elf_find_note(notes, segment->p_align, "GNU", NT_GNU_BUILD_ID);

	if (!id.failed) {
		module->build_id_size = MIN_OF(cursor_left(&id), sizeof(module->build_id));
		memcpy(module->build_id, id.at, module->build_id_size);
	}
	if (!elf_find_note(notes, segment->p_align, "Go", NOTE_GO_BUILD_ID).failed)
		module->is_go = true;
}

static void locate_unwind_tables(struct module *module, const ElfW(Phdr) * header)
{
	for (size_t i = 0; i < module->segment_count; i++) {
		const ElfW(Phdr) *segment = &module->segments[i];

		if (segment->p_type != PT_LOAD ||
		    header->p_vaddr - segment->p_vaddr >= segment->p_memsz)
			continue;
		module->eh_frame_hdr = (const uint8_t *)(module->bias + header->p_vaddr);
		module->tables_start = (const uint8_t *)(module->bias + segment->p_vaddr);
		module->tables_end = module->tables_start + segment->p_memsz;
	}
}

static void read_dynamic_section(struct module *module)
{
	const ElfW(Dyn) *flags = loaded_elf_dynamic_entry(module->dynamic, DT_FLAGS);
	const ElfW(Dyn) *soname = loaded_elf_dynamic_entry(module->dynamic, DT_SONAME);

	module->has_text_relocations =
		loaded_elf_dynamic_entry(module->dynamic, DT_TEXTREL) != NULL ||
		(flags != NULL && (flags->d_un.d_val & DF_TEXTREL));
	module->soname = "";
	if (soname != NULL) {
		struct cursor text = loaded_elf_bytes_from(
			module, loaded_elf_dynamic_address(module, DT_STRTAB) + soname->d_un.d_val);

		module->soname = cursor_text(&text);
	}
}

bool loaded_elf_describe(struct module *module, const struct link_map *map, bool is_executable)
{
	module->bias = map->l_addr;
	module->dynamic = map->l_ld;
	module->loaded_name = map->l_name;
	if (!find_segments(module, is_executable))
		return false;
	for (size_t i = 0; i < module->segment_count; i++) {
		const ElfW(Phdr) *segment = &module->segments[i];

		if (segment->p_type == PT_LOAD)
			read_load_segment(module, segment);
		else if (segment->p_type == PT_NOTE)
			read_notes(module, segment);
		else if (segment->p_type == PT_GNU_EH_FRAME)
			locate_unwind_tables(module, segment);
	}
	read_dynamic_section(module);
	return true;
}

/* What a pointer in the module's data holds once it is relocated, if it points into the module. */
static uintptr_t relocated_pointer(const struct module *module, uintptr_t slot)
{
	const ElfW(Dyn) *size = loaded_elf_dynamic_entry(module->dynamic, DT_RELASZ);
	struct cursor rest =
		loaded_elf_bytes_from(module, loaded_elf_dynamic_address(module, DT_RELA));
	struct cursor relocations = cursor_split(&rest, size != NULL ? size->d_un.d_val : 0);
	struct cursor contents = loaded_elf_bytes_from(module, slot);

	while (cursor_left(&relocations) > 0) {
		const uintptr_t place = module->bias + cursor_word(&relocations);
		const uintptr_t kind = cursor_word(&relocations);
		const uintptr_t addend = cursor_word(&relocations);

		if (place == slot)
			return kind == RELOCATION_RELATIVE ? module->bias + addend : 0;
	}
	return run_time_address(module, cursor_word(&contents));
}

uintptr_t loaded_elf_first_initializer(const struct module *module)
{
	const ElfW(Dyn) *array_size = loaded_elf_dynamic_entry(module->dynamic, DT_INIT_ARRAYSZ);
	uintptr_t address = loaded_elf_dynamic_address(module, DT_INIT);

	if (address == 0 && array_size != NULL && array_size->d_un.d_val != 0)
		address = relocated_pointer(module,
					    loaded_elf_dynamic_address(module, DT_INIT_ARRAY));
	return address != module->start && module_code_at(module, address) != NULL ? address : 0;
}
