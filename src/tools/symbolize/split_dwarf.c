#include "symbolize/split_dwarf.h"

#include "util/xalloc.h"

#include <dwarf.h>

/* A package's index: see section 7.3.5.3 of the DWARF 5 standard. GNU's version 2 is much the same.
 */
struct package_index {
	uint16_t version;
	uint32_t column_count, slot_count;
	struct cursor ids, rows, columns, offsets, sizes;
};

void split_dwarf_deinit(struct split_dwarf *split)
{
	image_deinit(&split->package);
}

const char *split_unit_name(Dwarf_Die *skeleton)
{
	const char *name = die_text(skeleton, DW_AT_dwo_name);

	return name != NULL ? name : die_text(skeleton, DW_AT_GNU_dwo_name);
}

void split_unit_deinit(struct split_unit *unit)
{
	dwarf_file_deinit(&unit->file);
	image_deinit(&unit->image);
}

static uint64_t id_of(Dwarf_CU *unit)
{
	uint64_t id = 0;

	dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

static struct cursor from_offset(struct cursor section, uint64_t offset)
{
	cursor_take(&section, offset);
	return section;
}

/* A split unit numbers its addresses from the skeleton's base, so it gets the sections from there.
 */
static bool open_unit(struct split_unit *unit, const struct split_dwarf *split, Dwarf_Die *skeleton,
		      struct dwarf_sections sections)
{
	const struct cursor *own = split->skeleton_sections->of;
	Dwarf_CU *at = NULL;
	uint8_t type = 0;

	sections.of[SECTION_ADDR] =
		from_offset(own[SECTION_ADDR], die_number(skeleton, DW_AT_addr_base) +
						       die_number(skeleton, DW_AT_GNU_addr_base));
	sections.of[SECTION_RANGES] =
		from_offset(own[SECTION_RANGES], die_number(skeleton, DW_AT_GNU_ranges_base));
	if (!dwarf_file_init(&unit->file, &sections, true))
		return false;
	while (dwarf_get_units(unit->file.dwarf, at, &at, NULL, &type, &unit->die, NULL) == 0)
		if (type == DW_UT_split_compile && id_of(at) == id_of(skeleton->cu))
			return true;
	dwarf_file_deinit(&unit->file);
	return false;
}

static struct package_index read_index(struct cursor bytes)
{
	struct package_index index = {.version = (uint16_t)cursor_u32(&bytes)};

	index.column_count = cursor_u32(&bytes);
	const uint64_t cells = (uint64_t)cursor_u32(&bytes) * index.column_count;

	index.slot_count = cursor_u32(&bytes);
	index.ids = cursor_split(&bytes, index.slot_count * sizeof(uint64_t));
	index.rows = cursor_split(&bytes, index.slot_count * sizeof(uint32_t));
	index.columns = cursor_split(&bytes, index.column_count * sizeof(uint32_t));
	index.offsets = cursor_split(&bytes, cells * sizeof(uint32_t));
	index.sizes = cursor_split(&bytes, cells * sizeof(uint32_t));
	return bytes.failed ? (struct package_index){0} : index;
}

static uint32_t cell(struct cursor table, uint64_t number)
{
	cursor_take(&table, number * sizeof(uint32_t));
	return cursor_u32(&table);
}

/* The unit's row, from 1; or 0. */
static uint32_t find_row(struct package_index index, uint64_t id)
{
	for (uint32_t slot = 0; slot < index.slot_count; slot++)
		if (cursor_u64(&index.ids) == id)
			return cell(index.rows, slot);
	return 0;
}

static enum dwarf_section section_of_column(uint32_t column, uint16_t version)
{
	switch (column) {
	case DW_SECT_INFO:
		return SECTION_INFO;
	case DW_SECT_ABBREV:
		return SECTION_ABBREV;
	case DW_SECT_STR_OFFSETS:
		return SECTION_STR_OFFSETS;
	case DW_SECT_RNGLISTS:
		return version >= 5 ? SECTION_RNGLISTS : SECTION_COUNT;
	default:
		return SECTION_COUNT;
	}
}

static void find_package(struct split_dwarf *split)
{
	AUTO(memory_release) char *name = memory_format("%s.dwp", split->module_path);
	/* Debian and Fedora install it under /usr/lib/debug. */
	AUTO(memory_release) char *installed = memory_format("/usr/lib/debug%s", name);
	AUTO(path_list_free) char **paths = file_search_paths(split->search, name, NULL, installed);

	split->sought_package = true;
	for (char **path = paths; *path != NULL && !image_open(&split->package, *path);)
		path++;
	split->package_sections = dwarf_sections_read(&split->package, true);
	split->package_index = image_section(&split->package, ".debug_cu_index");
}

static bool open_packaged(struct split_unit *unit, struct split_dwarf *split, Dwarf_Die *skeleton)
{
	if (!split->sought_package)
		find_package(split);
	const struct package_index index = read_index(split->package_index);
	const uint64_t row = find_row(index, id_of(skeleton->cu));
	struct dwarf_sections sections = split->package_sections;

	for (uint32_t i = 0; row != 0 && i < index.column_count; i++) {
		const enum dwarf_section section =
			section_of_column(cell(index.columns, i), index.version);
		const uint64_t at = (row - 1) * index.column_count + i;

		if (section == SECTION_COUNT)
			continue;
		struct cursor rest = from_offset(sections.of[section], cell(index.offsets, at));

		sections.of[section] = cursor_split(&rest, cell(index.sizes, at));
	}
	return row != 0 && open_unit(unit, split, skeleton, sections);
}

bool split_unit_init(struct split_unit *unit, struct split_dwarf *split, Dwarf_Die *skeleton)
{
	AUTO(path_list_free)
	char **paths = file_search_paths(split->search, split_unit_name(skeleton),
					 die_text(skeleton, DW_AT_comp_dir), split->module_path);

	*unit = (struct split_unit){0};
	if (open_packaged(unit, split, skeleton))
		return true;
	for (char **path = paths; *path != NULL; path++) {
		if (image_open(&unit->image, *path) &&
		    open_unit(unit, split, skeleton, dwarf_sections_read(&unit->image, true)))
			return true;
		image_deinit(&unit->image);
	}
	return false;
}
