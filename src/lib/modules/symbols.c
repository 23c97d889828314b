#include "modules/symbols.h"

#include <errno.h>
#include <string.h>

#include "modules/go_symbols.h"
#include "modules/loaded_elf.h"
#include "modules/symbol_file.h"
#include "modules/symbol_tables.h"
#include "os/vm.h"

#define VERSION_HIDDEN 0x8000

struct gnu_hash {
	uint32_t bucket_count, first_symbol;
	struct cursor buckets, chains;
};

static uint32_t word_at(struct cursor words, uint64_t index)
{
	cursor_take(&words, index * sizeof(uint32_t));
	return cursor_u32(&words);
}

static struct gnu_hash read_gnu_hash(struct cursor bytes)
{
	struct gnu_hash table;

	table.bucket_count = cursor_u32(&bytes);
	table.first_symbol = cursor_u32(&bytes);
	const uint64_t filter_words = cursor_u32(&bytes);

	cursor_take(&bytes, sizeof(uint32_t) + filter_words * WORD_BYTES);
	table.buckets = cursor_split(&bytes, (uint64_t)table.bucket_count * sizeof(uint32_t));
	table.chains = bytes;
	if (bytes.failed)
		table.bucket_count = 0;
	return table;
}

static struct cursor gnu_chain(const struct gnu_hash *table, uint32_t first)
{
	struct cursor chain = table->chains;

	if (first == STN_UNDEF || first < table->first_symbol)
		cursor_fail(&chain);
	else
		cursor_take(&chain, (uint64_t)(first - table->first_symbol) * sizeof(uint32_t));
	return chain;
}

/* Nothing states the count: it is where the last chain ends. */
static size_t count_by_gnu_hash(struct cursor bytes)
{
	struct gnu_hash table = read_gnu_hash(bytes);
	uint32_t last = 0;

	for (uint32_t i = table.bucket_count; i > 0 && last == 0; i--)
		last = word_at(table.buckets, i - 1);
	struct cursor chain = gnu_chain(&table, last);

	while (!(cursor_u32(&chain) & 1) && !chain.failed)
		last++;
	return chain.failed ? 0 : (size_t)last + 1;
}

static struct symbol_table table_over(struct cursor entries, struct cursor names)
{
	if (entries.failed || names.failed || cursor_left(&names) == 0 || names.end[-1] != '\0' ||
	    (uintptr_t)entries.at % WORD_BYTES != 0)
		return (struct symbol_table){0};
	return (struct symbol_table){
		.entries = (const ElfW(Sym) *)entries.at,
		.count = cursor_left(&entries) / sizeof(ElfW(Sym)),
		.names = (const char *)names.at,
		.names_size = cursor_left(&names),
	};
}

static struct cursor dynamic_bytes(const struct module *module, long tag)
{
	const uintptr_t address = loaded_elf_dynamic_address(module, tag);

	return address != 0 ? loaded_elf_bytes_from(module, address)
			    : (struct cursor){.failed = true};
}

static void read_exported(const struct module *module, struct symbols *symbols)
{
	const ElfW(Dyn) *names_size = loaded_elf_dynamic_entry(module->dynamic, DT_STRSZ);
	struct cursor entries = dynamic_bytes(module, DT_SYMTAB);
	struct cursor names = dynamic_bytes(module, DT_STRTAB);
	struct cursor versions = dynamic_bytes(module, DT_VERSYM);

	symbols->gnu_hash = dynamic_bytes(module, DT_GNU_HASH);
	symbols->sysv_hash = dynamic_bytes(module, DT_HASH);
	const uint64_t count = symbols->gnu_hash.failed ? word_at(symbols->sysv_hash, 1)
							: count_by_gnu_hash(symbols->gnu_hash);

	symbols->exported =
		table_over(cursor_split(&entries, count * sizeof(ElfW(Sym))),
			   cursor_split(&names, names_size != NULL ? names_size->d_un.d_val : 0));
	symbols->versions = cursor_take(&versions, count * sizeof(uint16_t));
	symbols->has_read_exported = true;
}

static struct symbols *symbols_of(const struct module *module)
{
	if (!module->symbols->has_read_exported && !module->is_unloaded)
		read_exported(module, module->symbols);
	return module->symbols;
}

/* GNU ld lists the symbols that it made local last, under a source file with no name. */
static size_t find_first_hidden(const struct symbol_table *table, size_t local_count)
{
	for (size_t i = MIN_OF(local_count, table->count); i > 0; i--) {
		const ElfW(Sym) *entry = &table->entries[i - 1];

		if (ELF64_ST_TYPE(entry->st_info) == STT_FILE)
			return entry->st_name == 0 ? i : table->count;
	}
	return table->count;
}

bool symbols_read_full(const struct module *module)
{
	struct symbols *symbols = symbols_of(module);
	const struct elf_file *file = &symbols->file;

	if (symbols->has_read_full || module->is_unloaded)
		return symbols->full.count > 0;
	symbols->has_read_full = true;
	symbols->full_failure = symbol_file_init(&symbols->file, module);
	if (symbols->full_failure != 0 && module->is_go && go_symbols_read(module, symbols)) {
		symbols->full_failure = 0;
		return true;
	}
	if (symbols->full_failure != 0)
		return false;
	const ElfW(Shdr) *section = elf_file_section_of_type(file, SHT_SYMTAB);

	symbols->full =
		table_over(elf_file_contents(file, section),
			   elf_file_contents(file, elf_file_section(file, section->sh_link)));
	symbols->full.first_hidden = find_first_hidden(&symbols->full, section->sh_info);
	if (symbols->full.count == 0)
		symbols->full_failure = -ENOEXEC;
	return symbols->full.count > 0;
}

