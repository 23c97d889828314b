/* Recognises Go code that was linked without its build-id note. Not for the hit path. */
#pragma once

#include "modules/module.h"

/* The module's segments must have been described. */
bool go_marks_found(const struct module *module);
