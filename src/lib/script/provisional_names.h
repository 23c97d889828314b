/*
 * Frames that are met in a signal handler or a native hit. Asking the interpreter for a name there
 * could take its locks or read a table that is changing, so the frame is recorded under a
 * provisional name, and renamed from a safe place before it can be freed. Hit path.
 */
#pragma once

#include "script/script.h"

/* The frame's record, or 0 when there is no room. `name` is scratch. */
profile_ref script_frame_record(const struct script_language *language, uintptr_t frame,
				bool is_in_hook, struct script_name *name);

void provisional_names_forget(void);
