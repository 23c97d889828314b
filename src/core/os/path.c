#include "os/path.h"

#include <string.h>

#include "os/syscall.h"

#define MAX_LINKS 40

void path_clear(struct path *path)
{
	path->text[0] = '\0';
	path->length = 0;
	path->is_too_long = false;
}

static void cut(struct path *path, size_t length)
{
	path->length = length;
	path->text[length] = '\0';
}

void path_append(struct path *path, const char *text, size_t length)
{
	if (path->is_too_long || length >= sizeof(path->text) - path->length) {
		path->is_too_long = true;
		cut(path, 0);
		return;
	}
	memcpy(path->text + path->length, text, length);
	cut(path, path->length + length);
}

void path_append_text(struct path *path, const char *text)
{
	path_append(path, text, strlen(text));
}

bool path_read_link(struct path *path, const char *link)
{
	const long length = SYS(readlink, link, path->text, sizeof(path->text) - 1);

	path->is_too_long = false;
	cut(path, sys_failed(length) ? 0 : (size_t)length);
	return path->length > 0;
}

const char *path_base_name(const char *name)
{
	const char *slash = strrchr(name, '/');

	return slash != NULL ? slash + 1 : name;
}

static void go_up(struct path *path)
{
	if (path->length > 0)
		cut(path, (size_t)(path_base_name(path->text) - path->text) - 1);
}

/* The root is the empty path here, so that each component brings its own slash. */
static void start_at_working_directory(struct path *path)
{
	if (sys_failed(SYS(getcwd, path->text, sizeof(path->text))) || path->text[0] != '/')
		cut(path, 0);
	else
		cut(path, path->text[1] == '\0' ? 0 : strlen(path->text));
}

/* Walks `rest`. At a link, stops and leaves in `next` what is still to be walked. */
static bool walk_to_link(struct path *path, const char *rest, struct path *next)
{
	if (*rest == '/')
		cut(path, 0);
	for (size_t length = 0; *rest != '\0'; rest += length) {
		rest += strspn(rest, "/");
		length = strcspn(rest, "/");
		if (length <= 2 && strspn(rest, ".") == length) {
			if (length == 2)
				go_up(path);
			continue;
		}
		path_append_text(path, "/");
		path_append(path, rest, length);
		if (path_read_link(next, path->text)) {
			go_up(path);
			path_append_text(next, rest + length);
			return true;
		}
	}
	return false;
}

void path_resolve(struct path *path, const char *name)
{
	struct path rests[2];
	const char *rest = name;

	path_clear(path);
	if (name[0] != '/')
		start_at_working_directory(path);
	for (size_t links = 0; links < MAX_LINKS; links++) {
		if (!walk_to_link(path, rest, &rests[links % 2]))
			break;
		rest = rests[links % 2].text;
	}
	if (path->length == 0) {
		path_clear(path);
		path_append_text(path, name);
	}
}
