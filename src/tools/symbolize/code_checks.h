/*
 * What the recorded files reveal about a profile's figures: arguments that the compiler moved, and
 * functions that share their code. The findings are stored with the names, since the files may go.
 */
#pragma once

#include "format/profile_file.h"
#include "symbolize/symbolizer.h"

/* After names_init. A profile that has stored names has the findings already. */
void code_checks_add_notes(struct symbolizer *symbolizer, struct profile *profile);

/* Appends the findings to the profile's file, if there are any. */
bool code_checks_store(struct symbolizer *symbolizer, const struct profile *profile,
		       const struct profile_file *file, struct error *err);
