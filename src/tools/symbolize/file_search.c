#include "symbolize/file_search.h"

#include "symbolize/debuginfod_client.h"
#include "symbolize/held_files.h"
#include "util/xalloc.h"

#include <elfutils/libdwelf.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

struct scanned_file {
	char *path;
	struct build_id_text id;
};

/* The search for one debug file. It ends at the first that has DWARF. */
struct debug_query {
	struct build_id id;
	uint32_t checksum; /* of the debug link, for a module with no build id */
	struct elf_image *best;
};

void file_search_deinit(struct file_search *search)
{
	for (size_t i = 0; i < search->scanned_count; i++)
		free(search->scanned[i].path);
	free(search->scanned);
	free(search->problem);
	debuginfod_free(search->debuginfod);
	*search = (struct file_search){0};
}

static void scan_file(struct file_search *search, const char *path)
{
	AUTO(image_deinit) struct elf_image image = {0};

	if (image_open(&image, path) && image_build_id(&image).size > 0)
		APPEND(search->scanned, search->scanned_count) = (struct scanned_file){
			memory_format("%s", path), build_id_text(image_build_id(&image))};
}

/* So that a debug directory may have any layout: an unpacked package, a build tree, one file. */
static void scan_debug_dirs(struct file_search *search)
{
	for (size_t i = 0; !search->has_scanned && i < search->options.debug_dir_count; i++) {
		char *const roots[] = {(char *)search->options.debug_dirs[i], NULL};
		FTS *tree = memory_checked(
			fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL));

		for (const FTSENT *entry = NULL; (entry = fts_read(tree)) != NULL;)
			if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
				scan_file(search, entry->fts_path);
		fts_close(tree);
	}
	search->has_scanned = true;
}

/* Frees `path`, which may be NULL. A copy of a file has another time of modification. */
static enum image_outcome try_module(struct elf_image *image, char *path,
				     const struct profile_module *record, bool is_copy)
{
	const bool opened = path != NULL && image_open(image, path);

	free(path);
	if (!opened)
		return IMAGE_MISSING;
	if (image_is_build(image, record, is_copy))
		return IMAGE_FOUND;
	image_deinit(image);
	return IMAGE_CHANGED;
}

enum image_outcome file_search_module(struct file_search *search, const struct loaded_file *module,
				      struct elf_image *image)
{
	const struct profile_module *record = &module->record;
	const char *sysroot = search->options.sysroot;
	enum image_outcome outcome = IMAGE_MISSING;

	/* The vDSO is in no file, but ours is the same one under the same kernel. */
	if (module->raw_path[0] != '/') {
		if (image_open_vdso(image) && image_has_build_id(image, module_build_id(record)))
			return IMAGE_FOUND;
		image_deinit(image);
		return IMAGE_MISSING;
	}
	if (search->options.held != NULL &&
	    try_module(image, held_files_path(search->options.held, record), record, false) ==
		    IMAGE_FOUND)
		return IMAGE_FOUND;
	if (sysroot != NULL)
		outcome = try_module(image, memory_format("%s%s", sysroot, module->raw_path),
				     record, true);
	if (outcome == IMAGE_FOUND)
		return outcome;
	const enum image_outcome in_place =
		try_module(image, memory_format("%s", module->raw_path), record, false);

	return in_place == IMAGE_MISSING ? outcome : in_place;
}

static bool has_checksum(const struct elf_image *image, uint32_t checksum)
{
	size_t size = 0;
	const char *bytes = elf_rawfile(image->elf, &size);

	return bytes != NULL && crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

/* An unstripped twin of a stripped program serves as its debug file; a stripped one adds little. */
static int worth_of(const struct elf_image *image)
{
	if (image_debug_sections(image) != DEBUG_NONE)
		return 2;
	return image_has_full_symbols(image);
}

/* Frees `path`, which may be NULL. Returns whether the search is over. */
static bool try_debug_file(struct debug_query *query, char *path)
{
	AUTO(image_deinit) struct elf_image image = {0};
	const bool opened = path != NULL && image_open(&image, path);

	free(path);
	if (!opened || worth_of(&image) <= worth_of(query->best) ||
	    !(query->id.size > 0 ? image_has_build_id(&image, query->id)
				 : has_checksum(&image, query->checksum)))
		return false;
	image_deinit(query->best);
	*query->best = image;
	image = (struct elf_image){0};
	return image_debug_sections(query->best) != DEBUG_NONE;
}

static bool try_build_id_tree(struct debug_query *query, const char *root, const char *tree)
{
	const struct build_id_text id = build_id_text(query->id);

	return root != NULL && query->id.size >= 2 &&
	       try_debug_file(query, memory_format("%s%s/.build-id/%.2s/%s.debug", root, tree,
						   id.text, id.text + 2));
}

static bool try_build_id_trees(const struct search_options *options, struct debug_query *query)
{
	for (size_t i = 0; i < options->debug_dir_count; i++)
		if (try_build_id_tree(query, options->debug_dirs[i], ""))
			return true;
	return try_build_id_tree(query, options->sysroot, DEBUG_DIRECTORY) ||
	       try_build_id_tree(query, "", DEBUG_DIRECTORY);
}

static bool try_link_under(struct debug_query *query, const char *root, const char *path,
			   const char *link)
{
	static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {DEBUG_DIRECTORY, ""}};
	const int directory = (int)(basename(path) - path);

	/* The link may bear the module's own name, and lead back to it. */
	for (size_t i = strcmp(link, path + directory) == 0; root != NULL && i < COUNT_OF(places);
	     i++)
		if (try_debug_file(query, memory_format("%s%s%.*s%s%s", root, places[i][0],
							directory, path, places[i][1], link)))
			return true;
	return false;
}

