/* Relocation types, whose numbers differ between processors. */
#pragma once

#include <elf.h>

/* The load bias plus an addend. R_386_RELATIVE has the same number. */
#define RELOCATION_RELATIVE R_X86_64_RELATIVE
