#include <fnmatch.h>
#include <string.h>

#include "base/glob.h"
#include "config/pattern.h"
#include "run_case.h"

#define PUSH_BACK "_ZNSt6vectorIiSaIiEE9push_backERKi"
#define RUST_LEGACY "_ZN4shop4cart3add17h0123456789abcdefE"
#define RUST_GENERIC "_RINvCs1234_4shop5totalmEB2_"

static struct arena arena;
static struct error err;

static struct pattern parsed(const char *text)
{
	struct pattern pattern;

	ck_assert_msg(pattern_parse(&pattern, span_of(text), &arena, &err), "%s", err.text);
	return pattern;
}

static const struct {
	const char *pattern, *symbol;
	enum match expected;
} symbols[] = {
	{"malloc", "malloc", MATCH_LITERAL},
	{"malloc", "xmalloc", MATCH_NONE},
	{"malloc", "Malloc", MATCH_NONE},
	{"memcpy", "memcpy@@GLIBC_2.14", MATCH_LITERAL},
	{"*alloc", "calloc", MATCH_GLOB},
	{"[cm]alloc", "realloc", MATCH_NONE},
	{"[cm]alloc", "calloc", MATCH_GLOB},
	{"*", "anything", MATCH_GLOB},
	{"0x10@app", "0x10", MATCH_NONE},
	{"get", "get.constprop.0.isra.0", MATCH_LITERAL},
	{"get", "get.part.0", MATCH_LITERAL},
	{"get.isra.0", "get.isra.0", MATCH_LITERAL},
	{"get.isra.0", "get.isra.1", MATCH_NONE},
	{"main", "main.handler", MATCH_NONE},
	{"_Znwm", "_Znwm.cold", MATCH_LITERAL},
	{"_Znwm", "_ZnwmRKSt9nothrow_t", MATCH_NONE},
	{"operator new", "_Znwm", MATCH_LITERAL},
	{"operator new", "_Znam", MATCH_NONE},
	{"operatornew", "_Znwm", MATCH_NONE},
	{"operator new[]", "_Znam", MATCH_LITERAL},
	{"operator new []", "_Znam", MATCH_LITERAL},
	{"operator new[]", "_Znwm", MATCH_NONE},
	{"operator new(unsigned long)", "_ZnwmRKSt9nothrow_t", MATCH_NONE},
	{"helper", "_ZL6helperi", MATCH_LITERAL},
	{"helper(int)", "_ZL6helperi.constprop.0", MATCH_LITERAL},
	{"get", "_ZN4Pool3getEm", MATCH_NONE},
	{"Pool::*", "_ZN4Pool3getEm", MATCH_GLOB},
	{"Pool::Pool", "_ZN4PoolC2Ev", MATCH_LITERAL},
	{"Pool::~Pool", "_ZN4PoolD1Ev", MATCH_LITERAL},
	{"f(char *)", "_Z1fPc", MATCH_LITERAL},
	{"f(char*)", "_Z1fPPc", MATCH_GLOB},
	{"make", "_Z4makeIiEPT_v", MATCH_LITERAL},
	{"make<int>", "_Z4makeIiEPT_v", MATCH_LITERAL},
	{"make<long>", "_Z4makeIiEPT_v", MATCH_NONE},
	{"make<int>()", "_Z4makeIiEPT_v", MATCH_LITERAL},
	{"int* make<int>()", "_Z4makeIiEPT_v", MATCH_LITERAL},
	{"title", "_Z5titleB5cxx11v", MATCH_LITERAL},
	{"operator<<", "_ZlsIiEvR1AT_", MATCH_LITERAL},
	{"operator<", "_ZltIiEvR1AT_", MATCH_LITERAL},
	{"A::operator->", "_ZN1AIiEptEv", MATCH_LITERAL},
	{"std::vector::push_back", PUSH_BACK, MATCH_LITERAL},
	{"std::vector<int,std::allocator<int>>::push_back", PUSH_BACK, MATCH_LITERAL},
	{"*allocator*", PUSH_BACK, MATCH_GLOB},
	{"(anonymous namespace)::f", "_ZN12_GLOBAL__N_11fEv", MATCH_LITERAL},
	{"shop::cart::add", RUST_LEGACY, MATCH_LITERAL},
	{"shop::cart::add", RUST_LEGACY ".llvm.123", MATCH_LITERAL},
	{"shop::cart::add::h0123456789abcdef", RUST_LEGACY, MATCH_LITERAL},
	{"shop::cart::add::h1123456789abcdef", RUST_LEGACY, MATCH_NONE},
	{"shop::total", RUST_GENERIC, MATCH_LITERAL},
	{"shop::total::<u32>", RUST_GENERIC, MATCH_LITERAL},
};

START_TEST(names_match_symbols)
{
	const struct pattern pattern = parsed(symbols[_i].pattern);

	ck_assert_int_eq(pattern_match_symbol(&pattern, symbols[_i].symbol), symbols[_i].expected);
}
END_TEST

START_TEST(limited_name_passes_over_cxx_overloads)
{
	struct pattern pattern = parsed("free");

	ck_assert_int_eq(pattern_match_symbol(&pattern, "_Z4freeP4Node"), MATCH_LITERAL);
	ck_assert(pattern_parse_symbol(&pattern, span_of("free"), &arena, &(struct error){0}));
	ck_assert_int_eq(pattern_match_symbol(&pattern, "_Z4freeP4Node"), MATCH_NONE);
	ck_assert_int_eq(pattern_match_symbol(&pattern, "free.lto_priv.0"), MATCH_LITERAL);
	ck_assert_int_eq(pattern_match_symbol(&pattern, "freeze"), MATCH_NONE);
}
END_TEST

