/*
 * Where a function really takes its arguments, by its DWARF. LLVM drops and reorders the arguments
 * of a function whose every call it sees, and unlike GCC keeps the function's name.
 */
#pragma once

#include "base/compiler.h"

#include <elfutils/libdw.h>

enum argument_place_kind {
	ARGUMENT_IN_PLACE, /* where the ABI puts it */
	ARGUMENT_UNVERIFIED,
	ARGUMENT_MOVED,
	ARGUMENT_CONSTANT,
	ARGUMENT_DROPPED,
};

struct argument_place {
	enum argument_place_kind kind;
	const char *register_name; /* if it moved */
	uint64_t constant;
};

/* For argN of a SPEC, which counts integers and pointers from 1. `function` is of x86-64. */
struct argument_place argument_place(Dwarf_Die *function, uint64_t entry, size_t number);
