/* Chooses the part of a tree of stacks that fits into the --html page. */
#pragma once

#include "report/export/page_columns.h"
#include "report/export/page_output.h"

struct fold {
	/* By node: itself if it is kept, or else the nearest of its callers that is. */
	uint32_t *kept_as;
	bool is_whole; /* only nodes with no figure at all were left out */
	size_t size;   /* about how many bytes the kept nodes and their new names take */
};

/* Keeps the nodes that have the largest share of some column, in about `room` bytes. */
void fold_init(struct fold *fold, const struct page *page, const struct page_columns *columns,
	       size_t room);
void fold_deinit(struct fold *fold);
