/*
 * The records of a script's frames, lines and probes, each written once per process. Shared by all
 * threads without a lock; a race costs a duplicate record. Hit path.
 */
#pragma once

#include "hit/action.h"
#include "hit/script.h"

/* Empties the tables, for a new run. Callers take turns. */
bool script_names_init(void);

/* 0 when there is no room. */
profile_ref script_names_site(const struct script_name *name, int line);

/* The action that counts a method's calls, a type's objects or the frees; or NULL. */
const struct action *script_names_action(const struct script_name *name, enum rule_kind kind);
