/*
 * The records of a script's frames, lines and probes, each written once per process. Shared by all
 * threads without a lock; a race costs a duplicate record. Hit path.
 */
#pragma once

#include "script/script.h"
#include "session/action.h"

/* Empties the tables, for a new session. Not thread-safe. */
void script_names_forget(void);

/* Both return 0 when there is no room. */
profile_ref script_names_frame(const struct script_name *name);
profile_ref script_names_site(profile_ref frame, int line, enum profile_site_kind kind);

/* The action that counts a method's calls, or a kind of allocations or frees; or NULL. */
const struct action *script_names_action(const struct script_name *name, enum rule_kind kind);
