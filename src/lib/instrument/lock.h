/* How attaching keeps out of the program's way, whichever of its threads does the work. */
#pragma once

#include "base/compiler.h"

/*
 * Runs `work` while no other thread has a turn, with signals held back, its hits ignored and errno
 * kept. It runs on a stack of our own, since demangling takes more than a small thread has.
 * Turns nest.
 */
void with_instrument_lock(void (*work)(void *context), void *context);

/* The same for a caller that is not inside the loader: keeps modules from going meanwhile. */
void with_loader_and_instrument_lock(void (*work)(void *context), void *context);
