#include "runtime/python/code_objects.h"

#include "runtime/python/code_lines.h"

#include "base/hit_path.h"

#define CODE_UNIT_BYTES 2
/* Covers every field that we read of a code object, and of a string's head. */
#define CODE_HEAD_BYTES 128
#define MAX_TABLE_BYTES ((size_t)64 << 20)
#define MAX_COPIES 65536U

/* The bits of a string's state, from its kind on. */
enum {
	STRING_KIND_MASK = 7, /* bytes in a character */
	STRING_IS_COMPACT = 8,
	STRING_IS_ASCII = 16,
};

typedef void destructor(void *object);

uint16_t code_deaths[CODE_DEATH_COUNTERS];
uint32_t code_death_total, code_generation;
static uintptr_t watched_type;
static destructor *real_destructor;

static void on_death(void *code)
{
	if (FETCH_ADD(*code_deaths_at((uintptr_t)code), 1) == UINT16_MAX)
		FETCH_ADD(code_generation, 1);
	FETCH_ADD(code_death_total, 1);
	real_destructor(code);
}

static destructor **destructor_slot(void)
{
	return (destructor **)(python.code_type + python_field(&python.layout, PYTHON_TP_DEALLOC));
}

void code_watch_deaths(void)
{
	/* If ours is still in place, another tool may have put its own on top. */
	if (watched_type == python.code_type && *destructor_slot() != real_destructor)
		return;
	watched_type = python.code_type;
	real_destructor = *destructor_slot();
	STORE_RELEASE(*destructor_slot(), on_death);
}

void code_unwatch_deaths(void)
{
	if (python.module->is_unloaded)
		watched_type = 0;
	else if (watched_type == python.code_type)
		(void)COMPARE_AND_SWAP(*destructor_slot(), on_death, real_destructor);
}

static size_t size_of(uintptr_t object)
{
	return python_word(object, python_field(&python.layout, PYTHON_OB_SIZE));
}

static bool is_of_type(uintptr_t object, uintptr_t type, size_t head, struct readable_pages *pages)
{
	return object % WORD_BYTES == 0 && pages_hold(pages, object, head) &&
	       python_word(object, python_field(&python.layout, PYTHON_OB_TYPE)) == type;
}

/* Without the GIL, 3.14 runs a copy of the bytecode in each thread: a count, then the copies. */
static uintptr_t copy_that_holds(uintptr_t code, uintptr_t position, struct readable_pages *pages)
{
	const uintptr_t copies = python_word(code, python.layout.code.copies);
	const size_t count = pages_hold(pages, copies, WORD_BYTES) ? python_word(copies, 0) : 0;

	if (count > MAX_COPIES || !pages_hold(pages, copies, (count + 1) * WORD_BYTES))
		return 0;
	for (size_t i = 1; i <= count; i++)
		if (position - python_word(copies, i * WORD_BYTES) <
		    size_of(code) * CODE_UNIT_BYTES)
			return python_word(copies, i * WORD_BYTES);
	return 0;
}

struct code_position {
	uintptr_t code;
	intptr_t offset; /* in bytes; negative before the first instruction */
};

static bool locate(struct script_id id, struct readable_pages *pages, struct code_position *at)
{
	const struct python_layout *layout = &python.layout;
	const uintptr_t code = code_of(id);
	const uintptr_t position = id.second & ~CODE_IN_GENERATOR;

	*at = (struct code_position){code, (intptr_t)position};
	if (!is_of_type(code, python.code_type, MAX_OF(layout->code.bytecode, CODE_HEAD_BYTES),
			pages))
		return false;
	if (layout->code.bytecode == 0)
		return true;
	const uintptr_t size = size_of(code) * CODE_UNIT_BYTES;

	at->offset = (intptr_t)(position - code - layout->code.bytecode);
	if (layout->code.copies != 0 && (uintptr_t)at->offset >= size)
		at->offset = (intptr_t)(position - copy_that_holds(code, position, pages));
	return (uintptr_t)at->offset <= size || at->offset == -CODE_UNIT_BYTES;
}

