/* See sections 6.2.4 and 6.2.5 of the DWARF 5 standard, which also cover versions 2 to 4. */
#include "symbolize/line_table.h"

#include "symbolize/source_path.h"
#include "util/xalloc.h"

#include <dwarf.h>
#include <stdlib.h>

struct line_file {
	const char *name;
	uint64_t directory;
	char *path; /* made on demand */
};

struct line_row {
	uint64_t address;
	uint32_t file, line;
};

struct line_program {
	const struct dwarf_sections *sections;
	bool is_64_bit;
	uint16_t version;
	uint8_t instruction_bytes, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
	struct line_row row;
};

static uint64_t read_offset(const struct line_program *program, struct cursor *bytes)
{
	return program->is_64_bit ? cursor_u64(bytes) : cursor_u32(bytes);
}

static const char *text_at(struct cursor section, uint64_t offset)
{
	cursor_take(&section, offset);
	return cursor_text(&section);
}

/* Stores a text or a number, as the form has it. */
static void read_form(const struct line_program *program, struct cursor *bytes, uint64_t form,
		      struct line_file *value)
{
	const struct cursor *sections = program->sections->of;

	if (form == DW_FORM_string)
		value->name = cursor_text(bytes);
	else if (form == DW_FORM_line_strp)
		value->name = text_at(sections[SECTION_LINE_STR], read_offset(program, bytes));
	else if (form == DW_FORM_strp)
		value->name = text_at(sections[SECTION_STR], read_offset(program, bytes));
	else if (form == DW_FORM_udata)
		value->directory = cursor_uleb(bytes);
	else if (form == DW_FORM_data1)
		value->directory = cursor_u8(bytes);
	else if (form == DW_FORM_data2)
		value->directory = cursor_u16(bytes);
	else if (form == DW_FORM_data4)
		value->directory = cursor_u32(bytes);
	else if (form == DW_FORM_data8)
		value->directory = cursor_u64(bytes);
	else if (form == DW_FORM_data16)
		cursor_take(bytes, 16);
	else if (form == DW_FORM_block)
		cursor_take(bytes, cursor_uleb(bytes));
	else
		cursor_fail(bytes);
}

static struct line_file read_entry(const struct line_program *program, struct cursor *header,
				   struct cursor formats)
{
	struct line_file entry = {.name = ""};

	if (cursor_left(&formats) == 0)
		cursor_fail(header);
	while (cursor_left(&formats) > 0) {
		const uint64_t content = cursor_uleb(&formats);
		struct line_file value = {.name = ""};

		read_form(program, header, cursor_uleb(&formats), &value);
		if (content == DW_LNCT_path)
			entry.name = value.name;
		else if (content == DW_LNCT_directory_index)
			entry.directory = value.directory;
	}
	return entry;
}

/* The list of directories or of files, from version 5 on. */
static void read_entries(struct line_table *table, const struct line_program *program,
			 struct cursor *header, bool are_files)
{
	const unsigned format_count = cursor_u8(header);
	struct cursor formats = *header;

	for (unsigned i = 0; i < 2 * format_count; i++)
		cursor_uleb(header);
	formats.end = header->at;
	for (uint64_t left = cursor_uleb(header); left > 0 && !header->failed; left--) {
		const struct line_file entry = read_entry(program, header, formats);

		if (are_files)
			APPEND(table->files, table->file_count) = entry;
		else
			APPEND(table->directories, table->directory_count) = entry.name;
	}
}

/* Before version 5, both lists are numbered from 1, and directory 0 is the unit's own. */
static void read_old_entries(struct line_table *table, struct cursor *header)
{
	APPEND(table->directories, table->directory_count) = "";
	for (const char *name = NULL; (name = cursor_text(header))[0] != '\0';)
		APPEND(table->directories, table->directory_count) = name;
	APPEND(table->files, table->file_count) = (struct line_file){.name = ""};
	for (const char *name = NULL; (name = cursor_text(header))[0] != '\0';) {
		APPEND(table->files, table->file_count) =
			(struct line_file){.name = name, .directory = cursor_uleb(header)};
		cursor_uleb(header); /* the file's time and size */
		cursor_uleb(header);
	}
}

/* Leaves `bytes` at the instructions. */
static bool read_header(struct line_table *table, struct line_program *program,
			struct cursor *bytes)
{
	uint64_t length = cursor_u32(bytes);

	program->is_64_bit = length == UINT32_MAX;
	if (program->is_64_bit)
		length = cursor_u64(bytes);
	*bytes = cursor_split(bytes, length);
	program->version = cursor_u16(bytes);
	if (program->version < 2 || program->version > 5)
		return false;
	cursor_take(bytes,
		    program->version >= 5 ? 2 : 0); /* the sizes of an address and a segment */
	struct cursor header = cursor_split(bytes, read_offset(program, bytes));

