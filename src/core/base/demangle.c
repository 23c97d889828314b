#include "base/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <string.h>

#include "base/ascii.h"
#include "base/source_names.h"

/* libiberty refuses C++ symbols beyond 1 KiB, to bound its stack. Rust's are often longer. */
#define LONGEST_SYMBOL 4096

struct sink {
	char *text;
	size_t length, capacity;
	bool overflowed;
};

static enum clone_kind kind_of_suffix(const char *word, size_t length)
{
	static const struct {
		char word[12];
		enum clone_kind kind;
	} suffixes[] = {
		{"cold", CLONE_FRAGMENT},      {"part", CLONE_FRAGMENT},
		{"constprop", CLONE_CHANGED},  {"isra", CLONE_CHANGED},
		{"clone", CLONE_CHANGED},      {"specialized", CLONE_CHANGED},
		{"argprom", CLONE_CHANGED},    {"argelim", CLONE_CHANGED},
		{"lto_priv", CLONE_RENAMED},   {"llvm", CLONE_RENAMED},
		{"localalias", CLONE_RENAMED}, {"__uniq", CLONE_RENAMED},
	};
	size_t digits = 0;

	while (digits < length && ascii_is_digit(word[digits]))
		digits++;
	if (digits == length)
		return length > 0 ? CLONE_RENAMED : CLONE_NONE;
	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		if (strlen(suffixes[i].word) == length && !memcmp(suffixes[i].word, word, length))
			return suffixes[i].kind;
	return CLONE_NONE;
}

/* Only known suffixes count, since Go's and Rust's symbols have dots of their own. */
size_t symbol_stem(const char *symbol, enum clone_kind *kind)
{
	size_t length = strlen(symbol);
	const char *version = memchr(symbol, '@', length);
	enum clone_kind farthest = CLONE_NONE;
	const char *dot;

	length = version != NULL ? (size_t)(version - symbol) : length;
	while ((dot = memrchr(symbol, '.', length)) != NULL && dot > symbol) {
		const size_t before = (size_t)(dot - symbol);
		const enum clone_kind found = kind_of_suffix(dot + 1, length - before - 1);

		if (found == CLONE_NONE)
			break;
		farthest = MAX_OF(farthest, found);
		length = before;
	}
	if (kind != NULL)
		*kind = farthest;
	return length;
}

bool symbol_is_mangled(const char *symbol)
{
	if (symbol[0] != '_')
		return false;
	if (symbol[1] == '_')
		return strstr(symbol + 2, "_MOD_") != NULL;
	if (symbol[1] == 'D')
		return ascii_is_digit(symbol[2]) || strcmp(symbol, "_Dmain") == 0;
	return symbol[1] == 'Z' || symbol[1] == 'R';
}

enum mangling symbol_mangling(const char *symbol)
{
	const size_t hash = strlen("17h0123456789abcdefE");

	if (!symbol_is_mangled(symbol))
		return MANGLING_NONE;
	if (symbol[1] != 'Z')
		return symbol[1] == 'R'   ? MANGLING_RUST_V0
		       : symbol[1] == 'D' ? MANGLING_D
					  : MANGLING_FORTRAN;
	const size_t length = symbol_stem(symbol, NULL);

	return length > hash && strncmp(symbol + length - hash, "17h", 3) == 0 &&
			       symbol[length - 1] == 'E'
		       ? MANGLING_RUST_LEGACY
		       : MANGLING_CXX;
}

static void append(const char *piece, size_t length, void *opaque)
{
	struct sink *sink = opaque;

	if (length >= sink->capacity - sink->length) {
		sink->overflowed = true;
		return;
	}
	memcpy(sink->text + sink->length, piece, length);
	sink->length += length;
}

static bool ends_with_operator(const char *start, const char *end)
{
	const size_t length = strlen("operator");

	return (size_t)(end - start) >= length && memcmp(end - length, "operator", length) == 0;
}

/* Past the '>' that closes the list at `open`. Rust's "->" closes nothing. */
static const char *skip_arguments(const char *open)
{
	size_t depth = 0;

	for (; *open != '\0'; open++) {
		if (*open == '<')
			depth++;
		else if (*open == '>' && open[-1] != '-' && --depth == 0)
			return open + 1;
	}
	return open;
}

static void strip_arguments_and_tags(char *name)
{
	char *out = name;

	for (const char *in = name; *in != '\0';) {
		if (*in == '<' && ends_with_operator(name, out)) {
			*out++ = *in++;
			while (*in == '=' || *in == '>' || (*in == '<' && in[-1] == '<'))
				*out++ = *in++;
		} else if (*in == '<' && in > name) {
			/* Rust writes f::<T>, and C++ writes operator< <T>. */
			while (out > name && (out[-1] == ':' || out[-1] == ' '))
				out--;
			in = skip_arguments(in);
		} else if (strncmp(in, "[abi:", strlen("[abi:")) == 0 && strchr(in, ']') != NULL) {
			in = strchr(in, ']') + 1;
		} else {
			*out++ = *in++;
		}
	}
	*out = '\0';
}

static bool run_demanglers(const char *stem, enum demangle_style style, struct sink *sink)
{
	const bool is_full = style == DEMANGLE_FULL;
	const int parameters = style == DEMANGLE_PARAMETERS ? DMGL_PARAMS | DMGL_RET_DROP : 0;

	/* Rust goes first: its older symbols are valid C++ ones too. */
	if (rust_demangle_callback(stem, is_full && stem[1] == 'Z' ? DMGL_VERBOSE : 0, append,
				   sink))
		return true;
	sink->length = 0;
	sink->overflowed = false;
	return cplus_demangle_v3_callback(stem, DMGL_ANSI | (is_full ? DMGL_PARAMS : parameters),
					  append, sink) != 0;
}

static bool demangle_d(const char *stem, enum demangle_style style, char *name, size_t capacity)
{
	if (!source_name_of_d(stem, name, capacity))
		return false;
	if (style == DEMANGLE_NAME || style == DEMANGLE_BARE)
		source_name_shorten_d(name);
	return true;
}

bool demangle(const char *symbol, enum demangle_style style, char *name, size_t capacity)
{
	if (!symbol_is_mangled(symbol) || capacity == 0)
		return false;

	const size_t length = symbol_stem(symbol, NULL);
	struct sink sink = {.text = name, .capacity = capacity};
	char stem[LONGEST_SYMBOL];

	if (length >= sizeof(stem))
		return false;
	memcpy(stem, symbol, length);
	stem[length] = '\0';
	if (symbol_mangling(stem) == MANGLING_D)
		return demangle_d(stem, style, name, capacity);
	if (symbol_mangling(stem) == MANGLING_FORTRAN)
		return source_name_of_fortran(stem, name, capacity);
	if (!run_demanglers(stem, style, &sink) || sink.overflowed || sink.length == 0)
		return false;
	name[sink.length] = '\0';
	if (style == DEMANGLE_BARE)
		strip_arguments_and_tags(name);
	return true;
}
