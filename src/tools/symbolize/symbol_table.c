#include "symbolize/symbol_table.h"

#include "base/alias.h"
#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

#include "symbolize/go_names.h"

/* Assembly has labels inside functions: this many may lie between an address and its own. */
#define MAX_NESTED 16
#define VERSION_HIDDEN 0x8000

static bool is_code(Elf *elf, const GElf_Sym *symbol)
{
	const int type = GELF_ST_TYPE(symbol->st_info);
	GElf_Shdr section;

	if (symbol->st_shndx == SHN_UNDEF)
		return false;
	if (type != STT_NOTYPE)
		return type == STT_FUNC || type == STT_GNU_IFUNC;
	return gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) != NULL &&
	       (section.sh_flags & SHF_EXECINSTR);
}

/* .dynsym has its versions in a section of their own; .symtab has them in the names. */
static bool is_old_version(Elf_Data *versions, int number, const char *name)
{
	GElf_Versym version = 0;

	if (versions != NULL)
		return gelf_getversym(versions, number, &version) != NULL &&
		       (version & VERSION_HIDDEN);
	const char *at = strchr(name, '@');

	return at != NULL && at[1] != '@';
}

static void add_go_functions(struct symbol_table *table, const struct elf_image *image)
{
	struct go_table go;
	struct go_function function;

	if (!go_names_find_table(image, &go))
		return;
	for (size_t i = 0; go_table_function(&go, i, &function); i++)
		APPEND(table->symbols, table->count) = (struct function_symbol){
			.start = function.address, .size = function.size, .name = function.name};
	table->sorted = false;
}

bool symbol_table_add(struct symbol_table *table, const struct elf_image *image)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	if (image->elf == NULL)
		return false;
	Elf_Scn *section = image_section_of_type(image, SHT_SYMTAB, &header);

	if (section == NULL)
		add_go_functions(table, image);
	if (section == NULL &&
	    (section = image_section_of_type(image, SHT_DYNSYM, &header)) == NULL)
		return false;
	GElf_Shdr ignored;
	Elf_Data *data = elf_getdata(section, NULL);
	Elf_Data *versions =
		header.sh_type == SHT_DYNSYM
			? elf_getdata(image_section_of_type(image, SHT_GNU_versym, &ignored), NULL)
			: NULL;

	for (int i = 0; data != NULL && gelf_getsym(data, i, &symbol) != NULL; i++) {
		const char *name = is_code(image->elf, &symbol)
					   ? elf_strptr(image->elf, header.sh_link, symbol.st_name)
					   : NULL;

		if (name == NULL || name[0] == '\0')
			continue;
		table->has_nim |= strcmp(name, "NimMain") == 0;
		table->has_libc |= strcmp(name, "__libc_start_main") == 0;
		APPEND(table->symbols, table->count) =
			(struct function_symbol){symbol.st_value, symbol.st_size, name,
						 GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
						 is_old_version(versions, i, name)};
	}
	table->sorted = false;
	return header.sh_type == SHT_SYMTAB;
}

void symbol_table_deinit(struct symbol_table *table)
{
	free(table->symbols);
	*table = (struct symbol_table){0};
}

static struct alias alias_of(const struct function_symbol *symbol)
{
	return (struct alias){
		.name = symbol->name,
		.is_label = symbol->size == 0,
		.is_exported = !symbol->is_local,
		.is_old_version = symbol->is_old_version,
		.is_local = symbol->is_local,
	};
}

static bool is_better(const struct function_symbol *a, const struct function_symbol *b)
{
	const struct alias first = alias_of(a);
	const struct alias second = alias_of(b);

	return alias_is_preferred(&first, &second);
}

const char *symbol_table_find(struct symbol_table *table, uint64_t address)
{
	const struct function_symbol *best = NULL;
	size_t passed = 0;

	if (!table->sorted)
		memory_sort_by_key(table->symbols, table->count, sizeof(*table->symbols));
	table->sorted = true;
	for (size_t i = memory_rank(table->symbols, table->count, sizeof(*best), address);
	     i-- > 0 && passed < MAX_NESTED;) {
		const struct function_symbol *symbol = &table->symbols[i];

		if (best != NULL && best->size != 0 && symbol->start != best->start)
			break;
		if (address - symbol->start >= MAX_OF(symbol->size, 1))
			passed++;
		else if (best == NULL || is_better(symbol, best))
			best = symbol;
	}
	return best != NULL ? best->name : NULL;
}
