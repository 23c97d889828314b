/* Finds the executable and the dynamic loader from the auxiliary vector. Not for the hit path. */
#pragma once

#include "modules/module.h"

/* Describes the file that the kernel has executed, which is the loader under `ld.so PROGRAM`. */
bool first_modules_describe_program(struct module *module);

/* The dynamic loader's list for debuggers, or NULL in a static program. */
const struct r_debug *first_modules_loader_list(void);
