/*
 * Names of Ruby's frames, methods and types. Ruby's own full labels are new objects, which a hook
 * must not make and which would show in GC.stat, so the names are put together here.
 */
#pragma once

#include "script/script.h"

/* Frames that stand for the collector. No object has such an address. */
enum ruby_pseudo_frame {
	RUBY_NO_FRAME,
	RUBY_MARKING,
	RUBY_SWEEPING,
	RUBY_COLLECTING,
};

/* Call it with the interpreter's lock held, before the others. */
void ruby_names_init(void);

void ruby_name_frame(uintptr_t frame, struct script_name *name);

/* Reads the frame alone, so it needs no lock. */
void ruby_name_provisionally(uintptr_t frame, struct script_name *name);

/* `method` is the class that defines it, and its symbol. */
void ruby_name_method(struct script_id method, uintptr_t own_frame, struct script_name *name);

void ruby_name_type(uintptr_t type, struct script_name *name);

/* `class` is an object's, or RUBY_INTERNAL. False if it has no name yet. */
bool ruby_name_class(uintptr_t class, struct script_name *name);
