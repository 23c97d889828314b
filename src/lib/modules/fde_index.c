#include "modules/fde_index.h"

#include "base/radix_sort.h"
#include "modules/eh_frame.h"
#include "modules/loaded_elf.h"
#include "modules/symbol_file.h"
#include "os/vm.h"

/* Counts the FDEs, and lists them unless `rows` is NULL. */
static size_t list_fdes(const struct module *module, struct keyed *rows)
{
	struct cursor rest = cursor_over(module->tables_start,
					 (size_t)(module->tables_end - module->tables_start));
	size_t count = 0;
	struct fde fde;

	while (cursor_left(&rest) > 0) {
		const uintptr_t address = (uintptr_t)rest.at;
		struct cursor body = cursor_split(&rest, cursor_u32(&rest));
		const bool is_fde = cursor_u32(&body) != 0;

		if (!is_fde || !eh_frame_read(module, address, &fde) ||
		    module_code_at(module, fde.start) == NULL)
			continue;
		if (rows != NULL)
			rows[count] = (struct keyed){(uint32_t)(fde.start - module->start),
						     (uint32_t)(address - module->start)};
		count++;
	}
	return count;
}

void fde_index_build(struct module *module)
{
	AUTO(elf_file_deinit) struct elf_file file = {0};

	if (symbol_file_map_own(&file, module) != 0)
		return;
	const ElfW(Shdr) *section = elf_file_section_named(&file, ".eh_frame");

	if (section == NULL)
		return;
	struct cursor rest = loaded_elf_bytes_from(module, module->bias + section->sh_addr);
	const struct cursor tables = cursor_split(&rest, section->sh_size);

	if (tables.failed)
		return;
	module->tables_start = tables.at;
	module->tables_end = tables.end;

	const size_t count = list_fdes(module, NULL);
	struct keyed *rows = count > 0 ? vm_map(2 * count * sizeof(*rows)) : NULL;

	if (rows == NULL)
		return;
	module->fde_count = list_fdes(module, rows);
	module->fde_index = radix_sort(rows, rows + count, count);
}
