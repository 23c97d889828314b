#include "modules/loaded_elf.h"

#include <string.h>
#include <sys/mman.h>

#include "modules/x86/relocation.h"
#include "os/vm.h"

#define NOTE_GO_BUILD_ID 4
#define FARTHEST_HEADER_PAGES ((size_t)1 << 19)

const ElfW(Dyn) * loaded_elf_dynamic_entry(const ElfW(Dyn) * dynamic, long tag)
{
	for (; dynamic != NULL && dynamic->d_tag != DT_NULL; dynamic++)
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

void loaded_elf_describe_segments(struct module *module, const ElfW(Phdr) * segments, size_t count,
				  uintptr_t bias)
{
	module->bias = bias;
	module->segments = segments;
	module->segment_count = count;
	module->is_static = true;
	for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
		if (segment->p_type == PT_LOAD)
			read_load_segment(module, segment);
		else if (segment->p_type == PT_NOTE)
			read_notes(module, segment);
		else if (segment->p_type == PT_GNU_EH_FRAME)
			locate_unwind_tables(module, segment);
		else if (segment->p_type == PT_DYNAMIC)
			module->dynamic = (const ElfW(Dyn) *)(bias + segment->p_vaddr);
		else if (segment->p_type == PT_INTERP)
			module->is_static = false;
	}
	read_dynamic_section(module);
}

/* The program headers, if there is an ELF header at `address`; else NULL. */
static const ElfW(Phdr) * segments_at(uintptr_t address, size_t *count)
{
	const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)address;

	if (!vm_is_readable(address) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_phentsize != sizeof(ElfW(Phdr)))
		return NULL;
	const ElfW(Phdr) *segments = (const ElfW(Phdr) *)(address + header->e_phoff);
	const uintptr_t last_word = (uintptr_t)(segments + header->e_phnum) - WORD_BYTES;

	if (last_word - address >= PAGE_BYTES &&
	    (!vm_is_readable((uintptr_t)segments) || !vm_is_readable(last_word)))
		return NULL;
	*count = header->e_phnum;
	return segments;
}

bool loaded_elf_describe_at(struct module *module, uintptr_t header)
{
	size_t count = 0;
	const ElfW(Phdr) *segments = segments_at(header, &count);

	for (size_t i = 0; i < count; i++) {
		if (segments[i].p_type == PT_LOAD && segments[i].p_offset == 0) {
			loaded_elf_describe_segments(module, segments, count,
						     header - segments[i].p_vaddr);
			return true;
		}
	}
	return false;
}

static bool describe_if_mapped_by(struct module *module, const struct link_map *map,
				  const ElfW(Phdr) * segments, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (segments[i].p_type == PT_DYNAMIC &&
		    map->l_addr + segments[i].p_vaddr == (uintptr_t)map->l_ld) {
			loaded_elf_describe_segments(module, segments, count, map->l_addr);
			module->is_static = false;
			return true;
		}
	}
	return false;
}

static bool describe_if_header(struct module *module, const struct link_map *map, uintptr_t address)
{
	size_t count = 0;
	const ElfW(Phdr) *segments = segments_at(address, &count);

	return describe_if_mapped_by(module, map, segments, count);
}

bool loaded_elf_describe(struct module *module, const struct link_map *map,
			 struct segment_table of_program)
{
	module->loaded_name = map->l_name != NULL ? map->l_name : "";
	if (describe_if_mapped_by(module, map, of_program.segments, of_program.count) ||
	    describe_if_header(module, map, map->l_addr))
		return true;
	/* It was linked at a fixed address: the header lies somewhere below the dynamic section. */
	uintptr_t page = ROUND_DOWN((uintptr_t)map->l_ld, PAGE_BYTES);

	for (size_t i = 0; i < FARTHEST_HEADER_PAGES && page != 0; i++, page -= PAGE_BYTES)
		if (describe_if_header(module, map, page))
			return true;
	return false;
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
