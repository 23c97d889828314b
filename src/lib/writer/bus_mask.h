/* The per-thread state of writer/bus_error.h. */
#pragma once

#include "base/compiler.h"

/* What a thread knows of SIGBUS in its mask. */
enum bus_mask_kind {
	BUS_MASK_INHERITED, /* from a thread in which we may have unblocked it */
	BUS_MASK_CHANGED,   /* as the program set it, perhaps blocked */
	BUS_MASK_HARMLESS,  /* as the program set it, and to be left so */
	BUS_MASK_OPENED,    /* the program blocked it, and we unblocked it */
};

struct bus_mask {
	enum bus_mask_kind kind;
	uint32_t starts; /* of the guard, when `kind` was found: between two, nothing is watched */
};
