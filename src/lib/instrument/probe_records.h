/* The records that `instrument` writes to the profile. */
#pragma once

#include "instrument/module_state.h"

/* Sets the module's `record`. */
void probe_records_add_module(struct module *module);
void probe_records_end_module(const struct module *module);

/* `fields` has its engine and flags; the rest is filled in. `refusal` may be NULL. */
profile_ref probe_records_add(const struct instrument_pass *pass, const struct module *module,
			      const struct applied_rule *applied, struct profile_probe *fields,
			      const char *name, const char *refusal);

void probe_records_mark_became_trap(profile_ref probe);

void probe_records_note_match(size_t rule);

/* Does nothing while there is no profile. */
void records_note(enum profile_note_kind kind, const char *format, ...) PRINTF_LIKE(2, 3);
