#include "symbolize/common_dwarf.h"

#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

struct common_link {
	const char *name;
	struct build_id id;
};

/* DWARF 5's .debug_sup is in both files, and holds a checksum where GNU's link has a build id. */
static struct common_link read_standard_link(struct elf_image *image)
{
	struct cursor bytes = image_section(image, ".debug_sup");
	struct common_link link = {0};

	cursor_take(&bytes, 3); /* the version, and which of the two files this is */
	link.name = cursor_text(&bytes);
	link.id.size = cursor_uleb(&bytes);
	link.id.bytes = cursor_take(&bytes, link.id.size);
	return bytes.failed ? (struct common_link){0} : link;
}

static struct common_link read_link(struct elf_image *image)
{
	struct cursor bytes = image_section(image, ".gnu_debugaltlink");
	const char *name = cursor_text(&bytes);

	if (bytes.failed)
		return read_standard_link(image);
	return (struct common_link){
		name, {bytes.at, MIN_OF(cursor_left(&bytes), PROFILE_BUILD_ID_BYTES)}};
}

static bool has_id(struct elf_image *image, struct build_id id)
{
	const struct build_id checksum = read_standard_link(image).id;

	return image_has_build_id(image, id) ||
	       (checksum.bytes != NULL && id.size > 0 && checksum.size == id.size &&
		memcmp(checksum.bytes, id.bytes, id.size) == 0);
}

bool common_dwarf_open(struct elf_image *common, struct elf_image *referrer,
		       struct file_search *search, const char **name)
{
	const struct common_link link = read_link(referrer);

	*common = (struct elf_image){0};
	*name = link.name;
	if (link.name == NULL || referrer->path == NULL)
		return false;
	/* A relative name starts from the file itself, not from its link under .build-id. */
	AUTO(memory_release) char *real = realpath(referrer->path, NULL);
	AUTO(path_list_free)
	char **paths =
		file_search_paths(search, link.name, NULL, real != NULL ? real : referrer->path);

	for (char **path = paths; *path != NULL; path++) {
		if (image_open(common, *path) && has_id(common, link.id))
			return true;
		image_deinit(common);
	}
	return file_search_build_id(search, link.id, common);
}