int symbols_read_error(const struct module *module)
{
	return module->symbols->full_failure == -ENODATA ? 0 : -module->symbols->full_failure;
}

size_t symbols_exported_count(const struct module *module)
{
	return symbols_of(module)->exported.count;
}

size_t symbols_count(const struct module *module)
{
	return symbols_exported_count(module) + module->symbols->full.count;
}

static bool kind_of(const ElfW(Sym) * entry, enum symbol_kind *kind)
{
	switch (ELF64_ST_TYPE(entry->st_info)) {
	case STT_FUNC:
		*kind = SYMBOL_FUNCTION;
		return true;
	case STT_GNU_IFUNC:
		*kind = SYMBOL_IFUNC;
		return true;
	case STT_NOTYPE:
		*kind = SYMBOL_LABEL;
		return true;
	case STT_OBJECT:
		*kind = SYMBOL_DATA;
		return true;
	default:
		return false;
	}
}

bool symbols_get(const struct module *module, size_t number, struct symbol *symbol)
{
	const struct symbols *symbols = symbols_of(module);
	const bool is_exported = number < symbols->exported.count;
	const struct symbol_table *table = is_exported ? &symbols->exported : &symbols->full;
	const size_t index = is_exported ? number : number - symbols->exported.count;

	if (index >= table->count)
		return false;
	const ElfW(Sym) *entry = &table->entries[index];

	if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS || entry->st_name == 0 ||
	    entry->st_name >= table->names_size || !kind_of(entry, &symbol->kind))
		return false;
	symbol->name = table->names + entry->st_name;
	symbol->address = module->bias + entry->st_value;
	symbol->size = entry->st_size;
	symbol->is_local = ELF64_ST_BIND(entry->st_info) == STB_LOCAL;
	symbol->is_static = symbol->is_local && index < table->first_hidden &&
			    ELF64_ST_VISIBILITY(entry->st_other) == STV_DEFAULT;
	symbol->is_exported = is_exported;
	symbol->is_old_version = is_exported && symbols->versions != NULL &&
				 (symbols->versions[index] & VERSION_HIDDEN);
	return true;
}

static void visit_if_named(const struct module *module, size_t number, const char *name,
			   symbol_visitor *visit, void *context)
{
	struct symbol symbol;

	if (number < module->symbols->exported.count && symbols_get(module, number, &symbol) &&
	    strcmp(symbol.name, name) == 0)
		visit(&symbol, context);
}

static void visit_by_gnu_hash(const struct module *module, const char *name, symbol_visitor *visit,
			      void *context)
{
	const struct gnu_hash table = read_gnu_hash(module->symbols->gnu_hash);
	uint32_t hash = 5381;

	if (table.bucket_count == 0)
		return;
	for (const char *at = name; *at != '\0'; at++)
		hash = hash * 33 + (uint8_t)*at;
	uint32_t number = word_at(table.buckets, hash % table.bucket_count);
	struct cursor chain = gnu_chain(&table, number);

	/* A link is the symbol's hash, with the lowest bit set at the chain's end. */
	for (uint32_t link = 0; !(link & 1) && !chain.failed; number++) {
		link = cursor_u32(&chain);
		if ((link | 1) == (hash | 1))
			visit_if_named(module, number, name, visit, context);
	}
}

static void visit_by_sysv_hash(const struct module *module, const char *name, symbol_visitor *visit,
			       void *context)
{
	const struct cursor words = module->symbols->sysv_hash;
	const uint64_t bucket_count = word_at(words, 0);
	uint32_t hash = 0;

	if (bucket_count == 0)
		return;
	for (const char *at = name; *at != '\0'; at++) {
		hash = (hash << 4) + (uint8_t)*at;
		hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
	}
	uint32_t number = word_at(words, 2 + hash % bucket_count);

	for (size_t steps = symbols_exported_count(module); steps > 0 && number != 0; steps--) {
		visit_if_named(module, number, name, visit, context);
		number = word_at(words, 2 + bucket_count + number);
	}
}

void symbols_visit_exported(const struct module *module, const char *name, symbol_visitor *visit,
			    void *context)
{
	if (symbols_of(module)->gnu_hash.failed)
		visit_by_sysv_hash(module, name, visit, context);
	else
		visit_by_gnu_hash(module, name, visit, context);
}

static void keep_default_version(const struct symbol *symbol, void *address)
{
	if (!symbol->is_old_version && symbol->kind != SYMBOL_IFUNC)
		*(uintptr_t *)address = symbol->address;
}

uintptr_t symbols_exported_address(const struct module *module, const char *name)
{
	uintptr_t address = 0;

	symbols_visit_exported(module, name, keep_default_version, &address);
	return address;
}

uintptr_t symbols_address(const struct module *module, const char *name)
{
	const uintptr_t exported = symbols_exported_address(module, name);
	struct symbol symbol;

	if (exported != 0 || !(module->is_static || module->is_go) || !symbols_read_full(module))
		return exported;
	const struct symbol_table *table = &module->symbols->full;

	for (size_t i = 0; i < table->count; i++)
		if (table->entries[i].st_name < table->names_size &&
		    strcmp(table->names + table->entries[i].st_name, name) == 0 &&
		    symbols_get(module, symbols_exported_count(module) + i, &symbol) &&
		    (!symbol.is_static || module->is_go) && symbol.kind != SYMBOL_IFUNC)
			return symbol.address;
	return 0;
}

void symbols_release(const struct module *module)
{
	struct symbols *symbols = module->symbols;

	if (symbols->sorting_memory != NULL)
		vm_unmap(symbols->sorting_memory, symbols->sorting_bytes);
	if (symbols->made_bytes != 0)
		vm_unmap((void *)symbols->full.entries, symbols->made_bytes);
	elf_file_deinit(&symbols->file);
	*symbols = (struct symbols){0};
}
