#include "symbolize/dwarf_file.h"

#include "util/xalloc.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEEPEST_NESTING 256
#define NAME_BYTES 32
/* Damaged DWARF may refer in circles. */
#define MAX_ORIGINS 16

static const char *const section_names[SECTION_COUNT] = {
	[SECTION_INFO] = ".debug_info",         [SECTION_ABBREV] = ".debug_abbrev",
	[SECTION_STR] = ".debug_str",           [SECTION_STR_OFFSETS] = ".debug_str_offsets",
	[SECTION_RNGLISTS] = ".debug_rnglists", [SECTION_RANGES] = ".debug_ranges",
	[SECTION_ADDR] = ".debug_addr",         [SECTION_LINE] = ".debug_line",
	[SECTION_LINE_STR] = ".debug_line_str",
};

/* An ELF file of headers alone. Section 0 is the null one, and 1 holds the names. */
#define FIRST_SECTION 2
struct section_headers {
	Elf64_Ehdr file;
	Elf64_Shdr sections[FIRST_SECTION + SECTION_COUNT];
	char names[1 + SECTION_COUNT][NAME_BYTES];
};

static void spell_name(char name[NAME_BYTES], size_t section, bool is_split)
{
	snprintf(name, NAME_BYTES, "%s%s", section_names[section], is_split ? ".dwo" : "");
}

struct dwarf_sections dwarf_sections_read(struct elf_image *image, bool is_split)
{
	struct dwarf_sections sections;
	char name[NAME_BYTES];

	for (size_t i = 0; i < SECTION_COUNT; i++) {
		spell_name(name, i, is_split);
		sections.of[i] = image_section(image, name);
	}
	return sections;
}

static struct section_headers *make_headers(bool is_split)
{
	struct section_headers *headers = NEW_ARRAY(struct section_headers, 1);

	headers->file = (Elf64_Ehdr){
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			    EV_CURRENT},
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct section_headers, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = COUNT_OF(headers->sections),
		.e_shstrndx = 1,
	};
	headers->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
					    .sh_offset = offsetof(struct section_headers, names),
					    .sh_size = sizeof(headers->names)};
	for (uint32_t i = 0; i < SECTION_COUNT; i++) {
		spell_name(headers->names[1 + i], i, is_split);
		headers->sections[FIRST_SECTION + i] = (Elf64_Shdr){
			.sh_name = (1 + i) * NAME_BYTES, .sh_type = SHT_PROGBITS, .sh_size = 1};
	}
	return headers;
}

static void point_at(Elf_Data *data, struct cursor bytes)
{
	data->d_buf = (void *)bytes.at;
	data->d_size = cursor_left(&bytes);
}

bool dwarf_file_init(struct dwarf_file *file, const struct dwarf_sections *sections, bool is_split)
{
	*file = (struct dwarf_file){.headers = make_headers(is_split)};
	file->elf = memory_checked(elf_memory((char *)file->headers, sizeof(*file->headers)));
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		Elf_Scn *section = elf_getscn(file->elf, FIRST_SECTION + i);

		/* Older versions of libdw ask for the first, and newer ones for the second. */
		point_at(memory_checked(elf_getdata(section, NULL)), sections->of[i]);
		point_at(memory_checked(elf_rawdata(section, NULL)), sections->of[i]);
	}
	file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (file->dwarf == NULL)
		dwarf_file_deinit(file);
	return file->dwarf != NULL;
}

void dwarf_file_deinit(struct dwarf_file *file)
{
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	free(file->headers);
	*file = (struct dwarf_file){0};
}

/* Moves to the entry that this one is an instance or the definition of, if there is one. */
static bool follow_origin(Dwarf_Die *die)
{
	Dwarf_Attribute link;
	Dwarf_Die origin;
	uint32_t offset = 0;

	if (dwarf_attr(die, DW_AT_abstract_origin, &link) == NULL &&
	    dwarf_attr(die, DW_AT_specification, &link) == NULL)
		return false;
	/* libdw would look for this form's entry in the same file, and not in the common one. */
	const bool is_in_common = link.form == DW_FORM_ref_sup4;

	if (is_in_common)
		memcpy(&offset, link.valp, sizeof(offset));
	if ((is_in_common ? dwarf_offdie(dwarf_getalt(dwarf_cu_getdwarf(link.cu)), offset, &origin)
			  : dwarf_formref_die(&link, &origin)) == NULL)
		return false;
	*die = origin;
	return true;
}

Dwarf_Die die_declaration(Dwarf_Die die)
{
	for (int i = 0; i < MAX_ORIGINS && follow_origin(&die);)
		i++;
	return die;
}

/* Not dwarf_attr_integrate, which would also have libdw search for a skeleton's split unit. */
static Dwarf_Attribute *attribute_of(const Dwarf_Die *die, unsigned name,
				     Dwarf_Attribute *attribute)
{
	Dwarf_Die at = *die;

	for (int i = 0; dwarf_attr(&at, name, attribute) == NULL; i++)
		if (i == MAX_ORIGINS || !follow_origin(&at))
			return NULL;
	return attribute;
}

uint64_t die_number(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;

	dwarf_formudata(attribute_of(die, name, &attribute), &number);
	return number;
}

const char *die_text(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(attribute_of(die, name, &attribute));
}

static bool may_hold_code(Dwarf_Die *die, int tag)
{
	switch (tag) {
	case DW_TAG_subprogram:
		return !dwarf_hasattr(die, DW_AT_declaration);
	case DW_TAG_inlined_subroutine:
	case DW_TAG_lexical_block:
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		return true;
	default:
		return false;
	}
}

void die_walk(Dwarf_Die *top, int tag, die_visitor *visit, void *context)
{
	Dwarf_Die path[DEEPEST_NESTING];
	size_t depth = dwarf_child(top, &path[0]) == 0;

	while (depth > 0) {
		Dwarf_Die *die = &path[depth - 1];
		const int found = dwarf_tag(die);

		if (found == tag)
			visit(die, context);
		if (depth < DEEPEST_NESTING && may_hold_code(die, found) &&
		    dwarf_child(die, &path[depth]) == 0) {
			depth++;
			continue;
		}
		while (depth > 0 && dwarf_siblingof(&path[depth - 1], &path[depth - 1]) != 0)
			depth--;
	}
}
