#include "modules/go_marks.h"

#include <string.h>

#include "modules/loaded_elf.h"

#define BUILD_INFO_ALIGNMENT 16

/* Few other modules import this, and searching every module's data would slow each start. */
static bool may_use_cgo(const struct module *module)
{
	static const char import[] = "pthread_attr_getstack";
	const uintptr_t names = loaded_elf_dynamic_address(module, DT_STRTAB);
	struct cursor hash =
		loaded_elf_bytes_from(module, loaded_elf_dynamic_address(module, DT_GNU_HASH));
	struct cursor symbols =
		loaded_elf_bytes_from(module, loaded_elf_dynamic_address(module, DT_SYMTAB));

	/* The table's second word counts the symbols that are not hashed, which are the imports. */
	(void)cursor_u32(&hash);
	for (uint32_t left = cursor_u32(&hash); left > 0 && !symbols.failed; left--) {
		struct cursor symbol = cursor_split(&symbols, sizeof(ElfW(Sym)));
		struct cursor name = loaded_elf_bytes_from(module, names + cursor_u32(&symbol));

		if (strncmp(cursor_text(&name), import, strlen(import)) == 0)
			return true;
	}
	return hash.failed;
}

/* `go version` looks for the same. */
static bool has_build_info(const struct module *module)
{
	static const char magic[] = "\xff Go buildinf:";

	for (size_t i = 0; i < module->segment_count; i++) {
		const ElfW(Phdr) *segment = &module->segments[i];
		const uintptr_t start = module->bias + segment->p_vaddr;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		for (uintptr_t at = ROUND_UP(start, BUILD_INFO_ALIGNMENT);
		     at + sizeof(magic) <= start + segment->p_filesz; at += BUILD_INFO_ALIGNMENT)
			if (*(const char *)at == magic[0] &&
			    memcmp((const void *)at, magic, strlen(magic)) == 0)
				return true;
	}
	return false;
}

bool go_marks_found(const struct module *module)
{
	/* Go's own linker writes no .eh_frame_hdr, and a C linker is used only with cgo. */
	const bool may_be_go = module->eh_frame_hdr == NULL || may_use_cgo(module);

	return may_be_go && has_build_info(module);
}
