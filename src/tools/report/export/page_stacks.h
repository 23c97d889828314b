/*
 * The stacks of one slice of the --html page: the fields at, nodeCount, endCount, keyed, folded and
 * columns.
 *
 * The nodes after the root are packed in preorder, as three numbers: how many nodes close before
 * it, its frame, and how far above it the charged node is, or -1 if no stack ends there. Each such
 * end is a stack, unless the series has keys: then `keyed` lists the stacks, each as its end and
 * its key's text. A column has a number for each stack.
 *
 * A tree that is too large is folded: its lightest branches become the frame [folded]. Its columns
 * then bring tables that were made from the whole tree: rows of frame, flat and cum, for functions
 * and for lines, and edges of caller, callee and value.
 */
#pragma once

#include "report/export/page_columns.h"
#include "report/export/page_output.h"

/* Returns, by the selection's stack, the page's from 1, or 0 for none. Free the result. */
uint32_t *page_write_stacks(struct page *page, const struct page_columns *columns);
