#include "launch/library.h"

#include <errno.h>
#include <libgen.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/image_control.h"
#include "util/xalloc.h"

#define LIBRARY "libtrapprof.so"
/* LD_PRELOAD has no way to quote these. */
#define SEPARATORS " :"

static bool has_library(const char *tree, unsigned word_bits)
{
	AUTO(memory_release) char *path = memory_format("%s/lib%u/" LIBRARY, tree, word_bits);

	return access(path, R_OK) == 0;
}

static bool find_tree(char tree[PATH_MAX], struct error *err)
{
	static const char *const places[] = {"preload", "../lib/trapprof/preload"};
	char self[PATH_MAX] = "";

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		return fail(err, "cannot find " LIBRARY " without /proc/self/exe: %s; mount /proc",
			    errno_text(errno));

	const char *directory = dirname(self);

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		AUTO(memory_release) char *place = memory_format("%s/%s", directory, places[i]);

		if (has_library(place, 64) && realpath(place, tree) != NULL)
			return true;
	}
	return fail(err,
		    "cannot find " LIBRARY " under %s/%s or %s/%s; "
		    "run make, or install trapprof again",
		    directory, places[0], directory, places[1]);
}

/* Whoever can change this directory chooses the code that the program loads. */
static bool make_own_directory(const char *path)
{
	const mode_t mode = S_IRWXU | S_IXGRP | S_IXOTH;
	struct stat status;

	if (mkdir(path, mode) == 0)
		(void)chmod(path, mode);
	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	       (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

static bool links_to(const char *link, const char *target)
{
	char text[PATH_MAX] = "";

	return readlink(link, text, sizeof(text) - 1) > 0 && strcmp(text, target) == 0;
}

/* Replaces `tree` by a link to it with a plain name. The link stays, for daemons that exec later.
 */
static bool link_plainly(char tree[PATH_MAX], struct error *err)
{
	AUTO(memory_release) char *directory = memory_format("/tmp/trapprof-%u", geteuid());
	size_t hash = 0;

	for (const char *at = tree; *at != '\0'; at++)
		hash = hash * 131 + (unsigned char)*at;

	AUTO(memory_release) char *link = memory_format("%s/%zx", directory, hash);

	if (!make_own_directory(directory) || (symlink(tree, link) != 0 && !links_to(link, tree)))
		return fail(err,
			    "LD_PRELOAD cannot name %s, and no link to it can be made in %s; "
			    "move trapprof to a path without a space, ':' or '$'",
			    tree, directory);
	(void)snprintf(tree, PATH_MAX, "%s", link);
	return true;
}

/* A second copy of the library, as from an outer run, would patch the first one's patches. */
static char *without_our_library(const char *list)
{
	char *kept = NEW_ARRAY(char, strlen(list) + 2);
	AUTO(memory_release) char *copy = memory_format("%s", list);
	char *end = kept;

	for (char *rest = copy, *entry; (entry = strsep(&rest, SEPARATORS)) != NULL;) {
		const char *slash = strrchr(entry, '/');

		if (entry[0] != '\0' && strcmp(slash != NULL ? slash + 1 : entry, LIBRARY) != 0)
			end = stpcpy(stpcpy(end, entry), ":");
	}
	return kept;
}

char *library_preload_list(const struct program *program, struct error *err)
{
	const char *present = getenv("LD_PRELOAD");
	char tree[PATH_MAX] = "";

	if (!find_tree(tree, err))
		return NULL;
	if (program->word_bits == 32 && !has_library(tree, 32)) {
		fail(err, "the program is 32-bit, and this trapprof has no 32-bit library; "
			  "build it with ./bootstrap build");
		return NULL;
	}
	if (strpbrk(tree, SEPARATORS "$") != NULL && !link_plainly(tree, err))
		return NULL;

	AUTO(memory_release) char *others = without_our_library(present != NULL ? present : "");

	/* musl takes $LIB for the name of a directory, and that has the 64-bit library. */
	return memory_format("%s%s/%s/" LIBRARY, others, tree,
			     program->is_musl && program->word_bits == 32 ? "lib32" : "$LIB");
}

bool library_find_images(const char *paths[2], struct error *err)
{
	char tree[PATH_MAX] = "";

	if (!find_tree(tree, err))
		return false;
	for (size_t i = 0; i < 2; i++) {
		AUTO(memory_release)
		char *link = memory_format("%s/lib%d/" LIBRARY, tree, i == 0 ? 64 : 32);
		AUTO(memory_release) char *library = realpath(link, NULL);

		paths[i] = library != NULL ? memory_format("%s/" IMAGE_FILE_NAME, dirname(library))
					   : NULL;
	}
	return true;
}
