/* What all parts of the --html page's data share: its texts, its frames and its packed numbers. */
#pragma once

#include "query/selection.h"
#include "report/export/json.h"

/* The first two frames. The second ends a stack whose inner frames were left out. */
#define PAGE_ROOT_FRAME 0U
#define PAGE_FOLDED_FRAME 1U

/* A line whose source the page should have. */
struct wanted_line {
	const char *file;
	uint32_t line;
	uint32_t rank; /* its function's best place in a table */
};

struct page {
	struct json json;
	size_t room; /* about how many more bytes of stacks and names the page may take */

	struct string_table strings;
	const char **texts;
	struct page_frame *frames;
	struct wanted_line *wanted_lines;
	size_t text_count, frame_count, wanted_line_count;
	struct map known_texts, known_frames, known_lines;

	uint8_t *packed;
	size_t packed_size;
};

void page_init(struct page *page, FILE *out);
void page_deinit(struct page *page);

/* A copy that lasts as long as the page, cut to a length that a browser can lay out. */
const char *page_text(struct page *page, const char *text);

/* Its place in `texts`. `text` is interned: two stay apart even if they are cut to the same. */
uint32_t page_text_number(struct page *page, const char *text);

/* The page's number for a frame of a selection. */
uint32_t page_frame(struct page *page, const struct selection *selection, uint32_t frame);

/* How many bytes a function's name would add to the page: none if it is there already. */
size_t page_name_size(const struct page *page, const char *name);

/* Takes that much from the page's room. */
void page_spend(struct page *page, size_t bytes);

/* Writes the field `at`: the offset of the numbers that are packed next. */
void page_start_numbers(struct page *page);
void page_pack(struct page *page, int64_t number);

/*
 * Writes `frames`, `texts` and `packed`, after everything else. A frame is five numbers: name,
 * file, line, module and flags. `packed` is signed LEB128, through zlib, in base64.
 */
void page_write_shared(struct page *page);
