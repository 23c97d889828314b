/* The user's expressions, with glibc's regcomp as the oracle for those that grep -E accepts. */
#include "query/matcher.h"
#include "run_case.h"

#include <bsd/string.h>
#include <locale.h>
#include <regex.h>

#define RANDOM_PATTERNS 20000

static const char *const names[] = {
	"a",  "b", "ab",  "aab",  "b a",       "a_b",  "a::b(a*)",   "b)",         "a-b",
	"a]", "é", "aéb", "aaab", "f(char**)", "a<b>", "operator++", "operator<<", "bab",
};

static bool matches(const char *pattern, const char *name)
{
	AUTO(matcher_deinit) struct matcher matcher = {0};
	struct error err;

	ck_assert_msg(matcher_init(&matcher, "focus", pattern, &err), "%s", err.text);
	return matcher_matches(&matcher, name);
}

static bool compare_with_glibc(const char *pattern)
{
	AUTO(matcher_deinit) struct matcher matcher = {0};
	struct error err;
	regex_t regex;

	if (regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) != 0)
		return false;
	if (!matcher_init(&matcher, "focus", pattern, &err))
		ck_abort_msg("%s", err.text);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (matcher_matches(&matcher, names[i]) !=
		    (strcmp(pattern, names[i]) == 0 || regexec(&regex, names[i], 0, NULL, 0) == 0))
			ck_abort_msg("%s differs on %s", pattern, names[i]);
	regfree(&regex);
	return true;
}

START_TEST(the_forms_that_differ_mean_what_they_do_to_grep)
{
	static const char *const patterns[] = {
		"\\<b",           "a\\>",    "\\<a\\>",      "\\`b",      "a\\'",    "^a{,2}b",
		"^a+?b",          "^a*+ab",  "^a{2}{2}",     "char**",    "b)",      "operator++",
		"[[.-.]]",        "[[=a=]]", "[^[:alpha:]]", "^[]a]+$",   "(a)\\1",  "^.$",
		"^a[[:alpha:]]b", "^\\w+$",  "^(a|ab)$",     "f(char**)", "^(|a)b$",
	};

	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		ck_assert_msg(compare_with_glibc(patterns[i]), "%s", patterns[i]);
}
END_TEST

START_TEST(random_patterns_mean_what_they_do_to_grep)
{
	static const char *const pieces[] = {
		"a", "b", "é", ".", "*",    "+",    "?",   "{,1}", "{2}", "|",           "(",
		")", "^", "$", " ", "[ab]", "[^a]", "\\w", "\\W",  "\\(", "[[:alpha:]]", "::",
	};
	unsigned seed = 1;
	size_t valid = 0;

	for (size_t i = 0; i < RANDOM_PATTERNS; i++) {
		char pattern[100] = "";

		for (int left = 1 + rand_r(&seed) % 6; left > 0; left--)
			strlcat(pattern, pieces[(size_t)rand_r(&seed) % COUNT_OF(pieces)],
				sizeof(pattern));
		valid += compare_with_glibc(pattern);
	}
	ck_assert_uint_gt(valid, RANDOM_PATTERNS / 3);
}
END_TEST

START_TEST(perls_forms_work)
{
	ck_assert(matches("(?i)PARSE_\\d", "parse_1"));
	ck_assert(matches("^std::(?!vector)", "std::map"));
	ck_assert(!matches("^std::(?!vector)", "std::vector"));
	ck_assert(matches("\\Qf(char**)\\E", "ns::f(char**)"));
	ck_assert(matches("^f<.*?>$", "f<g<int>>"));
}
END_TEST

START_TEST(a_nested_repetition_does_not_backtrack)
{
	ck_assert(matches("^(\\w+)*b$|!", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"));
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("matcher");

	setlocale(LC_CTYPE, "C.UTF-8");
	tcase_add_test(tests, the_forms_that_differ_mean_what_they_do_to_grep);
	tcase_add_test(tests, random_patterns_mean_what_they_do_to_grep);
	tcase_add_test(tests, perls_forms_work);
	tcase_add_test(tests, a_nested_repetition_does_not_backtrack);
	return run_case("matcher", tests);
}
