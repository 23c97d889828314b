/* How much memory the scanner may take without putting the program at risk. */
#pragma once

#include <stdint.h>

/* Bytes: what the machine has available, or less under the limit of our control group. */
uint64_t spare_memory(void);