static bool try_link(const struct search_options *options, struct debug_query *query,
		     const char *path, const struct elf_image *main)
{
	const char *link =
		main->elf != NULL ? dwelf_elf_gnu_debuglink(main->elf, &query->checksum) : NULL;

	if (link == NULL)
		return false;
	for (size_t i = 0; i < options->debug_dir_count; i++)
		if (try_debug_file(query, memory_format("%s/%s", options->debug_dirs[i], link)) ||
		    try_link_under(query, options->debug_dirs[i], path, link))
			return true;
	return try_link_under(query, options->sysroot, path, link) ||
	       try_link_under(query, "", path, link);
}

static bool try_scanned(struct file_search *search, struct debug_query *query)
{
	const struct build_id_text id = build_id_text(query->id);

	scan_debug_dirs(search);
	for (size_t i = 0; i < search->scanned_count; i++)
		if (strcmp(search->scanned[i].id.text, id.text) == 0 &&
		    try_debug_file(query, memory_format("%s", search->scanned[i].path)))
			return true;
	return false;
}

static bool try_debuginfod(struct file_search *search, struct debug_query *query)
{
	if (!search->options.is_thorough || query->id.size == 0)
		return false;
	if (search->debuginfod == NULL)
		search->debuginfod = debuginfod_new();
	return try_debug_file(query,
			      debuginfod_fetch(search->debuginfod, query->id, &search->problem));
}

bool file_search_debug(struct file_search *search, const struct loaded_file *module,
		       const struct elf_image *main, struct elf_image *image)
{
	struct debug_query query = {.id = module_build_id(&module->record), .best = image};

	return try_build_id_trees(&search->options, &query) ||
	       try_link(&search->options, &query, module->raw_path, main) ||
	       try_scanned(search, &query) || try_debuginfod(search, &query) || image->elf != NULL;
}

bool file_search_build_id(struct file_search *search, struct build_id id, struct elf_image *image)
{
	struct debug_query query = {.id = id, .best = image};

	if (id.size > 0 && (try_build_id_trees(&search->options, &query) ||
			    try_scanned(search, &query) || try_debuginfod(search, &query)))
		return true;
	image_deinit(image);
	return false;
}

char **file_search_paths(const struct file_search *search, const char *name, const char *directory,
			 const char *referrer)
{
	const struct search_options *options = &search->options;
	const int beside = (int)(basename(referrer) - referrer);
	char *whole = name[0] == '/' || directory == NULL ? memory_format("%s", name)
							  : memory_format("%s/%s", directory, name);
	char **paths = NULL;
	size_t count = 0;

	if (options->sysroot != NULL)
		APPEND(paths, count) = memory_format("%s/%s", options->sysroot, whole);
	APPEND(paths, count) = whole;
	APPEND(paths, count) = memory_format("%.*s%s", beside, referrer, name);
	APPEND(paths, count) = memory_format("%.*s%s", beside, referrer, basename(name));
	for (size_t i = 0; i < options->debug_dir_count; i++) {
		APPEND(paths, count) = memory_format("%s/%s", options->debug_dirs[i], name);
		APPEND(paths, count) =
			memory_format("%s/%s", options->debug_dirs[i], basename(name));
	}
	APPEND(paths, count) = NULL;
	return paths;
}

void path_list_free(char ***paths)
{
	for (char **path = *paths; *path != NULL; path++)
		free(*path);
	free((void *)*paths);
}
