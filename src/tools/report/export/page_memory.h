/* What the --html page shows of --leaks, --rss, --lifetimes and --growth, beyond their metrics. */
#pragma once

#include "report/export/page_output.h"

/* Writes those of `leaks`, `resident` and `lifetimes` that a heap's selection has. */
void page_write_memory(struct page *page, const struct selection *selection);

/*
 * Writes `history`, if there is one: the times of its `moments`, and `count` packed rows. A row is
 * one of the page's stacks, or -1 for those that were kept only as a sum, and then its live bytes
 * at each moment. `stacks` is the result of page_write_stacks.
 */
void page_write_history(struct page *page, const struct selection *selection,
			const uint32_t *stacks);
