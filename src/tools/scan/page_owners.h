/* Gives each resident page of a process one owner. It knows no allocator's structures. */
#pragma once

#include "scan/process_image.h"
#include "scan/scanned_sums.h"

void page_owners_find(struct process_image *image, struct profile_rss *resident,
		      struct scanned_sums *sums);
