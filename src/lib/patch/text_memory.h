/* Memory for stubs, and the protection of code. Raw system calls only. Not for the hit path. */
#pragma once

#include "arch/cpu.h"
#include "patch/code.h"

/* Writable pages from which a 32-bit distance reaches all of `module`, or NULL. */
uint8_t *text_map_near(struct extent module, size_t size);

/* Sets the protection of the pages that hold `span`. */
bool text_protect(struct extent span, int protection);

static inline struct extent text_pages_of(struct extent span)
{
	return (struct extent){ROUND_DOWN(span.start, PAGE_BYTES), ROUND_UP(span.end, PAGE_BYTES)};
}

/* Whether the processor checks this thread's returns, which a moved call would fail. */
bool cpu_has_shadow_stack(void);
