#include "modules/debug_frame.h"

#include <string.h>

#include "modules/eh_frame.h"
#include "modules/symbol_tables.h"
#include "modules/symbols.h"

/* Counts the FDEs of live code and, unless `index` is NULL, lists them there. */
static size_t list_fdes(const struct module *module, const struct debug_frame *table,
			struct keyed *index)
{
	struct cursor rest = table->bytes;
	size_t count = 0;

	while (cursor_left(&rest) > 0) {
		const uint32_t offset = (uint32_t)(rest.at - table->bytes.at);
		struct fde fde;

		cursor_take(&rest, cursor_u32(&rest));
		/* Linkers leave the FDEs of discarded code at 0. */
		if (!debug_frame_read(module, table, offset, &fde) || fde.start == module->bias ||
		    module_code_at(module, fde.start) == NULL)
			continue;
		if (index != NULL)
			index[count] =
				(struct keyed){(uint32_t)(fde.start - module->start), offset};
		count++;
	}
	return count;
}

/* Many files have both sections, and need only .eh_frame. */
static bool lacks_many_rules(const struct module *module)
{
	size_t functions = 0, undescribed = 0;
	struct symbol symbol;
	struct fde fde;

	for (size_t i = symbols_exported_count(module); i < symbols_count(module); i++) {
		if (!symbols_get(module, i, &symbol) || symbol.kind != SYMBOL_FUNCTION ||
		    symbol.size == 0)
			continue;
		functions++;
		undescribed += !eh_frame_find(module, symbol.address, &fde);
	}
	return undescribed > functions / 4;
}

bool debug_frame_load(struct module *module, struct arena *arena)
{
	/* glibc has all of its rules in .eh_frame, and Go keeps frame pointers. */
	if (module->debug_frame != NULL || module->is_libc || module->is_loader ||
	    module->is_vdso || module->is_go || !symbols_read_full(module))
		return true;
	const struct elf_file *file = &module->symbols->file;
	const ElfW(Shdr) *section = elf_file_section_named(file, ".debug_frame");
	struct debug_frame mapped = {.bytes = elf_file_contents(file, section)};
	const size_t size = cursor_left(&mapped.bytes);

	if (mapped.bytes.failed || size > INT32_MAX)
		return section == NULL || section->sh_type == SHT_NOBITS ||
		       !lacks_many_rules(module);
	const size_t count = list_fdes(module, &mapped, NULL);
	struct debug_frame *table = arena_alloc(arena, sizeof(*table));
	struct keyed *index = arena_alloc(arena, 2 * count * sizeof(*index));
	/* A copy, since the file may be overwritten while the module is loaded. */
	void *bytes = arena_alloc(arena, size);

	if (count == 0 || table == NULL || index == NULL || bytes == NULL)
		return true;
	table->bytes = cursor_over(memcpy(bytes, mapped.bytes.at, size), size);
	if (list_fdes(module, table, NULL) != count)
		return true;
	table->count = list_fdes(module, table, index);
	table->index = radix_sort(index, index + count, count);
	STORE_RELEASE(module->debug_frame, table);
	return true;
}