bool code_is_sound(struct script_id id, struct readable_pages *pages)
{
	struct code_position at;

	return locate(id, pages, &at);
}

/* Returns how many bytes it wrote, at most four. */
static size_t put_utf8(char *out, uint32_t character)
{
	/* Python keeps a file name's undecodable bytes as these surrogates. */
	const bool is_raw_byte = character >= 0xdc80 && character <= 0xdcff;
	const size_t more = character < 0x80 || is_raw_byte ? 0
			    : character < 0x800             ? 1
			    : character < 0x10000           ? 2
							    : 3;
	static const uint8_t marks[] = {0, 0xc0, 0xe0, 0xf0};

	for (size_t i = more; i > 0; i--, character >>= 6)
		out[i] = (char)(0x80 | (character & 0x3f));
	out[0] = (char)(marks[more] | character);
	return more + 1;
}

/* As UTF-8, cut to fit. An instance of a subclass of str, which is laid out otherwise, is "?". */
static void copy_string(uintptr_t string, struct readable_pages *pages, char *text, size_t capacity)
{
	const struct python_layout *layout = &python.layout;

	text[0] = '?';
	text[1] = '\0';
	if (!is_of_type(string, python.string_type, layout->string.ascii_data, pages))
		return;
	const int32_t state = python_int(string, python_field(layout, PYTHON_STRING_STATE)) >>
			      layout->string.kind_shift;
	const size_t width = (size_t)(state & STRING_KIND_MASK);
	const size_t length = MIN_OF(size_of(string), capacity);
	const uintptr_t data = string + (state & STRING_IS_ASCII ? layout->string.ascii_data
								 : layout->string.other_data);
	size_t used = 0;

	if (!(state & STRING_IS_COMPACT) || (width != 1 && width != 2 && width != 4) ||
	    !pages_hold(pages, data, (length + 1) * width))
		return;
	for (size_t i = 0; i < length && used + 4 < capacity; i++)
		used += put_utf8(text + used, width == 1   ? ((const uint8_t *)data)[i]
					      : width == 2 ? ((const uint16_t *)data)[i]
							   : ((const uint32_t *)data)[i]);
	text[used] = '\0';
}

static int line_at(struct code_position at, struct readable_pages *pages)
{
	const struct python_layout *layout = &python.layout;
	const uintptr_t bytes = python_word(at.code, layout->code.line_table);
	const size_t head = python_field(layout, PYTHON_BYTES_DATA);

	if (!is_of_type(bytes, python.bytes_type, head, pages))
		return 0;
	const struct line_table table = {(const uint8_t *)(bytes + head), size_of(bytes),
					 python_int(at.code, layout->code.first_line),
					 layout->minor};

	return table.size <= MAX_TABLE_BYTES && pages_hold(pages, bytes, head + table.size)
		       ? line_table_find(&table, at.offset)
		       : 0;
}

enum script_naming code_name(struct script_id id, struct readable_pages *pages,
			     struct script_name *name, int *line)
{
	const struct python_layout *layout = &python.layout;
	struct code_position at;

	if (!locate(id, pages, &at))
		return SCRIPT_UNREADABLE;
	/* Python's own tracebacks leave out a frame that is still being set up. */
	if (layout->code.first_traceable != 0 && !(id.second & CODE_IN_GENERATOR) &&
	    at.offset <
		    (intptr_t)python_int(at.code, layout->code.first_traceable) * CODE_UNIT_BYTES)
		return SCRIPT_HIDDEN;
	copy_string(python_word(at.code, layout->code.name), pages, name->text, sizeof(name->text));
	copy_string(python_word(at.code, layout->code.file), pages, name->file_copy,
		    sizeof(name->file_copy));
	name->file = name->file_copy;
	name->first_line = (uint32_t)python_int(at.code, layout->code.first_line);
	*line = line_at(at, pages);
	return SCRIPT_NAMED;
}
