#include "report/export/page_output.h"

#include "util/terminal.h"
#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define LONGEST_TEXT_COLUMNS 4000
#define ZLIB_LEVEL 4 /* higher ones take twice the time for a few percent */

enum page_frame_flag {
	PAGE_FRAME_WRAPPER = 1 << 0,
	PAGE_FRAME_MARK = 1 << 1,
};

struct page_frame {
	uint32_t name, file, module; /* in `texts` */
	uint32_t line;
	uint32_t flags;
};

const char *page_text(struct page *page, const char *text)
{
	if (strlen(text) <= LONGEST_TEXT_COLUMNS)
		return string_intern(&page->strings, text);
	AUTO(memory_release) char *shortened = terminal_shorten(text, LONGEST_TEXT_COLUMNS);

	return string_intern(&page->strings, shortened);
}

uint32_t page_text_number(struct page *page, const char *text)
{
	const uint32_t fresh = (uint32_t)page->text_count;
	const uint32_t index =
		map_intern(&page->known_texts, *text != '\0' ? (uintptr_t)text : 0, 0, fresh);

	if (index == fresh)
		APPEND(page->texts, page->text_count) = page_text(page, text);
	return index;
}

size_t page_name_size(const struct page *page, const char *name)
{
	if (map_get(&page->known_texts, (uintptr_t)name, 0) != MAP_ABSENT)
		return 0;
	return strnlen(name, LONGEST_TEXT_COLUMNS);
}

static uint32_t frame_number(struct page *page, struct page_frame frame)
{
	const uint32_t fresh = (uint32_t)page->frame_count;
	const uint64_t origin = (uint64_t)frame.file << 33 | (uint64_t)frame.module << 2;
	const uint32_t index =
		map_intern(&page->known_frames, (uint64_t)frame.name << 32 | frame.line,
			   origin | frame.flags, fresh);

	if (index == fresh)
		APPEND(page->frames, page->frame_count) = frame;
	return index;
}

uint32_t page_frame(struct page *page, const struct selection *selection, uint32_t frame)
{
	const struct frame *given = &selection->frames[frame];
	const struct function *function = &selection->functions[given->function];
	struct page_frame added = {.line = given->line};

	added.name = page_text_number(page, function->name);
	added.file = page_text_number(page, given->file);
	added.module =
		page_text_number(page, string_intern(&page->strings, basename(given->module)));
	added.flags = (function->is_wrapper ? PAGE_FRAME_WRAPPER : 0U) |
		      (function->is_mark ? PAGE_FRAME_MARK : 0U);
	return frame_number(page, added);
}

void page_init(struct page *page, FILE *out)
{
	static const char *const first_frames[] = {
		[PAGE_ROOT_FRAME] = "all", [PAGE_FOLDED_FRAME] = "[folded]"};

	*page = (struct page){.json = {.out = out}};
	page_text_number(page, ""); /* number 0 */
	for (size_t i = 0; i < COUNT_OF(first_frames); i++)
		frame_number(page,
			     (struct page_frame){.name = page_text_number(page, first_frames[i]),
						 .flags = PAGE_FRAME_MARK});
}

void page_deinit(struct page *page)
{
	string_table_deinit(&page->strings);
	free((void *)page->texts);
	free(page->frames);
	free(page->wanted_lines);
	map_deinit(&page->known_texts);
	map_deinit(&page->known_frames);
	map_deinit(&page->known_lines);
	free(page->packed);
}

void page_spend(struct page *page, size_t bytes)
{
	page->room -= MIN_OF(page->room, bytes);
}

void page_start_numbers(struct page *page)
{
	json_integer(&page->json, "at", (int64_t)page->packed_size);
}

void page_pack(struct page *page, int64_t number)
{
	for (; number < -64 || number >= 64; number >>= 7)
		APPEND(page->packed, page->packed_size) = (uint8_t)(number | 128);
	APPEND(page->packed, page->packed_size) = (uint8_t)(number & 127);
}

static char *base64_of(const uint8_t *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	char *text = NEW_ARRAY(char, size / 3 * 4 + 5);
	size_t length = 0;

	for (size_t bit = 0; bit < 8 * size; bit += 6) {
		const size_t at = bit / 8;
		const unsigned pair =
			(unsigned)bytes[at] << 8 | (at + 1 < size ? bytes[at + 1] : 0U);

		text[length++] = digits[pair >> (10 - bit % 8) & 63];
	}
	while (length % 4 != 0)
		text[length++] = '=';
	return text;
}

static void write_packed(struct page *page)
{
	uLongf size = compressBound(page->packed_size);
	AUTO(memory_release) uint8_t *compressed = NEW_ARRAY(uint8_t, size);

	/* With that much room, it can only run out of memory. */
	if (compress2(compressed, &size, page->packed, page->packed_size, ZLIB_LEVEL) != Z_OK)
		memory_checked(NULL);
	AUTO(memory_release) char *text = base64_of(compressed, size);

	json_text(&page->json, "packed", text);
}

void page_write_shared(struct page *page)
{
	struct json *json = &page->json;

	json_open_object(json, "frames");
	json_integer(json, "count", (int64_t)page->frame_count);
	page_start_numbers(page);
	for (const struct page_frame *frame = page->frames;
	     frame != NULL && frame < page->frames + page->frame_count; frame++) {
		const uint32_t numbers[] = {frame->name, frame->file, frame->line, frame->module,
					    frame->flags};

		for (size_t i = 0; i < COUNT_OF(numbers); i++)
			page_pack(page, numbers[i]);
	}
	json_close_object(json);
	json_open_array(json, "texts");
	for (size_t i = 0; i < page->text_count; i++)
		json_text(json, NULL, page->texts[i]);
	json_close_array(json);
	write_packed(page);
}
