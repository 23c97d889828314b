#include "report/views/source_file.h"

#include "util/xalloc.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define LARGEST_FILE (64 << 20)
#define LONGEST_LINE 1000
#define TAB_COLUMNS 4
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Lines end as they do for a compiler: at LF, CRLF or a lone CR. */
static void find_lines(struct source_file *file, size_t size)
{
	const char *bytes = file->bytes;
	size_t mark = strlen(BYTE_ORDER_MARK), count = 0;
	size_t first = strncmp(bytes, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;

	APPEND(file->starts, count) = first;
	for (size_t at = first; at < size; at++) {
		if (bytes[at] == '\n' || (bytes[at] == '\r' && bytes[at + 1] != '\n') ||
		    at + 1 == size)
			APPEND(file->starts, count) = at + 1;
	}
	file->line_count = count - 1;
}

bool source_file_init(struct source_file *file, const char *path, const char *sysroot,
		      struct error *err)
{
	AUTO(memory_release) char *rooted = memory_format("%s/%s", sysroot ? sysroot : "", path);
	struct stat status;

	*file = (struct source_file){0};
	if (sysroot != NULL && stat(rooted, &status) == 0)
		path = rooted;
	if (stat(path, &status) != 0)
		return fail(err, "%s", strerror(errno));
	/* Opening a pipe or a device could hang, or worse. */
	if (!S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE)
		return fail(err, "not a regular file of at most 64MiB");
	FILE *in = fopen(path, "re");

	if (in == NULL)
		return fail(err, "%s", strerror(errno));
	file->bytes = NEW_ARRAY(char, (size_t)status.st_size + 1);
	file->modified_ns =
		(uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
	find_lines(file, fread(file->bytes, 1, (size_t)status.st_size, in));
	fclose(in);
	return true;
}

void source_file_deinit(struct source_file *file)
{
	free(file->bytes);
	free(file->starts);
}

char *source_file_line(const struct source_file *file, size_t number)
{
	char spaced[LONGEST_LINE + TAB_COLUMNS];
	size_t length = 0;

	for (size_t at = file->starts[number - 1]; at < file->starts[number]; at++) {
		char byte = file->bytes[at];

		if (byte == '\n' || byte == '\r' || length >= LONGEST_LINE)
			break;
		do
			spaced[length++] = byte == '\t' ? ' ' : byte;
		while (byte == '\t' && length % TAB_COLUMNS != 0);
	}
	return memory_clean(spaced, length);
}
