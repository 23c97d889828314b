/* This process's resident size, found without a descriptor that a thread could see. Hit path. */
#pragma once

#include "base/compiler.h"

/* In bytes, or 0 if it is not known just now. */
uint64_t resident_size(void);

/* The same, but only if it is higher than ever before. This needs no /proc. */
uint64_t resident_size_if_highest(void);
