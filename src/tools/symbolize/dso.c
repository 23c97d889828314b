#include "symbolize/dso.h"

#include <stdlib.h>
#include <string.h>

void dso_free(struct dso *dso)
{
	debug_info_free(dso->debug_info);
	symbol_table_deinit(&dso->symbols);
	image_deinit(&dso->main);
	image_deinit(&dso->debug);
	map_deinit(&dso->lookups_by_address);
	free(dso->lookups);
	free(dso->stored_symbols);
	free(dso);
}

bool dso_is_system(const struct dso *dso)
{
	static const char *const prefixes[] = {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib"};

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (strncmp(dso->module.path, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return dso->module.path[0] != '/';
}

bool dso_open(struct dso *dso, const char *sysroot)
{
	if (!dso->opened) {
		dso->opened = true;
		dso->outcome = image_open_module(&dso->main, &dso->module, sysroot);
		if (image_debug_sections(&dso->main) == DEBUG_NONE)
			image_open_debug(&dso->debug, &dso->module, &dso->main, sysroot);
		if (!symbol_table_add(&dso->symbols, &dso->debug))
			symbol_table_add(&dso->symbols, &dso->main);
		dso->is_system_debug = dso_is_system(dso) && !dso->module.record.is_executable &&
				       image_debug_sections(&dso->debug) == DEBUG_COMPRESSED;
	}
	return dso->main.elf != NULL || dso->debug.elf != NULL;
}

struct debug_info *dso_debug_info(struct dso *dso)
{
	const struct elf_image *image = dso->debug.elf != NULL ? &dso->debug : &dso->main;

	if (!dso->debug_info_tried && image_debug_sections(image) != DEBUG_NONE)
		dso->debug_info = debug_info_new(image);
	dso->debug_info_tried = true;
	return dso->debug_info;
}
