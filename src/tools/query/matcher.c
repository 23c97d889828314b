#include "query/matcher.h"

#include "util/xalloc.h"

#include <string.h>

#define LONGEST_TRANSLATION 10

/* An escape within brackets, where POSIX takes a backslash for itself. */
static char *write_bracketed_escape(char *to, char letter)
{
	if (letter == 'd')
		return stpcpy(to, "0-9");
	if (letter == 'w')
		return stpcpy(to, "[:alnum:]_");
	if (letter == 's')
		return stpcpy(to, "[:space:]");
	return stpcpy(to, (char[]){'[', '.', letter, '.', ']', '\0'});
}

/* Copies from a '[' to its ']', and returns the last character taken. */
static const char *write_brackets(char **to, const char *text)
{
	const char *first = text + 1 + (text[1] == '^');

	for (; *text != '\0'; text++) {
		const char *class_end =
			text >= first && strncmp(text, "[:", 2) == 0 ? strstr(text, ":]") : NULL;

		if (class_end != NULL) {
			*to = mempcpy(*to, text, (size_t)(class_end + 2 - text));
			text = class_end + 1;
		} else if (text[0] == '\\' && text[1] != '\0') {
			*to = write_bracketed_escape(*to, *++text);
		} else {
			*(*to)++ = *text;
			if (*text == ']' && text > first)
				return text;
		}
	}
	return text - 1;
}

/* pprof's users write \d, [\w:] and (?:, which POSIX would take for something else. */
static char *with_posix_classes(const char *text)
{
	char *posix = NEW_ARRAY(char, LONGEST_TRANSLATION *strlen(text) + 1);
	char *to = posix;

	for (; *text != '\0'; text++) {
		if (text[0] == '\\' && (text[1] == 'd' || text[1] == 'D')) {
			to = stpcpy(to, *++text == 'd' ? "[0-9]" : "[^0-9]");
		} else if (text[0] == '[') {
			text = write_brackets(&to, text);
		} else if (strncmp(text, "(?:", 3) == 0) {
			*to++ = '(';
			text += 2;
		} else {
			if (text[0] == '\\' && text[1] != '\0')
				*to++ = *text++;
			*to++ = *text;
		}
	}
	return posix;
}

bool matcher_init(struct matcher *matcher, const char *option, const char *text, struct error *err)
{
	static const char any_case[] = "(?i)";
	char reason[256];

	*matcher = (struct matcher){0};
	if (text == NULL)
		return true;
	const bool folds = strncmp(text, any_case, strlen(any_case)) == 0;
	AUTO(memory_release)
	char *posix = with_posix_classes(text + (folds ? strlen(any_case) : 0));
	const int status =
		regcomp(&matcher->regex, posix, REG_EXTENDED | REG_NOSUB | (folds ? REG_ICASE : 0));

	if (status == 0) {
		matcher->text = text;
		return true;
	}
	regerror(status, &matcher->regex, reason, sizeof(reason));
	return fail(err,
		    "--%s=%s is not a regular expression: %s; write \\ before a literal ( [ or *",
		    option, text, reason);
}

void matcher_deinit(struct matcher *matcher)
{
	if (matcher->text != NULL)
		regfree(&matcher->regex);
	*matcher = (struct matcher){0};
}

bool matcher_matches(const struct matcher *matcher, const char *name)
{
	return matcher->text != NULL && (strcmp(matcher->text, name) == 0 ||
					 regexec(&matcher->regex, name, 0, NULL, 0) == 0);
}
