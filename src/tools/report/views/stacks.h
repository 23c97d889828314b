/* The list of --stacks, which the heap views and a broken budget show too. */
#pragma once

#include "report/view.h"

/* Writes the heaviest stacks in the selection's metric; with `only_growth`, none that shrank. */
void stacks_write(FILE *out, const struct selection *selection, enum stack_end end, size_t most,
		  bool only_growth);
