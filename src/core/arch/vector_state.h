/* How the hit path, which leaves vector registers alone, calls code that does not. */
#pragma once

/* Calls `work`, and then restores the x87, SSE, AVX and AVX-512 state. Needs 3 KiB of stack. */
void vector_state_keep(void (*work)(void *context), void *context);
