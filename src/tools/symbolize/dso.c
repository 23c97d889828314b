#include "symbolize/dso.h"

#include "format/file_request.h"
#include "symbolize/dwarf_cache.h"

#include <stdlib.h>
#include <string.h>

void dso_free(struct dso *dso)
{
	debug_info_free(dso->debug_info);
	symbol_table_deinit(&dso->symbols);
	image_deinit(&dso->main);
	image_deinit(&dso->debug);
	image_deinit(&dso->mini_debug);
	dwarf_cache_free(dso->cache);
	map_deinit(&dso->lookups_by_address);
	free(dso->lookups);
	free(dso->stored_symbols);
	free(dso);
}

bool dso_is_system(const struct dso *dso)
{
	return path_is_system(dso->module.path);
}

bool dso_open(struct dso *dso)
{
	if (!dso->opened) {
		dso->opened = true;
		dso->outcome = file_search_module(dso->search, &dso->module, &dso->main);
		if (image_debug_sections(&dso->main) == DEBUG_NONE)
			file_search_debug(dso->search, &dso->module, &dso->main, &dso->debug);
		dso->is_compressed = image_debug_sections(&dso->debug) == DEBUG_COMPRESSED;
		dso->has_dwarf = image_debug_sections(&dso->debug) != DEBUG_NONE ||
				 image_debug_sections(&dso->main) != DEBUG_NONE;
		dso->has_full_symbols =
			image_has_full_symbols(&dso->debug) || image_has_full_symbols(&dso->main);
		if (dso->is_compressed && dso->uses_user_cache)
			dso->cache = dwarf_cache_new(&dso->debug);
	}
	return dso->main.elf != NULL || dso->debug.elf != NULL;
}

struct symbol_table *dso_symbols(struct dso *dso)
{
	/* .gnu_debugdata holds only the functions that .dynsym lacks. */
	if (!dso->has_read_symbols && !symbol_table_add(&dso->symbols, &dso->debug) &&
	    !symbol_table_add(&dso->symbols, &dso->main) &&
	    (image_open_mini_debug(&dso->mini_debug, &dso->main) ||
	     image_open_mini_debug(&dso->mini_debug, &dso->debug)))
		symbol_table_add(&dso->symbols, &dso->mini_debug);
	dso->has_read_symbols = true;
	return &dso->symbols;
}

struct debug_info *dso_debug_info(struct dso *dso)
{
	if (dso->debug_info == NULL && dso->has_dwarf)
		dso->debug_info = debug_info_new((struct debug_source){
			.image = dso->debug.elf != NULL ? &dso->debug : &dso->main,
			.symbols = dso_symbols(dso),
			.search = dso->search,
			.module_path = dso->module.raw_path,
		});
	return dso->debug_info;
}

static void ask(struct dso *dso, enum dwarf_question question, uint64_t address,
		struct dwarf_answer *answer)
{
	if (dso->cache != NULL && dwarf_cache_get(dso->cache, question, address, answer))
		return;
	answer->inlined = INLINED_UNKNOWN;
	answer->frame_count = 0;
	if (!dso->has_dwarf)
		return;
	struct debug_info *info = dso_debug_info(dso);

	if (question == ASK_FRAMES)
		answer->frame_count = debug_info_frames(info, address, answer->frames);
	else
		answer->inlined =
			debug_info_inlined(info, address, question == ASK_INLINED_ANYWHERE);
	if (dso->cache != NULL)
		dwarf_cache_put(dso->cache, question, address, answer);
}

size_t dso_frames(struct dso *dso, uint64_t address, struct source_frame frames[MAX_INLINED])
{
	struct dwarf_answer answer;

	ask(dso, ASK_FRAMES, address, &answer);
	memcpy(frames, answer.frames, answer.frame_count * sizeof(*frames));
	return answer.frame_count;
}

enum inlined_copies dso_inlined(struct dso *dso, uint64_t address, bool any_unit)
{
	struct dwarf_answer answer;

	ask(dso, any_unit ? ASK_INLINED_ANYWHERE : ASK_INLINED_IN_UNIT, address, &answer);
	return answer.inlined;
}

void dso_save_cache(struct dso *dso)
{
	if (dso->cache != NULL && dso_problem(dso) == NULL)
		dwarf_cache_save(dso->cache);
}

const char *dso_problem(const struct dso *dso)
{
	const char *problem = dso->debug_info != NULL ? debug_info_problem(dso->debug_info) : NULL;

	return problem != NULL ? problem : dso->main.problem;
}
