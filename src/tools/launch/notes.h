/* Notes that the launcher adds to a profile, for the summary and for every report. */
#pragma once

#include "format/profile_file.h"

void notes_append(const struct profile_file *file, enum profile_note_kind kind, const char *format,
		  ...) PRINTF_LIKE(3, 4);
