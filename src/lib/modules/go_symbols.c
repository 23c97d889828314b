#include "modules/go_symbols.h"

#include "base/go_table.h"
#include "modules/loaded_elf.h"
#include "os/vm.h"

static struct cursor bytes_of(const struct module *module, const ElfW(Phdr) * segment)
{
	struct cursor rest = loaded_elf_bytes_from(module, module->bias + segment->p_vaddr);

	return cursor_split(&rest, segment->p_type == PT_LOAD ? segment->p_filesz : 0);
}

static bool find_table(const struct module *module, struct go_table *table)
{
	const ElfW(Phdr) *const end = module->segments + module->segment_count;
	const ElfW(Phdr) *segment = module->segments;

	while (segment < end &&
	       !go_table_find(table, bytes_of(module, segment), module->bias + segment->p_vaddr))
		segment++;
	if (segment == end)
		return false;
	for (segment = module->segments; segment < end; segment++)
		if (segment->p_flags & PF_W)
			go_table_find_text(table, bytes_of(module, segment));
	return module_code_at(module, (uintptr_t)table->text) != NULL;
}

#define FUNCTION_ALIGNMENT 32U
#define GO_PADDING 0xcc
#define GO_RETURN 0xc3

/* The table's sizes include the padding, which a leaf that is shorter than a jump must borrow. */
static uintptr_t size_without_padding(const struct module *module,
				      const struct go_function *function)
{
	const uint8_t *code = (const uint8_t *)(uintptr_t)function->address;
	const struct extent *segment = module_code_at(module, (uintptr_t)code);
	const uintptr_t padded = (uintptr_t)function->size;
	uintptr_t size = padded;

	if (size == 0 || size > FUNCTION_ALIGNMENT || segment == NULL ||
	    size > segment->end - (uintptr_t)code)
		return padded;
	while (size > 1 && code[size - 1] == GO_PADDING)
		size--;
	return size < WORD_BYTES && code[size - 1] == GO_RETURN ? size : padded;
}

bool go_symbols_read(const struct module *module, struct symbols *symbols)
{
	struct go_table table = {0};
	struct go_function function;
	size_t count = 0;

	if (WORD_BYTES != sizeof(uint64_t) || !find_table(module, &table))
		return false;
	ElfW(Sym) *entries = vm_map(table.count * sizeof(*entries));
	/* A name's offset must not be 0. */
	const char *names = (const char *)table.names.at - 1;

	if (entries == NULL)
		return false;
	for (; go_table_function(&table, count, &function); count++)
		entries[count] = (ElfW(Sym)){
			.st_name = (uint32_t)(function.name - names),
			.st_info = ELF64_ST_INFO(STB_GLOBAL,
						 function.is_assembly ? STT_NOTYPE : STT_FUNC),
			.st_shndx = 1,
			.st_value = (uintptr_t)function.address - module->bias,
			.st_size = size_without_padding(module, &function),
		};
	symbols->made_bytes = table.count * sizeof(*entries);
	symbols->full =
		(struct symbol_table){entries, count, names, cursor_left(&table.names), count};
	return true;
}
