/*
 * Whether code may be overwritten now. A patch takes several stores, so no other thread may be
 * executing the code meanwhile. Not for the hit path.
 */
#pragma once

#include "modules/module.h"

/* `module` is the one to be patched, or NULL for any. */
bool patch_may_write(const struct module *module);

/* The same, but waits up to 50 ms for other threads to end: /proc still lists one after its join.
 */
bool patch_may_write_soon(const struct module *module);

/*
 * While a tracer keeps the other threads stopped, any module may be patched. Installing then builds
 * the stubs and the sites, and leaves it to the tracer to move pcs and write each site's bytes.
 */
void patch_defer_writes(bool defers);
bool patch_writes_are_deferred(void);
