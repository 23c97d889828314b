#include "modules/first_modules.h"

#include "arch/cpu.h"
#include "modules/host_program.h"
#include "modules/loaded_elf.h"
#include "modules/symbol_tables.h"
#include "modules/symbols.h"

bool first_modules_describe_program(struct module *module)
{
	const ElfW(Phdr) *segments = (const ElfW(Phdr) *)getauxval(AT_PHDR);
	const size_t count = getauxval(AT_PHNUM);

	for (size_t i = 0; i < count; i++) {
		if (segments[i].p_type == PT_PHDR) {
			loaded_elf_describe_segments(module, segments, count,
						     (uintptr_t)segments - segments[i].p_vaddr);
			return true;
		}
	}
	return loaded_elf_describe_at(module, ROUND_DOWN((uintptr_t)segments, PAGE_BYTES));
}

/* glibc's loader exports the list, and musl's a pointer to it. */
static uintptr_t list_of_loader(struct module *loader)
{
	struct symbols symbols = {0};

	loader->symbols = &symbols;
	const uintptr_t list = symbols_exported_address(loader, "_r_debug");
	const uintptr_t pointer = symbols_exported_address(loader, "_dl_debug_addr");

	loader->symbols = NULL;
	return pointer != 0 ? *(const uintptr_t *)pointer : list;
}

static uintptr_t find_loader_list(void)
{
	struct module program = {0};
	struct module loader = {0};

	if (!first_modules_describe_program(&program))
		return 0;
	const ElfW(Dyn) *entry = loaded_elf_dynamic_entry(program.dynamic, DT_DEBUG);

	/* glibc fills DT_DEBUG in for a static PIE too, but has no loader behind it. */
	if (!program.is_static && entry != NULL && entry->d_un.d_ptr != 0)
		return entry->d_un.d_ptr;
	if (getauxval(AT_BASE) != 0 && loaded_elf_describe_at(&loader, getauxval(AT_BASE)))
		return list_of_loader(&loader);
	return entry == NULL ? list_of_loader(&program) : 0;
}

const struct r_debug *first_modules_loader_list(void)
{
	static uintptr_t list;
	static bool is_known;

	if (!is_known)
		list = find_loader_list();
	is_known = true;
	return (const struct r_debug *)list;
}
