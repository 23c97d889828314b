#include "instrument/return_safety.h"

#include <string.h>

#include "instrument/name_list.h"
#include "modules/x86/function_entry.h"
#include "unwind/cfi.h"
#include "unwind/thunks.h"

#define OPCODE_LOAD 0x8b
#define SIB_STACK_ALONE 0x24

/* The ModRM byte of a load, less the bits that name its destination. */
enum {
	MODRM_SOURCE = 0xc7,
	MODRM_SIB = 0x04,
	MODRM_SIB_OFFSET8 = 0x44,
	MODRM_SIB_OFFSET32 = 0x84,
	MODRM_BP_OFFSET8 = 0x45,
};

struct load {
	enum cpu_register base;
	int32_t offset;
};

/* These read their return address, or return twice or on another stack. Less leading '_'. */
static const char *const return_address_users[] = {"dlopen",
						   "dlmopen",
						   "dlsym",
						   "dlvsym",
						   "dl_iterate_phdr",
						   "dl_mcount_*",
						   "libc_dlopen*",
						   "setjmp",
						   "sigsetjmp",
						   "sigjmp_save",
						   "vfork",
						   "libc_vfork",
						   "clone",
						   "clone3",
						   "getcontext",
						   "setcontext",
						   "swapcontext",
						   "mcount",
						   "fentry__",
						   "backtrace",
						   "Unwind_*",
						   "uw_init_*",
						   "unw_*",
						   "U*_getcontext",
						   "x86.get_pc_thunk.*",
						   "morestack*",
						   NULL};

static const char *const unwinders[] = {"libgcc_s.so*", "libunwind*", NULL};

static void find_return_address_user(const struct symbol *symbol, void *is_found)
{
	if (name_is_listed(symbol->name + strspn(symbol->name, "_"), return_address_users))
		*(bool *)is_found = true;
}

bool return_must_stay(const struct module *module, const struct probe_point *point)
{
	bool is_found = false;
	struct fde fde;

	if (module->is_loader ||
	    (!module->is_executable && name_is_listed(module->soname, unwinders)))
		return true;
	/* What lies on top of the stack here may be no return address at all. */
	if (eh_frame_find(module, point->address, &fde) &&
	    (fde.start != point->address || !function_entry_is_called(&fde)))
		return true;
	function_visit_names(module, point->address, find_return_address_user, &is_found);
	return is_found || strstr(point->name, ".cold") != NULL;
}

/* `operands` starts after the opcode. False unless it loads from the stack or the frame. */
static bool read_load(struct cursor operands, struct load *load)
{
	const uint8_t source = cursor_u8(&operands) & MODRM_SOURCE;

	*load = (struct load){.base = source == MODRM_BP_OFFSET8 ? CPU_BP : CPU_SP};
	if (load->base == CPU_SP && cursor_u8(&operands) != SIB_STACK_ALONE)
		return false;
	if (source == MODRM_SIB_OFFSET32)
		load->offset = (int32_t)cursor_u32(&operands);
	else if (source == MODRM_SIB_OFFSET8 || source == MODRM_BP_OFFSET8)
		load->offset = (int8_t)cursor_u8(&operands); /* NOLINT: it is signed */
	else if (source != MODRM_SIB)
		return false;
	return !operands.failed && (load->base == CPU_SP || load->offset == (int32_t)WORD_BYTES);
}

bool return_is_read(const struct module *module, uintptr_t function)
{
	struct cfi_row row = {0};
	struct load load;
	struct fde fde;

	if (!eh_frame_find(module, function, &fde))
		return false;
	const uint8_t *end = (const uint8_t *)fde.end;

	for (const uint8_t *at = (const uint8_t *)function;
	     (at = memchr(at, OPCODE_LOAD, (size_t)(end - at))) != NULL; at++) {
		if (!read_load((struct cursor){.at = at + 1, .end = end}, &load))
			continue;
		/* Rows are slow to find, and most loads lie within the frame last seen. */
		if (load.offset + (int64_t)WORD_BYTES < row.cfa_offset && row.cfa.value == CPU_SP)
			continue;
		if (cfi_row_at(&fde, (uintptr_t)at, &row) && row.cfa.kind == CFI_IN_REGISTER &&
		    row.cfa.value == (int32_t)load.base &&
		    load.offset + (int64_t)WORD_BYTES == row.cfa_offset)
			return true;
	}
	return false;
}

void return_restore(const struct registers *at_entry)
{
	uintptr_t *slot = (uintptr_t *)at_entry->value[CPU_SP];

	if (thunks_hold(*slot))
		*slot = thunk_return_address(*slot);
}
