#include "query/suppressions.h"

#include "os/text_file.h"
#include "util/xalloc.h"

#include <string.h>

#define MAX_RULES 10000

/* Empty if the line is no rule. */
static struct span pattern_of(struct span line)
{
	if (!span_is(span_trim(span_take_until(&line, ':')), "leak"))
		return (struct span){0};
	return span_trim(line);
}

bool suppressions_read(const char *path, struct string_table *texts, struct suppression **rules,
		       size_t *count, struct error *err)
{
	AUTO(arena_deinit) struct arena arena = {0};
	struct span rest;

	if (!text_file_read(path, &arena, &rest, err))
		return false;
	for (size_t number = 1; rest.length > 0; number++) {
		const struct span line = span_trim(span_take_until(&rest, '\n'));

		if (line.length == 0 || line.start[0] == '#')
			continue;
		const struct span pattern = pattern_of(line);

		if (pattern.length == 0)
			return fail(err, "%s:%zu: expected leak:PATTERN, found \"%.*s\"", path,
				    number, SPAN_SHOWN(line));
		if (*count == MAX_RULES)
			return fail(err, "%s has more than %d rules; join some with *", path,
				    MAX_RULES);
		APPEND(*rules, *count) = (struct suppression){
			.pattern =
				string_format(texts, "%.*s", (int)pattern.length, pattern.start)};
	}
	return true;
}

bool suppression_matches(const char *pattern, const char *name)
{
	bool anchored = pattern[0] == '^';

	if (name[0] == '\0')
		return false;
	for (pattern += anchored;; anchored = false) {
		const size_t length = strcspn(pattern, "*");
		const size_t left = strlen(name);

		if (pattern[length] == '\0' && length > 0 && pattern[length - 1] == '$')
			return (anchored ? left == length - 1 : left >= length - 1) &&
			       memcmp(name + left - (length - 1), pattern, length - 1) == 0;
		const char *found =
			memmem(name, anchored ? MIN_OF(left, length) : left, pattern, length);

		if (found == NULL || pattern[length] == '\0')
			return found != NULL;
		name = found + length;
		pattern += length + 1;
	}
}
