#include "symbolize/go_names.h"

#include <string.h>

static struct cursor bytes_of(const struct elf_image *image, const GElf_Phdr *segment)
{
	size_t size = 0;
	const char *file = elf_rawfile(image->elf, &size);
	struct cursor rest = cursor_over(file, size);

	cursor_take(&rest, segment->p_offset);
	return cursor_split(&rest, segment->p_type == PT_LOAD ? segment->p_filesz : 0);
}

bool go_names_is_go(Elf *elf)
{
	GElf_Shdr header;
	size_t names = 0;

	(void)elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) != NULL;) {
		const char *name = gelf_getshdr(section, &header) != NULL
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;

		if (name != NULL &&
		    (strstr(name, ".gopclntab") != NULL || strcmp(name, ".go.buildinfo") == 0))
			return true;
	}
	return false;
}

bool go_names_find_table(const struct elf_image *image, struct go_table *go)
{
	GElf_Phdr segment;
	bool is_found = false;

	if (!go_names_is_go(image->elf))
		return false;
	for (int i = 0; !is_found && gelf_getphdr(image->elf, i, &segment) != NULL; i++)
		is_found = go_table_find(go, bytes_of(image, &segment), segment.p_vaddr);
	for (int i = 0; is_found && gelf_getphdr(image->elf, i, &segment) != NULL; i++)
		if (segment.p_flags & PF_W)
			go_table_find_text(go, bytes_of(image, &segment));
	return is_found && go->text != 0;
}
