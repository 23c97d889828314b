/*
 * The instructions that capstone 4 or 5 gives a wrong size. tests/cli/test_instruction_forms.py
 * finds them, by comparing with objdump. Not for the hit path.
 */
#pragma once

#include "base/compiler.h"

/* The size of an instruction that capstone read as `size` bytes, or 0 if it is in doubt. */
size_t errata_true_size(const uint8_t *bytes, size_t available, size_t size);
