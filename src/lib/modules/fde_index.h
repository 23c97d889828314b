/* gcc -static and musl-gcc write no .eh_frame_hdr. This builds its table. Not for the hit path. */
#pragma once

#include "modules/module.h"

/* Sets `fde_index` from the .eh_frame section that the module's file names, if there is one. */
void fde_index_build(struct module *module);
