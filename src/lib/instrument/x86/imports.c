#include "instrument/x86/imports.h"

#include "modules/loaded_elf.h"
#include "modules/symbols.h"

/* A PLT entry may begin with endbr, and mold's also loads an index. */
#define MAX_PLT_INSNS 3

enum {
	MODRM_ADDRESSING = 0xc7,
	MODRM_NO_BASE = 0x05,
	MODRM_MODE = 0xc0,
	MODRM_BASE_OFFSET32 = 0x80,
};

/* The word that an indirect call or jump reads, if that can be in the GOT; else 0. */
static uintptr_t got_slot_of(const struct module *module, const struct insn *insn)
{
	const uint8_t *modrm = (const uint8_t *)insn->address + insn->opcode_at + 1;

	if (insn->size != insn->opcode_at + 2 + sizeof(uint32_t))
		return 0;
	if ((*modrm & MODRM_ADDRESSING) == MODRM_NO_BASE)
		return (IS_64_BIT ? insn_end(insn) : 0) + distance32_at(modrm + 1);
	/* Position-independent i386 code keeps the GOT's address in a register. */
	if (!IS_64_BIT && (*modrm & MODRM_MODE) == MODRM_BASE_OFFSET32)
		return loaded_elf_dynamic_address(module, DT_PLTGOT) + distance32_at(modrm + 1);
	return 0;
}

static uintptr_t got_slot_of_plt_entry(const struct module *module, uintptr_t address)
{
	const struct extent *code = module_code_at(module, address);
	struct insn insn;

	for (int i = 0; code != NULL && i < MAX_PLT_INSNS; i++, address = insn_end(&insn)) {
		if (!decode((const uint8_t *)address, code->end - address, address, &insn))
			break;
		if (insn.kind == INSN_INDIRECT_JUMP)
			return got_slot_of(module, &insn);
		if (insn.kind != INSN_OTHER && insn.kind != INSN_NOP)
			break;
	}
	return 0;
}

static size_t dynamic_number(const struct module *module, long tag)
{
	const ElfW(Dyn) *entry = loaded_elf_dynamic_entry(module->dynamic, tag);

	return entry != NULL ? entry->d_un.d_val : 0;
}

/* The number of the symbol that a table relocates `slot` with, or 0. */
static size_t symbol_for_slot(const struct module *module, uintptr_t slot, long table_tag,
			      long size_tag, size_t skipped)
{
	const size_t entry_bytes = IS_64_BIT ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
	struct cursor rest =
		loaded_elf_bytes_from(module, loaded_elf_dynamic_address(module, table_tag));
	struct cursor table = cursor_split(&rest, dynamic_number(module, size_tag));

	cursor_take(&table, skipped * entry_bytes);
	while (cursor_left(&table) >= entry_bytes) {
		struct cursor entry = cursor_split(&table, entry_bytes);

		if (module->bias + cursor_word(&entry) == slot)
			return (size_t)((uint64_t)cursor_word(&entry) >> (IS_64_BIT ? 32 : 8));
	}
	return 0;
}

const char *import_called_by(const struct module *module, const struct insn *insn)
{
	uintptr_t slot = 0;
	struct symbol symbol;

	if (insn->kind == INSN_INDIRECT_CALL || insn->kind == INSN_INDIRECT_JUMP)
		slot = got_slot_of(module, insn);
	else if (insn->kind == INSN_CALL || insn->kind == INSN_JUMP)
		slot = got_slot_of_plt_entry(module, insn->target);
	if (slot == 0)
		return NULL;
	size_t number = symbol_for_slot(module, slot, DT_JMPREL, DT_PLTRELSZ, 0);

	/* The relative relocations come first, and are by far the most. */
	if (number == 0)
		number = symbol_for_slot(
			module, slot, IS_64_BIT ? DT_RELA : DT_REL,
			IS_64_BIT ? DT_RELASZ : DT_RELSZ,
			dynamic_number(module, IS_64_BIT ? DT_RELACOUNT : DT_RELCOUNT));
	return number != 0 && number < symbols_exported_count(module) &&
			       symbols_get(module, number, &symbol)
		       ? symbol.name
		       : NULL;
}