static const struct {
	const char *pattern, *path;
	bool expected;
} modules[] = {
	{"f", "/bin/app", true},
	{"f@libc", "/lib/libc.so.6", true},
	{"f@libc.so", "/lib/libc.so.6", true},
	{"f@libc.so.6", "libc.so.6", true},
	{"f@libc", "/lib/libcap.so.2", false},
	{"f@libc", "/libc/libm.so.6", false},
	{"f@libglib", "/lib/libglib-2.0.so.0", true},
	{"f@libstdc++", "/lib/libstdc++.so.6.0.30", true},
	{"f@lib*3", "/lib/libsqlite3.so.0", true},
	{"f@redis", "/bin/redis-server", false},
	{"f@lua5", "/bin/lua5.4", false},
	{"f@./app", "/home/app", true},
	{"f@/opt/*/app", "/opt/one/app", true},
	{"f@/opt/app", "/usr/app", false},
	{"f@app", "", false},
};

START_TEST(modules_match_paths)
{
	const struct pattern pattern = parsed(modules[_i].pattern);

	ck_assert_int_eq(pattern_match_module(&pattern, modules[_i].path), modules[_i].expected);
}
END_TEST

START_TEST(address_is_read)
{
	const struct pattern pattern = parsed(" 0X1f2A@lua5.4 ");

	ck_assert_int_eq(pattern.kind, PATTERN_ADDRESS);
	ck_assert_ptr_null(pattern.name);
	ck_assert_uint_eq(pattern.address, 0x1f2a);
	ck_assert_str_eq(pattern.module, "lua5.4");
}
END_TEST

static const char *const bad_patterns[][2] = {
	{"", "function's name"},    {"@libc", "before '@'"},
	{"f@", "module's name"},    {"0x10", "0x10@MODULE"},
	{"0xg@app", "hexadecimal"}, {"0x10000000000000000@app", "no address"},
};

START_TEST(bad_pattern_is_explained)
{
	struct pattern pattern;

	ck_assert(!pattern_parse(&pattern, span_of(bad_patterns[_i][0]), &arena, &err));
	ck_assert_msg(strstr(err.text, bad_patterns[_i][1]) != NULL, "%s", err.text);
}
END_TEST

static const struct {
	const char *symbol;
	size_t stem;
	enum clone_kind kind;
} clones[] = {
	{"f", 1, CLONE_NONE},
	{"f.lto_priv.0", 1, CLONE_RENAMED},
	{"f.constprop.0.isra.0", 1, CLONE_CHANGED},
	{"f.part.0.constprop.0", 1, CLONE_FRAGMENT},
	{"f.isra.0.cold", 1, CLONE_FRAGMENT},
	{"fmt.Println", 11, CLONE_NONE},
	{"__x86.get_pc_thunk.bx", 21, CLONE_NONE},
	{".cold", 5, CLONE_NONE},
	{"f.", 2, CLONE_NONE},
};

START_TEST(clone_suffixes_are_told_apart)
{
	enum clone_kind kind;

	ck_assert_uint_eq(symbol_stem(clones[_i].symbol, &kind), clones[_i].stem);
	ck_assert_int_eq(kind, clones[_i].kind);
}
END_TEST

START_TEST(monstrous_symbols_stay_mangled)
{
	static char symbol[100000] = "_Z1f";
	char name[DEMANGLE_BYTES];

	ck_assert(!demangle(PUSH_BACK, DEMANGLE_NAME, name, 20));
	ck_assert(!demangle("_Z", DEMANGLE_NAME, name, sizeof(name)));
	memset(symbol + 4, 'P', sizeof(symbol) - 6);
	symbol[sizeof(symbol) - 2] = 'i';
	ck_assert(!demangle(symbol, DEMANGLE_FULL, name, sizeof(name)));
}
END_TEST

static void random_text(char *text, size_t capacity, const char *const *pieces, size_t count)
{
	text[0] = '\0';
	for (long left = random() % 6; left > 0; left--)
		strncat(text, pieces[(size_t)random() % count], capacity - strlen(text) - 1);
}

START_TEST(globs_agree_with_fnmatch)
{
	static const char *const parts[] = {"a",    "b",    "c",     "-",    "]",    "*",   "?",
					    "[ab]", "[!a]", "[a-c]", "[]a]", "[a-]", "\\*", "\\["};
	static const char *const letters[] = {"a", "b", "c", "d", "-", "]", "[", "*"};
	char glob[64];
	char text[64];
	int matches = 0;

	srandom(1);
	for (int round = 0; round < 200000; round++) {
		random_text(glob, sizeof(glob), parts, COUNT_OF(parts));
		random_text(text, sizeof(text), letters, COUNT_OF(letters));

		const bool expected = fnmatch(glob, text, 0) == 0;

		if (glob_matches(glob, span_of(text)) != expected)
			ck_abort_msg("'%s' against '%s'", glob, text);
		matches += expected;
	}
	ck_assert_int_gt(matches, 1000);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("pattern");

	tcase_add_loop_test(tests, names_match_symbols, 0, COUNT_OF(symbols));
	tcase_add_test(tests, limited_name_passes_over_cxx_overloads);
	tcase_add_loop_test(tests, modules_match_paths, 0, COUNT_OF(modules));
	tcase_add_test(tests, address_is_read);
	tcase_add_loop_test(tests, bad_pattern_is_explained, 0, COUNT_OF(bad_patterns));
	tcase_add_loop_test(tests, clone_suffixes_are_told_apart, 0, COUNT_OF(clones));
	tcase_add_test(tests, monstrous_symbols_stay_mangled);
	tcase_add_test(tests, globs_agree_with_fnmatch);
	return run_case("pattern", tests);
}
