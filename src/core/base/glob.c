#include "base/glob.h"

/* The hit path uses this file too, so it calls nothing of libc. */

static bool is_negated(const char *set)
{
	return set[1] == '!' || set[1] == '^';
}

size_t glob_set_length(const char *glob)
{
	if (glob[0] != '[')
		return 0;

	const size_t first = 1 + (size_t)is_negated(glob);

	for (size_t i = first; glob[i] != '\0'; i++)
		if (glob[i] == ']' && i > first)
			return i + 1;
	return 0;
}

static bool set_holds(const char *set, size_t length, unsigned char c)
{
	const unsigned char *bytes = (const unsigned char *)set;

	for (size_t i = is_negated(set) ? 2 : 1; i + 1 < length; i++) {
		const unsigned char low = bytes[i];

		if (bytes[i + 1] == '-' && i + 3 < length)
			i += 2;
		if (c >= low && c <= bytes[i])
			return !is_negated(set);
	}
	return is_negated(set);
}

/* How much of the glob matches this one character: 0 if it does not. */
static size_t match_one(const char *glob, char c)
{
	const size_t set = glob_set_length(glob);

	if (set > 0)
		return set_holds(glob, set, (unsigned char)c) ? set : 0;
	if (glob[0] == '\\' && glob[1] != '\0')
		return glob[1] == c ? 2 : 0;
	return glob[0] == '?' || (glob[0] == c && c != '\0');
}

/* Only the latest star is ever tried again, so the time is at worst quadratic. */
bool glob_matches(const char *glob, struct span text)
{
	const char *after_star = NULL;
	size_t star_end = 0;

	for (size_t at = 0; at < text.length;) {
		if (*glob == '*') {
			after_star = ++glob;
			star_end = at;
			continue;
		}

		const size_t step = match_one(glob, text.start[at]);

		if (step > 0) {
			glob += step;
			at++;
		} else if (after_star != NULL) {
			glob = after_star;
			at = ++star_end;
		} else {
			return false;
		}
	}
	while (*glob == '*')
		glob++;
	return *glob == '\0';
}
