#include "instrument/return_safety.h"

#include <string.h>

#include "instrument/name_list.h"
#include "modules/x86/function_entry.h"
#include "unwind/thunks.h"

/* These read their return address, or return twice or on another stack. Leading '_' are ignored. */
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

static bool must_all_stay;

void return_safety_keep_all(void)
{
	must_all_stay = true;
}

bool return_must_stay(const struct module *module, const struct probe_point *point)
{
	bool is_found = false;
	struct fde fde;

	if (must_all_stay || (module->is_loader && !module->is_libc) ||
	    (!module->is_executable && name_is_listed(module->soname, unwinders)))
		return true;
	/* What lies on top of the stack here may be no return address at all. */
	if (eh_frame_find(module, point->address, &fde) &&
	    (fde.start != point->address || !function_entry_is_called(&fde)))
		return true;
	function_visit_names(module, point->address, find_return_address_user, &is_found);
	return is_found || strstr(point->name, ".cold") != NULL;
}

void return_restore(const struct registers *at_entry)
{
	uintptr_t *slot = registers_return_slot(at_entry);

	if (thunks_hold(*slot))
		*slot = thunk_return_address(*slot);
}
