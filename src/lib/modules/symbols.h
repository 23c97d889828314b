/*
 * A module's symbols. The exported ones are read from memory. The full table is read only on
 * request, from the module's file or its separate debug file; no descriptor stays open. Addresses
 * are run-time ones. Not thread-safe: hold the instrument lock. Not for the hit path.
 */
#pragma once

#include "modules/module.h"

enum symbol_kind {
	SYMBOL_FUNCTION,
	SYMBOL_IFUNC, /* `address` is that of the resolver */
	SYMBOL_LABEL, /* untyped, as hand-written assembly leaves them */
	SYMBOL_DATA,
};

struct symbol {
	const char *name; /* valid until symbols_release */
	uintptr_t address;
	size_t size;
	enum symbol_kind kind;
	bool is_local;  /* static, or hidden by the linker */
	bool is_static; /* declared static, so its calling convention is up to the compiler */
	bool is_exported;
	bool is_old_version; /* not the default version of its name */
};

typedef void symbol_visitor(const struct symbol *symbol, void *context);

/* Visits each exported symbol of that name, by the module's hash table. */
void symbols_visit_exported(const struct module *module, const char *name, symbol_visitor *visit,
			    void *context);

/* The address of an exported function or variable in its default version; 0 for an IFUNC. */
uintptr_t symbols_exported_address(const struct module *module, const char *name);

/* The same, but in a static executable or Go, which export nothing, it searches the full table. */
uintptr_t symbols_address(const struct module *module, const char *name);

/* Reads the full table, if there is one anywhere, and says whether there was. */
bool symbols_read_full(const struct module *module);

/* The errno that kept symbols_read_full from the module's file, or 0 if it is merely stripped. */
int symbols_read_error(const struct module *module);

/* Symbols are numbered: the exported ones, then those of the full table once it is read. */
size_t symbols_exported_count(const struct module *module);
size_t symbols_count(const struct module *module);

/* False for an entry that defines nothing in this module. */
bool symbols_get(const struct module *module, size_t number, struct symbol *symbol);

/* Frees the tables and unmaps the file. The next use reads them again. */
void symbols_release(const struct module *module);
