#include "config/pattern.h"

#include <string.h>

#include "base/ascii.h"
#include "base/glob.h"
#include "base/source_names.h"

#define SHORTEST_CLUE 3
#define FORTRAN_NAME_BYTES 256

/* Every word that the demanglers print without its being spelled out in the symbol. */
static const char implied_words[] =
	"std allocator basic_string basic_istream basic_ostream basic_iostream char_traits "
	"operator new delete co_await sizeof alignof typeid throw noexcept decltype this "
	"static_cast dynamic_cast const_cast reinterpret_cast volatile restrict transaction_safe "
	"void bool unsigned short int long ull float double wchar_t char8_t char16_t char32_t "
	"__int128 __float128 __vector _Complex _Imaginary _Float16 _Float32x _Float64x _Float128x "
	"bfloat16_t decimal32 decimal64 decimal128 half auto nullptr true false "
	"anonymous namespace lambda unnamed type parm default arg literal abi clone typename class "
	"virtual covariant return thunk construction vtable VTT typeinfo name guard variable for "
	"TLS init wrapper function hidden alias reference temporary template parameter object "
	"initializer module global constructors destructors keyed "
	"immutable const shared inout scope ref ubyte ushort uint ulong real wchar dchar delegate "
	"impl closure shim dyn mut unsafe extern str usize isize f32 f64 "
	"u16 u32 u64 u128 i16 i32 i64 i128";

static bool is_identifier(const char *name)
{
	while (ascii_is_word(*name))
		name++;
	return *name == '\0';
}

static bool is_spelled_out(struct span word)
{
	return word.length >= SHORTEST_CLUE && !ascii_is_digit(word.start[0]) &&
	       memmem(implied_words, sizeof(implied_words), word.start, word.length) == NULL;
}

/* The longest word of a NAME that a matching symbol must contain. */
static struct span find_clue(const char *name)
{
	struct span best = {name, 0};

	while (*name != '\0') {
		struct span word = {name, 0};

		while (ascii_is_word(name[word.length]))
			word.length++;
		if (word.length > best.length && is_spelled_out(word))
			best = word;
		name += MAX_OF(MAX_OF(word.length, glob_set_length(name)), 1);
	}
	return best;
}

static bool parse_address(struct pattern *pattern, struct span name, struct error *err)
{
	if (!span_to_number(name, &pattern->address))
		return fail(err, "'%.*s' is no address: expected hexadecimal digits after 0x",
			    SPAN_SHOWN(name));
	if (pattern->module == NULL)
		return fail(err, "an address needs its file: write %.*s@MODULE", SPAN_SHOWN(name));
	pattern->kind = PATTERN_ADDRESS;
	return true;
}

/* An identifier, or one of its clones, such as zfree.part.0. */
static bool is_plain_symbol(const char *name)
{
	size_t length = 0;

	while (ascii_is_word(name[length]))
		length++;
	return length > 0 && symbol_stem(name, NULL) == length;
}

static bool parse_name(struct pattern *pattern, struct span name, bool takes_symbols,
		       struct arena *arena)
{
	pattern->name = pattern->module == NULL ? pattern->text
						: arena_text(arena, name.start, name.length);
	if (pattern->name == NULL)
		return false;
	if (span_is(name, "*")) {
		pattern->kind = PATTERN_EVERY;
		return true;
	}
	if (takes_symbols ? is_plain_symbol(pattern->name)
			  : is_identifier(pattern->name) && symbol_is_mangled(pattern->name)) {
		pattern->kind = PATTERN_SYMBOL;
		return true;
	}

	const struct span clue = find_clue(pattern->name);

	if (clue.length == 0)
		return true;
	pattern->clue = arena_text(arena, clue.start, clue.length);
	return pattern->clue != NULL;
}

static bool parse(struct pattern *pattern, struct span text, bool takes_symbols,
		  struct arena *arena, struct error *err)
{
	text = span_trim(text);
	if (text.length > PATTERN_MAX_BYTES)
		return fail(err, "a pattern of %zu bytes is too long: the limit is 64 KiB",
			    text.length);
	*pattern = (struct pattern){.text = arena_text(arena, text.start, text.length)};
	if (pattern->text == NULL)
		return fail(err, "out of memory");