	program->instruction_bytes = cursor_u8(&header);
	cursor_take(&header, program->version >= 4 ? 2 : 1); /* VLIW's operations, and is_stmt */
	program->line_base = (int8_t)cursor_u8(&header);
	program->line_range = cursor_u8(&header);
	program->opcode_base = cursor_u8(&header);
	program->operand_counts = cursor_take(&header, (uint64_t)program->opcode_base - 1);
	if (program->version >= 5) {
		read_entries(table, program, &header, false);
		read_entries(table, program, &header, true);
	} else {
		read_old_entries(table, &header);
	}
	return !header.failed && program->line_range != 0;
}

static size_t first_row_of(const struct line_table *table, size_t sequence)
{
	return sequence > 0 ? table->sequence_ends[sequence - 1] : 0;
}

/* Of several rows at one address, the last describes the instruction. */
static void add_row(struct line_table *table, struct line_row row)
{
	if (table->row_count > first_row_of(table, table->sequence_count) &&
	    table->rows[table->row_count - 1].address == row.address)
		table->rows[table->row_count - 1] = row;
	else
		APPEND(table->rows, table->row_count) = row;
}

static void end_sequence(struct line_table *table, struct line_program *program)
{
	const size_t first = first_row_of(table, table->sequence_count);

	if (first < table->row_count) {
		address_ranges_add(&table->sequences, table->rows[first].address,
				   program->row.address, table->sequence_count);
		APPEND(table->sequence_ends, table->sequence_count) = table->row_count;
	}
	program->row = (struct line_row){.file = 1, .line = 1};
}

static void run_extended(struct line_table *table, struct line_program *program, struct cursor body)
{
	const uint8_t opcode = cursor_u8(&body);

	if (opcode == DW_LNE_end_sequence)
		end_sequence(table, program);
	else if (opcode == DW_LNE_set_address)
		program->row.address = cursor_left(&body) == sizeof(uint32_t) ? cursor_u32(&body)
									      : cursor_u64(&body);
}

static void advance(struct line_program *program, uint64_t instructions)
{
	program->row.address += instructions * program->instruction_bytes;
}

static void run_standard(struct line_table *table, struct line_program *program, uint8_t opcode,
			 struct cursor *code)
{
	switch (opcode) {
	case 0:
		run_extended(table, program, cursor_split(code, cursor_uleb(code)));
		break;
	case DW_LNS_copy:
		add_row(table, program->row);
		break;
	case DW_LNS_advance_pc:
		advance(program, cursor_uleb(code));
		break;
	case DW_LNS_advance_line:
		program->row.line += (uint32_t)cursor_sleb(code);
		break;
	case DW_LNS_set_file:
		program->row.file = (uint32_t)cursor_uleb(code);
		break;
	case DW_LNS_const_add_pc:
		advance(program, (255U - program->opcode_base) / program->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		program->row.address += cursor_u16(code);
		break;
	default:
		for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
			cursor_uleb(code);
	}
}

bool line_table_init(struct line_table *table, const struct dwarf_sections *sections,
		     uint64_t offset, const char *unit_directory)
{
	struct line_program program = {.sections = sections, .row = {.file = 1, .line = 1}};
	struct cursor code = sections->of[SECTION_LINE];

	*table = (struct line_table){.unit_directory = unit_directory};
	cursor_take(&code, offset);
	if (!read_header(table, &program, &code))
		return false;
	while (cursor_left(&code) > 0) {
		const uint8_t opcode = cursor_u8(&code);
		const int special = opcode - program.opcode_base;

		if (special < 0) {
			run_standard(table, &program, opcode, &code);
			continue;
		}
		advance(&program, (uint64_t)(special / program.line_range));
		program.row.line += (uint32_t)(program.line_base + special % program.line_range);
		add_row(table, program.row);
	}
	return !code.failed;
}

void line_table_deinit(struct line_table *table)
{
	for (size_t i = 0; i < table->file_count; i++)
		free(table->files[i].path);
	free((void *)table->directories);
	free(table->files);
	free(table->rows);
	free(table->sequence_ends);
	address_ranges_deinit(&table->sequences);
	*table = (struct line_table){0};
}

bool line_table_find(struct line_table *table, uint64_t address, uint64_t *file, uint32_t *line)
{
	const uint32_t sequence = address_ranges_find(&table->sequences, address);

	if (sequence == NO_RANGE)
		return false;
	const size_t first = first_row_of(table, sequence);
	const size_t rank = memory_rank(table->rows + first, table->sequence_ends[sequence] - first,
					sizeof(*table->rows), address);
	const struct line_row *row = &table->rows[first + MAX_OF(rank, 1) - 1];

	*file = row->file;
	*line = row->line;
	return true;
}

const char *line_table_path(struct line_table *table, uint64_t number)
{
	if (number >= table->file_count || table->files[number].name[0] == '\0')
		return NULL;
	struct line_file *file = &table->files[number];
	const char *directory =
		file->directory < table->directory_count ? table->directories[file->directory] : "";
	/* Directory 0 is the unit's own, even where that is relative, as in Debian's packages. */
	const bool is_units = file->directory == 0 && directory[0] != '\0';

	if (file->path == NULL)
		file->path = source_path_join(is_units ? NULL : table->unit_directory, directory,
					      file->name);
	return file->path;
}
