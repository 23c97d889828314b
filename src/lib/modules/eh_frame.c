#include "modules/eh_frame.h"

#include "base/hit_path.h"

/* DW_EH_PE_*: the low four bits give the format, and the next three what it is relative to. */
enum {
	FORMAT_WORD = 0x00,
	FORMAT_ULEB = 0x01,
	FORMAT_U16 = 0x02,
	FORMAT_U32 = 0x03,
	FORMAT_U64 = 0x04,
	FORMAT_SLEB = 0x09,
	FORMAT_I16 = 0x0a,
	FORMAT_I32 = 0x0b,
	FORMAT_I64 = 0x0c,
	FORMAT_MASK = 0x0f,
	RELATIVE_TO_PLACE = 0x10,
	RELATIVE_TO_HEADER = 0x30,
	RELATIVE_MASK = 0x70,
};

/* A row of .eh_frame_hdr. The struct keyed of `fde_index` has the same layout. */
struct index_entry {
	int32_t start;
	int32_t description;
};

struct fde_index {
	const struct index_entry *entries;
	size_t count;
};

static uintptr_t read_format(struct cursor *cursor, uint8_t format)
{
	switch (format) {
	case FORMAT_WORD:
		return cursor_word(cursor);
	case FORMAT_ULEB:
		return (uintptr_t)cursor_uleb(cursor);
	case FORMAT_SLEB:
		return (uintptr_t)cursor_sleb(cursor);
	case FORMAT_U16:
		return cursor_u16(cursor);
	case FORMAT_I16:
		return (uintptr_t)(int16_t)cursor_u16(cursor);
	case FORMAT_U32:
		return cursor_u32(cursor);
	case FORMAT_I32:
		return (uintptr_t)(int32_t)cursor_u32(cursor);
	case FORMAT_U64:
	case FORMAT_I64:
		return (uintptr_t)cursor_u64(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

uintptr_t eh_frame_pointer(struct cursor *cursor, uint8_t encoding)
{
	if (encoding == EH_ENCODING_OMITTED)
		return 0;
	const uintptr_t place = (uintptr_t)cursor->at;
	const uintptr_t value = read_format(cursor, encoding & FORMAT_MASK);

	if (value == 0 || (encoding & RELATIVE_MASK) == 0)
		return value;
	if ((encoding & RELATIVE_MASK) == RELATIVE_TO_PLACE)
		return place + value;
	cursor_fail(cursor);
	return 0;
}

static struct cursor tables_from(const struct module *module, uintptr_t address)
{
	if (address < (uintptr_t)module->tables_start || address >= (uintptr_t)module->tables_end)
		return (struct cursor){.failed = true};
	return cursor_over((const void *)address, (uintptr_t)module->tables_end - address);
}

static struct fde_index read_index(const struct module *module)
{
	if (module->eh_frame_hdr == NULL)
		return (struct fde_index){(const void *)module->fde_index, module->fde_count};
	struct cursor header = tables_from(module, (uintptr_t)module->eh_frame_hdr);
	const uint8_t version = cursor_u8(&header);
	const uint8_t section_encoding = cursor_u8(&header);
	const uint8_t count_encoding = cursor_u8(&header);
	const uint8_t entry_encoding = cursor_u8(&header);

	(void)eh_frame_pointer(&header, section_encoding);
	const size_t count = eh_frame_pointer(&header, count_encoding);

	if (header.failed || version != 1 || entry_encoding != (RELATIVE_TO_HEADER | FORMAT_I32) ||
	    count > cursor_left(&header) / sizeof(struct index_entry))
		return (struct fde_index){NULL, 0};
	return (struct fde_index){(const void *)header.at, count};
}

static uintptr_t from_header(const struct module *module, int32_t offset)
{
	return (module->eh_frame_hdr != NULL ? (uintptr_t)module->eh_frame_hdr : module->start) +
	       (uintptr_t)offset;
}

/* The body of the CIE or FDE at `address`. */
static struct cursor read_entry(const struct module *module, uintptr_t address)
{
	struct cursor rest = tables_from(module, address);
	const uint32_t length = cursor_u32(&rest);

	return cursor_split(&rest, length);
}

struct augmentation {
	bool has_data;
	uint8_t lsda_encoding;
};

/* A CIE starts with `mark`, which is 0 in .eh_frame. */
static bool read_cie(struct cursor cie, uint32_t mark, struct fde *fde,
		     struct augmentation *augmentation)
{
	const uint32_t id = cursor_u32(&cie);
	const uint8_t version = cursor_u8(&cie);
	const char *letters = cursor_text(&cie);

	cursor_take(&cie, version == 4 ? 2 : 0); /* the sizes of an address and a segment */
	fde->code_alignment = (uintptr_t)cursor_uleb(&cie);
	fde->data_alignment = (intptr_t)cursor_sleb(&cie);
	fde->return_column = version == 1 ? cursor_u8(&cie) : (uintptr_t)cursor_uleb(&cie);
	fde->pointer_encoding = FORMAT_WORD;
	fde->is_signal_frame = false;
	*augmentation = (struct augmentation){letters[0] == 'z', EH_ENCODING_OMITTED};
	if (id != mark || (version != 1 && version != 3 && version != 4) ||
	    (letters[0] && !augmentation->has_data))
		return false;

	struct cursor data = cursor_split(&cie, augmentation->has_data ? cursor_uleb(&cie) : 0);

	for (; *letters != '\0'; letters++) {
		if (*letters == 'R')
			fde->pointer_encoding = cursor_u8(&data);
		else if (*letters == 'L')
			augmentation->lsda_encoding = cursor_u8(&data);
		else if (*letters == 'P')
			(void)read_format(&data, cursor_u8(&data) & FORMAT_MASK);
		else if (*letters == 'S')
			fde->is_signal_frame = true;
	}
	fde->initial_instructions = cie;
	return !cie.failed && !data.failed;
}

size_t eh_frame_count(const struct module *module)
{
	return read_index(module).count;
}

bool eh_frame_read(const struct module *module, uintptr_t address, struct fde *fde)
{
	struct augmentation augmentation;
	struct cursor body = read_entry(module, address);
	const uintptr_t place = (uintptr_t)body.at;

	if (!read_cie(read_entry(module, place - cursor_u32(&body)), 0, fde, &augmentation))
		return false;
	fde->start = eh_frame_pointer(&body, fde->pointer_encoding);
	fde->end = fde->start + read_format(&body, fde->pointer_encoding & FORMAT_MASK);

	struct cursor data = cursor_split(&body, augmentation.has_data ? cursor_uleb(&body) : 0);

	fde->lsda = eh_frame_pointer(&data, augmentation.lsda_encoding);
	fde->instructions = body;
	return !body.failed;
}

bool eh_frame_get(const struct module *module, size_t index, struct fde *fde)
{
	const struct fde_index all = read_index(module);

	return index < all.count &&
	       eh_frame_read(module, from_header(module, all.entries[index].description), fde);
}

uintptr_t eh_frame_start(const struct module *module, size_t index)
{
	const struct fde_index all = read_index(module);

	return index < all.count ? from_header(module, all.entries[index].start) : UINTPTR_MAX;
}

size_t eh_frame_rank(const struct module *module, uintptr_t address)
{
	const struct fde_index all = read_index(module);
	static size_t hint; /* where the latest search ended, in any module */
	size_t last = LOAD_ACQUIRE(hint);

	if (all.count == 0)
		return 0;
	/* Planning asks about one function after another. */
	for (size_t tries = 0; tries < 3 && last + 1 < all.count &&
			       from_header(module, all.entries[last].start) <= address;
	     tries++, last++) {
		if (from_header(module, all.entries[last + 1].start) > address) {
			STORE_RELEASE(hint, last);
			return last + 1;
		}
	}
	last = 0;
	for (size_t count = all.count; count > 1; count -= count / 2) {
		const size_t middle = last + count / 2;

		last = from_header(module, all.entries[middle].start) <= address ? middle : last;
	}
	STORE_RELEASE(hint, last);
	return last + (from_header(module, all.entries[last].start) <= address);
}

static struct cursor debug_frame_entry(const struct debug_frame *table, uint32_t offset)
{
	struct cursor rest = table->bytes;

	cursor_take(&rest, offset);
	const uint32_t length = cursor_u32(&rest);

	return cursor_split(&rest, length);
}

bool debug_frame_read(const struct module *module, const struct debug_frame *table, uint32_t offset,
		      struct fde *fde)
{
	struct augmentation augmentation;
	struct cursor body = debug_frame_entry(table, offset);

	if (!read_cie(debug_frame_entry(table, cursor_u32(&body)), UINT32_MAX, fde, &augmentation))
		return false;
	fde->start = module->bias + cursor_word(&body);
	fde->end = fde->start + cursor_word(&body);
	cursor_take(&body, augmentation.has_data ? cursor_uleb(&body) : 0);
	fde->lsda = 0;
	/* No known format, so that DW_CFA_set_loc fails: its address would lack the bias. */
	fde->pointer_encoding = FORMAT_MASK;
	fde->instructions = body;
	return !body.failed;
}

static bool debug_frame_find(const struct module *module, uintptr_t address, struct fde *fde)
{
	const struct debug_frame *table = LOAD_ACQUIRE(module->debug_frame);
	size_t last = 0;

	if (table == NULL)
		return false;
	for (size_t count = table->count; count > 1; count -= count / 2)
		if (table->index[last + count / 2].key <= address - module->start)
			last += count / 2;
	return debug_frame_read(module, table, table->index[last].value, fde) &&
	       address >= fde->start && address < fde->end;
}

bool eh_frame_find(const struct module *module, uintptr_t address, struct fde *fde)
{
	const size_t rank = eh_frame_rank(module, address);

	return (rank > 0 && eh_frame_get(module, rank - 1, fde) && address >= fde->start &&
		address < fde->end) ||
	       debug_frame_find(module, address, fde);
}