	const char *at = strrchr(pattern->text, '@');
	const struct span name = span_trim(
		(struct span){text.start, at != NULL ? (size_t)(at - pattern->text) : text.length});
	struct span digits = name;

	if (name.length == 0)
		return fail(err, "expected a function's name%s",
			    at != NULL ? " before '@'; '*' means every function" : "");
	if (at != NULL) {
		pattern->module = span_trim(span_of(at + 1)).start;
		if (pattern->module[0] == '\0')
			return fail(err, "expected a module's name after '%.*s'", SPAN_SHOWN(text));
	}
	if (span_take(&digits, "0x"))
		return parse_address(pattern, name, err);
	return parse_name(pattern, name, takes_symbols, arena) || fail(err, "out of memory");
}

bool pattern_parse(struct pattern *pattern, struct span text, struct arena *arena,
		   struct error *err)
{
	return parse(pattern, text, false, arena, err);
}

bool pattern_parse_symbol(struct pattern *pattern, struct span text, struct arena *arena,
			  struct error *err)
{
	return parse(pattern, text, true, arena, err);
}

/* People write f(char *) as often as f(char*), and > > as >>. */
static bool equal_but_for_spacing(const char *typed, struct span name)
{
	const char *const end = name.start + name.length;
	char previous = ' ';

	for (const char *at = name.start;; previous = *at++, typed++) {
		const bool name_has_gap = at < end && *at == ' ';
		const bool typed_has_gap = *typed == ' ';

		at += name_has_gap;
		while (*typed == ' ')
			typed++;
		if (at == end || *typed != *at)
			return at == end && *typed == '\0';
		if (name_has_gap != typed_has_gap && ascii_is_word(previous) && ascii_is_word(*at))
			return false;
	}
}

static enum match match_text(const char *typed, struct span name)
{
	if (equal_but_for_spacing(typed, name))
		return MATCH_LITERAL;
	return glob_matches(typed, name) ? MATCH_GLOB : MATCH_NONE;
}

/* Without its module, as the source has it. It yields to a function with just that name. */
static enum match match_last_part(const char *typed, const char *name)
{
	const char *part = name;

	for (const char *at = name; *at != '\0'; at++)
		if ((*at == '.' || *at == ':') && ascii_is_word(at[1]))
			part = at + 1;
	return match_text(typed, span_of(part)) != MATCH_NONE ? MATCH_GLOB : MATCH_NONE;
}

/* Compares in a form that both of Rust's manglings share. Overwrites `name`. */
static enum match match_rust(const char *typed, char *name, enum mangling mangling)
{
	char unified[DEMANGLE_BYTES];
	const size_t length = strlen(typed);
	const char *arguments = strstr(typed, "::<");

	/* v0 spells out the types and the closure's number, so it can tell f::<u8> from f::<u16>.
	 */
	if (length >= sizeof(unified) ||
	    (mangling == MANGLING_RUST_V0 &&
	     (strchr(typed, '#') != NULL ||
	      (arguments != NULL && strncmp(arguments, "::<impl ", strlen("::<impl ")) != 0))))
		return MATCH_NONE;
	memcpy(unified, typed, length + 1);
	source_name_unify_rust(unified);
	source_name_unify_rust(name);
	const enum match found = match_text(unified, span_of(name));

	/* It yields to an exact match, unless it was typed in the shared form. */
	return strcmp(unified, typed) == 0 ? found : MIN_OF(found, MATCH_GLOB);
}

static enum match match_in_language(const char *typed, const char *symbol, char *name)
{
	const enum mangling mangling = symbol_mangling(symbol);

	if (mangling == MANGLING_CXX || !demangle(symbol, DEMANGLE_NAME, name, DEMANGLE_BYTES))
		return MATCH_NONE;
	if (mangling == MANGLING_D || mangling == MANGLING_FORTRAN)
		return match_last_part(typed, name);
	return match_rust(typed, name, mangling);
}

static NOINLINE enum match match_nim(const char *typed, const char *symbol)
{
	char name[DEMANGLE_BYTES];

	if (!source_name_of_nim(symbol, name, sizeof(name)))
		return MATCH_NONE;
	const enum match qualified = match_text(typed, span_of(name));

	if (qualified != MATCH_NONE)
		return qualified;
	return match_text(typed, span_of(strchr(name, '.') + 1)) != MATCH_NONE ? MATCH_GLOB
									       : MATCH_NONE;
}

