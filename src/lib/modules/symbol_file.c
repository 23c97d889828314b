#include "modules/symbol_file.h"

#include <errno.h>
#include <string.h>

#include "modules/host_program.h"
#include "os/path.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define CRC32_POLYNOMIAL 0xedb88320U

static bool has_symbols(const struct elf_file *file)
{
	return elf_file_section_of_type(file, SHT_SYMTAB) != NULL;
}

/* Says whether `is_wanted`, and lets go of the file if not. */
static bool keep_if(struct elf_file *file, bool is_wanted)
{
	if (!is_wanted)
		elf_file_deinit(file);
	return is_wanted;
}

static int map_image(struct elf_file *file, const struct module *module, const char *path)
{
	const int failure = elf_file_init(file, path);

	if (failure != 0)
		return failure;
	if (file->section_count == 0)
		return 0;
	return keep_if(file, elf_file_is_image_of(file, module)) ? 0 : -ESTALE;
}

int symbol_file_map_own(struct elf_file *file, const struct module *module)
{
	if (module->is_executable && host_program.fd >= 0 &&
	    elf_file_init_from(file, host_program.fd) == 0 &&
	    keep_if(file, elf_file_is_image_of(file, module)))
		return 0;
	/* These names also reach a file that has been deleted, or that only ever was in memory. */
	const char *other_name = module->is_executable ? "/proc/self/exe" : module->loaded_name;
	const int failure = map_image(file, module, module->path);

	return failure == 0 || map_image(file, module, other_name) == 0 ? 0 : failure;
}

static bool map_by_build_id(struct elf_file *file, const struct module *module)
{
	static const char digits[] = "0123456789abcdef";
	struct path path;

	if (module->build_id_size == 0)
		return false;
	path_clear(&path);
	path_append_text(&path, DEBUG_ROOT "/.build-id/");
	for (size_t i = 0; i < module->build_id_size; i++) {
		path_append(&path, &digits[module->build_id[i] >> 4], 1);
		path_append(&path, &digits[module->build_id[i] & 0xf], 1);
		if (i == 0)
			path_append_text(&path, "/");
	}
	path_append_text(&path, ".debug");
	return elf_file_init(file, path.text) == 0 &&
	       keep_if(file, has_symbols(file) && elf_file_has_build_id_of(file, module));
}

/* zlib's CRC-32, which the library cannot link; libiberty's has the other bit order. */
static uint32_t checksum_of(const struct elf_file *file)
{
	uint32_t table[256];
	uint32_t sum = UINT32_MAX;

	for (uint32_t i = 0; i < COUNT_OF(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = (table[i] >> 1) ^ (table[i] & 1 ? CRC32_POLYNOMIAL : 0);
	}
	for (size_t i = 0; i < file->size; i++)
		sum = (sum >> 8) ^ table[(sum ^ file->bytes[i]) & 0xff];
	return ~sum;
}

static bool is_debug_file_of(const struct elf_file *file, const struct module *module,
			     uint32_t checksum)
{
	return has_symbols(file) &&
	       (module->build_id_size != 0 ? elf_file_has_build_id_of(file, module)
					   : checksum_of(file) == checksum);
}

static bool map_by_debug_link(struct elf_file *file, const struct module *module,
			      const struct elf_file *own)
{
	static const struct {
		const char *root, *subdirectory;
	} places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};
	struct cursor link = elf_file_contents(own, elf_file_section_named(own, ".gnu_debuglink"));
	const char *name = cursor_text(&link);
	struct path path;

	cursor_take(&link, 3 - strlen(name) % 4);
	const uint32_t checksum = cursor_u32(&link);

	for (size_t i = 0; !link.failed && i < COUNT_OF(places); i++) {
		path_clear(&path);
		path_append_text(&path, places[i].root);
		path_append(&path, module->path,
			    (size_t)(path_base_name(module->path) - module->path));
		path_append_text(&path, places[i].subdirectory);
		path_append_text(&path, name);
		if (elf_file_init(file, path.text) == 0 &&
		    keep_if(file, is_debug_file_of(file, module, checksum)))
			return true;
	}
	return false;
}

int symbol_file_init(struct elf_file *file, const struct module *module)
{
	if (module->is_vdso)
		return -ENODATA;
	const int failure = symbol_file_map_own(file, module);

	if (has_symbols(file))
		return 0;
	AUTO(elf_file_deinit) struct elf_file own = *file;

	*file = (struct elf_file){0};
	if (map_by_build_id(file, module) || map_by_debug_link(file, module, &own))
		return 0;
	return failure != 0 ? failure : -ENODATA;
}
