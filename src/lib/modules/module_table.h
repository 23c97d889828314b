/* The table that module_at searches. Writers hold the instrument lock; readers need none. */
#pragma once

#include "modules/module.h"

#define MODULE_TABLE_SLOTS 16384

/* The table must have room. */
void module_table_add(const struct module *module);
void module_table_remove(const struct module *module);
