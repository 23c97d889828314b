#include "query/grep_syntax.h"

#include "util/xalloc.h"

#include <string.h>

/* The most output for one byte of input. */
#define MAX_GROWTH 6

/* The length of the *, +, ? or {M,N} at `text`, or 0. */
static size_t repetition_length(const char *text)
{
	if (text[0] != '{')
		return strchr("*+?", text[0]) != NULL;
	const size_t inside = strspn(text + 1, "0123456789,");

	return inside > 0 && text[1 + inside] == '}' ? inside + 2 : 0;
}

static const char *anchor_for(char escaped)
{
	switch (escaped) {
	case '<':
		return "\\b(?=\\w)";
	case '>':
		return "\\b(?<=\\w)";
	case '`':
		return "\\A";
	case '\'':
		return "\\z";
	default:
		return NULL;
	}
}

/* Copies from a [ to its ], and returns what follows. */
static const char *copy_set(char **to, const char *text)
{
	const char *first = text + 1 + (text[1] == '^');

	while (*text != '\0' && (*text != ']' || text == first)) {
		const bool is_nested = text >= first && text[0] == '[' && text[1] != '\0';
		const char *class_end = is_nested && text[1] == ':' ? strstr(text, ":]") : NULL;
		size_t length = text[0] == '\\' && text[1] != '\0' ? 2 : 1;

		if (is_nested && strchr(".=", text[1]) != NULL && text[2] != '\0' &&
		    text[3] == text[1] && text[4] == ']') {
			*to = stpcpy(*to, (char[]){'\\', 'x', "0123456789abcdef"[text[2] >> 4 & 15],
						   "0123456789abcdef"[text[2] & 15], '\0'});
			text += strlen("[.x.]");
			continue;
		}
		if (class_end != NULL)
			length = (size_t)(class_end + 2 - text);
		*to = mempcpy(*to, text, length);
		text += length;
	}
	if (*text != '\0')
		*(*to)++ = *text++;
	return text;
}

/* Copies one character, escape or set, and returns what follows. */
static const char *copy_atom(char **to, const char *text)
{
	size_t length = text[0] == '\\' && text[1] != '\0' ? 2 : 1;

	if (text[0] == '[')
		return copy_set(to, text);
	if (length == 2 && anchor_for(text[1]) != NULL) {
		*to = stpcpy(*to, anchor_for(text[1]));
		return text + 2;
	}
	if (length == 2 && text[1] == 'Q') {
		const char *end = strstr(text, "\\E");

		length = end != NULL ? (size_t)(end + 2 - text) : strlen(text);
	}
	while ((text[length] & 0xc0) == 0x80)
		length++;
	if (text[0] == ')')
		*(*to)++ = '\\';
	*to = mempcpy(*to, text, length);
	return text + length;
}

/* Copies the repetitions of the atom at `atom`: a+* becomes (?:a+)*. Returns what follows. */
static const char *copy_repetitions(char **to, char *atom, const char *text)
{
	for (bool is_first = true; *text != '\0' && repetition_length(text) > 0; is_first = false) {
		const char *end = text + repetition_length(text);

		if (!is_first) {
			memmove(atom + 3, atom, (size_t)(*to - atom));
			memcpy(atom, (char[]){'(', '?', ':'}, 3);
			*to = stpcpy(*to + 3, ")");
		}
		*(*to)++ = *text++;
		if (text < end && *text == ',')
			*(*to)++ = '0';
		*to = mempcpy(*to, text, (size_t)(end - text));
		text = end;
	}
	return text;
}

char *grep_syntax_to_pcre(const char *text)
{
	char *pattern = NEW_ARRAY(char, strlen(text) * MAX_GROWTH + 1);
	AUTO(memory_release) char **open_groups = NEW_ARRAY(char *, strlen(text));
	size_t depth = 0;

	for (char *to = pattern; *text != '\0';) {
		char *atom = to;

		if (*text == '(') {
			open_groups[depth++] = to;
			*to++ = *text++;
			continue;
		}
		if (*text == ')' && depth > 0) {
			atom = open_groups[--depth];
			*to++ = *text++;
		} else {
			text = copy_atom(&to, text);
		}
		text = copy_repetitions(&to, atom, text);
	}
	return pattern;
}
