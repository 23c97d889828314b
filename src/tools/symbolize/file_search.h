/*
 * Finds the files of a recorded module: the module itself, its separate debug file, and the files
 * that its DWARF refers to. A file is taken only if its build id or checksum matches.
 */
#pragma once

#include "reader/profile.h"
#include "symbolize/elf_image.h"

/* Where to look, besides the recorded paths and /usr/lib/debug. May be zeroed. */
struct search_options {
	const char *sysroot;
	const char **debug_dirs;
	size_t debug_dir_count;
	/* --symbolize: also ask debuginfod, and look up again what a profile has stored. */
	bool is_thorough;
	struct held_files *held; /* the launcher's */
};

/* Set `options`, and leave the rest zero. */
struct file_search {
	struct search_options options;
	bool has_scanned;
	struct scanned_file *scanned; /* the ELF files under the debug directories */
	size_t scanned_count;
	struct debuginfod *debuginfod;
	char *problem; /* NULL, or why debuginfod gave no answer */
};

void file_search_deinit(struct file_search *search);

enum image_outcome {
	IMAGE_FOUND,
	IMAGE_MISSING,
	IMAGE_CHANGED,
};

/* Opens the file that was loaded, or a copy of it. */
enum image_outcome file_search_module(struct file_search *search, const struct loaded_file *module,
				      struct elf_image *image);

/*
 * Opens a separate file with the module's DWARF or, failing that, with its symbols. `main` is the
 * module's own image, which may be closed.
 */
bool file_search_debug(struct file_search *search, const struct loaded_file *module,
		       const struct elf_image *main, struct elf_image *image);

/* Opens a file with DWARF by its build id alone. */
bool file_search_build_id(struct file_search *search, struct build_id id, struct elf_image *image);

/*
 * The paths at which a file that DWARF names may be. A relative `name` is in `directory`, which may
 * be NULL. `referrer` is the path of the file that names it. The list ends with NULL.
 */
char **file_search_paths(const struct file_search *search, const char *name, const char *directory,
			 const char *referrer);

/* For `AUTO(path_list_free) char **paths`. */
void path_list_free(char ***paths);
