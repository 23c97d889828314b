#include "report/matcher.h"

#include "names/memory.h"

#include <string.h>

/* pprof's users write \d, which POSIX would take for a plain letter. */
static char *with_posix_classes(const char *text)
{
	char *posix = NEW_ARRAY(char, 3 * strlen(text) + 1);
	char *to = posix;

	for (; *text != '\0'; text++) {
		if (text[0] == '\\' && text[1] == 'd') {
			to = stpcpy(to, "[0-9]");
			text++;
			continue;
		}
		if (text[0] == '\\' && text[1] != '\0')
			*to++ = *text++;
		*to++ = *text;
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
		    option + strspn(option, "-"), text, reason);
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
