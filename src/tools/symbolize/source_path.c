#include "symbolize/source_path.h"

#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Free the result. */
static char *normalised(const char *path)
{
	char *result = NEW_ARRAY(char, strlen(path) + 2);
	char *const root = result + (path[0] == '/');
	char *fixed = root; /* what lies before this is a run of "../" */
	char *to = root;

	result[0] = path[0];
	while (*(path += strspn(path, "/")) != '\0') {
		const size_t length = strcspn(path, "/");
		const bool is_up = length == 2 && strncmp(path, "..", 2) == 0;

		if (is_up && to > fixed) {
			for (to--; to > fixed && to[-1] != '/';)
				to--;
		} else if (is_up ? root == result : length != 1 || path[0] != '.') {
			to = mempcpy(to, path, length);
			*to++ = '/';
			fixed = is_up ? to : fixed;
		}
		path += length;
	}
	to[to > root ? -1 : 0] = '\0';
	return result;
}

static void prepend(char **path, const char *directory)
{
	if ((*path)[0] == '/' || directory == NULL || directory[0] == '\0')
		return;
	AUTO(memory_release) char *rest = *path;

	*path = memory_format("%s/%s", directory, rest);
}

char *source_path_join(const char *outer, const char *inner, const char *name)
{
	AUTO(memory_release) char *joined = memory_format("%s", name);

	prepend(&joined, inner);
	prepend(&joined, outer);
	char *path = normalised(joined);

	/* `..` after a symbolic link, as in clang's /bin/../lib/gcc/.../include, leads elsewhere.
	 */
	if (joined[0] != '/' || strstr(joined, "/../") == NULL || access(path, F_OK) == 0)
		return path;
	char *real = realpath(joined, NULL);

	if (real == NULL)
		return path;
	free(path);
	return real;
}