/* Not inlined, so that its buffer is on the stack only when there is something to demangle. */
static NOINLINE enum match match_demangled(const char *typed, const char *symbol)
{
	static const enum demangle_style styles[] = {DEMANGLE_NAME, DEMANGLE_BARE,
						     DEMANGLE_PARAMETERS, DEMANGLE_FULL};
	char name[DEMANGLE_BYTES];
	enum match best = MATCH_NONE;

	for (size_t i = 0; i < COUNT_OF(styles) && best != MATCH_LITERAL; i++) {
		if (!demangle(symbol, styles[i], name, sizeof(name)))
			break;

		const enum match found = match_text(typed, span_of(name));

		best = MAX_OF(best, found);
	}
	return best != MATCH_NONE ? best : match_in_language(typed, symbol, name);
}

static enum match match_general(const char *typed, const char *symbol)
{
	const struct span whole = span_of(symbol);
	const struct span stem = {symbol, symbol_stem(symbol, NULL)};
	enum match found = match_text(typed, stem);

	if (found == MATCH_NONE && stem.length < whole.length)
		found = match_text(typed, whole);
	if (found != MATCH_NONE)
		return found;
	return symbol_is_mangled(symbol) ? match_demangled(typed, symbol)
					 : match_nim(typed, symbol);
}

static bool has_stem(const char *symbol, const char *stem)
{
	const size_t length = strlen(stem);

	return strncmp(symbol, stem, length) == 0 && symbol_stem(symbol, NULL) == length;
}

enum match pattern_match_symbol(const struct pattern *pattern, const char *symbol)
{
	switch (pattern->kind) {
	case PATTERN_GENERAL:
		if (pattern->clue != NULL && strstr(symbol, pattern->clue) == NULL)
			return MATCH_NONE;
		return match_general(pattern->name, symbol);
	case PATTERN_SYMBOL:
		return has_stem(symbol, pattern->name) || strcmp(symbol, pattern->name) == 0
			       ? MATCH_LITERAL
			       : MATCH_NONE;
	case PATTERN_EVERY:
		return MATCH_GLOB;
	case PATTERN_ADDRESS:
		break;
	}
	return MATCH_NONE;
}

enum match pattern_match_fortran(const struct pattern *pattern, const char *symbol)
{
	struct span name = {symbol, symbol_stem(symbol, NULL)};
	char qualified[FORTRAN_NAME_BYTES];

	if (pattern->kind != PATTERN_GENERAL)
		return MATCH_NONE;
	if (source_name_of_fortran(symbol, qualified, sizeof(qualified))) {
		name = (struct span){qualified, symbol_stem(qualified, NULL)};
		if (span_is(name, pattern->name))
			return MATCH_LITERAL;
		name = span_after(name, (size_t)(strrchr(qualified, ':') + 1 - qualified));
	} else if (name.length > 0 && symbol[name.length - 1] == '_') {
		name.length--;
	}
	return span_is(name, pattern->name) ? MATCH_GLOB : MATCH_NONE;
}

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash != NULL ? slash + 1 : path;
}

/* libglib-2.0.so.0.7400 also matches libglib-2.0.so.0, libglib-2.0.so, libglib-2.0 and libglib. */
static bool may_end_at(const char *at, const char *extension)
{
	if (*at == '\0')
		return true;
	if (extension == NULL)
		return false;
	return at < extension ? at[0] == '-' && ascii_is_digit(at[1]) : at[0] == '.';
}

bool pattern_match_module(const struct pattern *pattern, const char *path)
{
	if (pattern->module == NULL)
		return true;

	const bool is_absolute = pattern->module[0] == '/';
	const char *typed = is_absolute ? pattern->module : base_name(pattern->module);
	const char *base = base_name(path);
	const char *start = is_absolute ? path : base;
	const char *extension = strstr(base, ".so");

	for (const char *end = base + strlen(base); end > base; end--)
		if (may_end_at(end, extension) &&
		    match_text(typed, (struct span){start, (size_t)(end - start)}) != MATCH_NONE)
			return true;
	return false;
}
