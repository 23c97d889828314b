/* A loaded executable or shared library. After dlclose the struct stays readable: see recycler.h.
 */
#pragma once

#include <link.h>

#include "base/extent.h"

#define MODULE_MAX_CODE_SEGMENTS 8
#define MODULE_BUILD_ID_BYTES 32

struct module {
	const char *path;        /* absolute, with links resolved */
	const char *loaded_name; /* as the loader opened it; for the executable, as invoked */
	const char *soname;      /* "" if it has none; for the executable, its argv[0] */
	uintptr_t bias;
	uintptr_t start, end;
	const uint8_t *eh_frame_hdr; /* NULL if it has none */
	/* The loaded segment that holds the unwind tables. */
	const uint8_t *tables_start, *tables_end;
	/* Without an eh_frame_hdr: each FDE's code and the FDE itself, as offsets from `start`. */
	const struct keyed *fde_index;
	size_t fde_count;
	const struct debug_frame *debug_frame; /* NULL if it has none: see debug_frame.h */
	/* For code without FDEs: see unwind/inferred_rules.h. */
	const struct inferred_rule *inferred_rules;
	size_t inferred_rule_count;
	struct extent code[MODULE_MAX_CODE_SEGMENTS];
	size_t code_count;
	const ElfW(Phdr) * segments;
	size_t segment_count;
	const ElfW(Dyn) * dynamic; /* NULL if it has none */
	uint8_t build_id[MODULE_BUILD_ID_BYTES];
	size_t build_id_size;
	uint64_t file_size, file_mtime_ns; /* known only if it has no build id */
	struct symbols *symbols;           /* see symbols.h */
	bool is_ours;
	bool is_executable, is_loader, is_libc, is_vdso;
	bool is_static; /* an executable that runs without a dynamic loader */
	bool is_go;     /* built by Go's linker, or holds Go code */
	bool has_text_relocations;
	bool in_main_namespace; /* not loaded by dlmopen, nor for an audit library */
	bool is_unloaded;

	/* `instrument` sets these. */
	bool has_not_run;           /* just loaded: no thread can be executing its code */
	uint32_t record;            /* the profile_ref of its record in the current profile */
	struct module_state *state; /* see instrument/module_state.h */
};

static inline bool module_holds(const struct module *module, uintptr_t address)
{
	return extent_holds((struct extent){module->start, module->end}, address);
}

/* The loaded module that holds `address`, or NULL. Safe on the hit path, in any thread. */
const struct module *module_at(uintptr_t address);

/* The executable segment that holds `address`, or NULL. Safe on the hit path. */
static inline const struct extent *module_code_at(const struct module *module, uintptr_t address)
{
	for (size_t i = 0; i < module->code_count; i++)
		if (extent_holds(module->code[i], address))
			return &module->code[i];
	return NULL;
}
