#include <string.h>

#include "base/text.h"
#include "run_case.h"

static const char *const cases[][2] = {
	{"plain <b> \"x\" \\", "plain <b> \"x\" \\"},
	{"größe 名 😀", "größe 名 😀"},
	{"\x1b[2J\n\t\x7f", "\\x1b[2J\\x0a\\x09\\x7f"},
	{"\xc2\x9b", "\\xc2\\x9b"},                   /* C1 */
	{"\xe2\x80\xa8", "\\xe2\\x80\\xa8"},          /* a line separator */
	{"\xc0\xaf", "\\xc0\\xaf"},                   /* overlong */
	{"\xed\xa0\x80", "\\xed\\xa0\\x80"},          /* a surrogate */
	{"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, /* past Unicode's end */
	{"\xe2\x82", "\\xe2\\x82"},                   /* cut short */
	{"\xffz", "\\xffz"},
};

START_TEST(texts_are_cleaned)
{
	const char *raw = cases[_i][0];
	char clean[64];

	ck_assert_uint_eq(text_clean(clean, sizeof(clean), raw, strlen(raw)), strlen(cases[_i][1]));
	ck_assert_str_eq(clean, cases[_i][1]);
	ck_assert_int_eq(text_is_clean(raw), strcmp(raw, clean) == 0);
	ck_assert(text_is_clean(clean));
}
END_TEST

START_TEST(short_buffer_gets_whole_characters)
{
	static const char *const expected[] = {"", "a", "a", "aö", "aö", "aö", "aö", "aö\\x0a"};
	char clean[16];

	ck_assert_uint_eq(text_clean(NULL, 0, "aö\nb", 5), 8);
	ck_assert_uint_eq(text_clean(clean, (size_t)_i + 1, "aö\nb", 5), 8);
	ck_assert_str_eq(clean, expected[_i]);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("text");

	tcase_add_loop_test(tests, texts_are_cleaned, 0, COUNT_OF(cases));
	tcase_add_loop_test(tests, short_buffer_gets_whole_characters, 0, 8);
	return run_case("text", tests);
}
