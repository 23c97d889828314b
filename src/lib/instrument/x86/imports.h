/* Follows a call through the PLT or the GOT to the symbol that it asks the loader for. */
#pragma once

#include "modules/module.h"
#include "patch/x86/decode.h"

/* NULL unless `insn` is such a call or jump. It reads relocations, so they need not be applied. */
const char *import_called_by(const struct module *module, const struct insn *insn);
