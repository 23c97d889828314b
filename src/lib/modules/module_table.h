/* The table behind module_at. Writers take turns; readers need not. */
#pragma once

#include "modules/module.h"

#define MODULE_TABLE_SLOTS 16384

/* The table must have room. */
void module_table_add(const struct module *module);
void module_table_remove(const struct module *module);
