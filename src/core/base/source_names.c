#include "base/source_names.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#include "base/ascii.h"
#include "base/span.h"

/* Appends to `name`, or returns false. */
static bool append(char *name, size_t capacity, struct span piece)
{
	const size_t length = strlen(name);

	if (piece.length >= capacity - length)
		return false;
	memcpy(name + length, piece.start, piece.length);
	name[length + piece.length] = '\0';
	return true;
}

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static struct span between(const char *start, const char *end)
{
	return (struct span){start, (size_t)(end - start)};
}

/* ---- D ---- */

/* libiberty's own xmalloc would print and exit, inside the profiled program. */
static void *out_of_memory[5];

void *xrealloc(void *block, size_t size)
{
	void *grown = realloc(block, MAX_OF(size, 1));

	if (grown == NULL)
		__builtin_longjmp(out_of_memory, 1);
	return grown;
}

void *xmalloc(size_t size)
{
	return xrealloc(NULL, size);
}

bool source_name_of_d(const char *symbol, char *name, size_t capacity)
{
	if (__builtin_setjmp(out_of_memory) != 0)
		return false;
	char *whole = dlang_demangle(symbol, DMGL_DLANG);

	name[0] = '\0';
	const bool fits = whole != NULL && append(name, capacity, span_of(whole));

	free(whole);
	return fits;
}

void source_name_shorten_d(char *name)
{
	struct span template = {name, 0};
	char *part = name;
	char *out = name;
	size_t depth = 0;

	for (const char *in = name; *in != '\0'; in++) {
		if (*in == '(' || *in == ')') {
			depth += *in == '(' ? 1 : -(size_t)(depth > 0);
		} else if (depth > 0) {
			continue;
		} else if (*in == '!') {
			template = between(part, out);
		} else if (*in == ' ' && in[-(in > name)] == ')') {
			break; /* const and the like follow */
		} else if (*in == '.' && template.length > 0 &&
			   strncmp(in + 1, template.start, template.length) == 0 &&
			   !ascii_is_word(in[1 + template.length])) {
			/* A function template is a template with one member of its own name. */
			in += template.length;
			template.length = 0;
		} else {
			*out++ = *in;
			part = *in == '.' ? out : part;
		}
	}
	*out = '\0';
}

/* ---- Fortran ---- */

bool source_name_of_fortran(const char *symbol, char *name, size_t capacity)
{
	const char *mark = starts_with(symbol, "__") ? strstr(symbol + 2, "_MOD_") : NULL;

	name[0] = '\0';
	return mark != NULL && append(name, capacity, between(symbol + 2, mark)) &&
	       append(name, capacity, span_of("::")) &&
	       append(name, capacity, span_of(mark + strlen("_MOD_")));
}

/* ---- Nim ---- */

/* An operator is spelled in words, with a final underscore. */
static bool append_nim_operator(char *name, size_t capacity, struct span words)
{
	/* Each sign, then its word. */
	static const char signs[][12] = {
		"$dollar", "%percent", "&amp",   "^roof", "!emark", "?qmark", "*star",
		"+plus",   "-minus",   "/slash", "=eq",   "<lt",    ">gt",    "~tilde",
		":colon",  ".dot",     "@at",    "|bar",  "[X5B",   "]X5D",   "\\backslash"};

	while (words.length > 0) {
		size_t i = 0;

		while (i < COUNT_OF(signs) && !span_take(&words, signs[i] + 1))
			i++;
		if (i == COUNT_OF(signs))
			break;
		if (!append(name, capacity, (struct span){signs[i], 1}))
			return false;
	}
	return append(name, capacity, words);
}

bool source_name_of_nim(const char *symbol, char *name, size_t capacity)
{
	const char *mark = strstr(symbol, "__");
	const char *number = strrchr(symbol, '_');

	if (mark == NULL || mark == symbol)
		return false;
	const bool is_operator = mark[2] == '_';
	const char *module = mark + 2 + is_operator;
	/* Nim 2 writes a u before the number. */
	const char *digits = number + 1 + (number[1] == 'u');

	if (number <= module || *digits == '\0' || digits[strspn(digits, "0123456789")] != '\0')
		return false;
	/* Z stands for the slashes in the module's path. */
	for (const char *at = module; at < number; at++)
		module = *at == 'Z' ? at + 1 : module;
	name[0] = '\0';
	return append(name, capacity, between(module, number)) &&
	       append(name, capacity, span_of(".")) &&
	       (is_operator ? append_nim_operator : append)(name, capacity, between(symbol, mark));
}

/* ---- Rust ---- */

/* The '>' that closes the '<' at `open`, or the end. "->" closes nothing. */
static char *closing_bracket(char *open)
{
	for (size_t depth = 0; *open != '\0'; open++)
		if (*open == '<')
			depth++;
		else if (*open == '>' && open[-1] != '-' && --depth == 0)
			break;
	return open;
}

static void cut(char *start, const char *end)
{
	memmove(start, end, strlen(end) + 1);
}

static void drop_generic_arguments(char *name)
{
	for (char *at = name; (at = strchr(at, '<')) != NULL;) {
		const bool follows_path = at - name >= 2 && at[-1] == ':';
		const char *end = closing_bracket(at);

		if (at == name || starts_with(at, "<impl ") ||
		    !(follows_path || ascii_is_word(at[-1]))) {
			at++;
			continue;
		}
		at -= follows_path ? 2 : 0;
		cut(at, end + (*end != '\0'));
	}
}

static void reverse(char *start, char *end)
{
	while (start < --end) {
		const char first = *start;

		*start++ = *end;
		*end = first;
	}
}

/* m::<impl Trait for T>::f becomes <T as Trait>::f, and m::<impl T>::f becomes <T>::f. */
static void rewrite_impl(char *name)
{
	char *impl = strstr(name, "<impl ");

	if (impl == NULL)
		return;
	name[0] = '<';
	cut(name + 1, impl + strlen("<impl "));
	char *joint = strstr(name, " for ");
	char *end = closing_bracket(name);

	if (joint == NULL || joint > end)
		return;
	cut(joint, joint + 1);
	end--;
	memcpy(joint, (char[]){' ', 's', 'a', ' '}, 4);
	/* Reversing the whole, after each of its parts, swaps the parts. */
	reverse(name + 1, joint);
	reverse(joint + 4, end);
	reverse(name + 1, end);
}

/* {{closure}} and {closure#0} become {closure}. */
static void rewrite_closures(char *name)
{
	for (char *at = name; (at = strstr(at, "{closure")) != NULL; at++) {
		char *rest = at + strlen("{closure");

		if (at > name && at[-1] == '{' && starts_with(rest, "}}")) {
			cut(rest, rest + 1);
			cut(at - 1, at);
		} else if (*rest == '#') {
			cut(rest, rest + 1 + strspn(rest + 1, "0123456789"));
		}
	}
}

void source_name_unify_rust(char *name)
{
	drop_generic_arguments(name);
	rewrite_impl(name);
	rewrite_closures(name);
	if (name[0] != '<')
		return;
	char *end = closing_bracket(name);
	const char *trait = strstr(name, " as ");

	if (*end != '\0' && (trait == NULL || trait > end)) {
		cut(end, end + 1);
		cut(name, name + 1);
	}
}
