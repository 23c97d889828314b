/*
 * Applies the options' rules to the loaded modules: finds the functions, installs their probes,
 * adds the actions, and writes the module and probe records. It follows later dlopen and dlclose
 * calls by itself. Any thread may call, also before libc is initialised. Not for the hit path.
 *
 * A session starts with instrument_init, record_begin, hit_start, any instrument_hook, and then
 * instrument_start.
 */
#pragma once

#include "base/error.h"
#include "config/options.h"
#include "hit/probe_state.h"
#include "modules/module.h"

/* Lists the loaded modules, so that module_at works. Patches nothing; harmless to repeat. */
bool instrument_init(struct error *err);

/*
 * Instruments all loaded modules, for the session that hit_start has begun. `options` must never be
 * freed. Probes of earlier sessions are reused. With `options->list`, it plans and records the
 * probes but changes no code. A refused probe is recorded, and is not a failure. Returns 0,
 * -ENOMEM, or -EBUSY if new patches are needed while other threads run.
 */
int instrument_start(const struct options *options, struct error *err);

/* Call it before hit_stop. Libraries that are loaded from now on wait for the next session. */
void instrument_stop(void);

/* Under the lock, `watcher` gets each library that is loaded later, in time to want hooks in it. */
void instrument_watch_loads(void (*watcher)(const struct module *module));

/*
 * Makes the exported function `name` of `module` (NULL for the program's libc) call `hook`, for
 * good. A new patch for this is always a jump; if a rule has patched the function already, its
 * probe is shared. A repeated request changes nothing. Returns 0, -ENOENT, -EBUSY as above,
 * -ENOMEM, or -ENOTSUP if no jump can be made there. `name` must stay valid.
 * With a `hook` of NULL it only installs a probe.
 *
 * Before instrument_start, the hook is set together with the module's other probes,
 * which is much quicker. If that fails, the profile gets a warning.
 */
int instrument_hook(const struct module *module, const char *name, hit_hook *hook);
