#include "instrument/variants.h"

#include <string.h>

#include "base/ascii.h"
#include "base/demangle.h"
#include "base/span.h"
#include "instrument/x86/imports.h"
#include "patch/x86/decode.h"

/* A forwarder sets up a few arguments at most. */
#define MAX_DECODED 64

/* Where one match always hands its call. */
struct forwarding {
	struct rule_match *to; /* NULL if it does the work itself */
	struct extent function;
	bool is_direct;
};

/* Past "h-16_" or "v0_n24_", the adjustment that a thunk makes; NULL if there is none. */
static const char *skip_call_offset(const char *at)
{
	if (at == NULL || (*at != 'h' && *at != 'v'))
		return NULL;
	for (int numbers = *at++ == 'h' ? 1 : 2; numbers > 0; numbers--) {
		at += *at == 'n';
		while (ascii_is_digit(*at))
			at++;
		if (*at++ != '_')
			return NULL;
	}
	return at;
}

/* What follows "_Z" in the symbol of a thunk's method, or NULL for any other symbol. */
static const char *thunk_encoding(const char *symbol)
{
	if (symbol[0] != '_' || symbol[1] != 'Z' || symbol[2] != 'T')
		return NULL;
	return symbol[3] == 'c' ? skip_call_offset(skip_call_offset(symbol + 4))
				: skip_call_offset(symbol + 3);
}

/* The part of a symbol that names its source function. */
static struct span source_name(const char *symbol)
{
	const char *end = symbol + symbol_stem(symbol, NULL);
	const char *start = thunk_encoding(symbol);

	if (start == NULL || start > end)
		start = strncmp(symbol, "_Z", 2) == 0 ? symbol + 2 : symbol;
	return (struct span){start, (size_t)(end - start)};
}

/* The digit of C1, CI2 or D0, or of a name that happens to look so. */
static bool may_number_variant(struct span name, size_t at)
{
	const char before = at > 0 ? name.start[at - 1] : '\0';

	return (before == 'C' || before == 'D' || before == 'I') && ascii_is_digit(name.start[at]);
}

uint32_t variant_hash(const char *symbol)
{
	const struct span name = source_name(symbol);
	uint32_t hash = 0;

	for (size_t i = 0; i < name.length; i++)
		if (!may_number_variant(name, i))
			hash = hash * 31 + (uint8_t)name.start[i];
	return hash;
}

bool variant_of_thunk(const char *symbol, char *method, size_t capacity)
{
	const char *encoding = thunk_encoding(symbol);

	if (encoding == NULL || strlen(encoding) + sizeof("_Z") > capacity)
		return false;
	memcpy(method, "_Z", sizeof("_Z"));
	memcpy(method + strlen("_Z"), encoding, strlen(encoding) + 1);
	return true;
}

/* Without the words that say that it is a thunk. */
static bool demangle_source(const char *symbol, char name[DEMANGLE_BYTES])
{
	char method[VARIANT_SYMBOL_BYTES];

	return demangle(variant_of_thunk(symbol, method, sizeof(method)) ? method : symbol,
			DEMANGLE_NAME, name, DEMANGLE_BYTES);
}

static NOINLINE bool demangle_alike(const char *a, const char *b)
{
	char first[DEMANGLE_BYTES];
	char second[DEMANGLE_BYTES];

	return demangle_source(a, first) && demangle_source(b, second) &&
	       strcmp(first, second) == 0;
}

bool variants_share_source(const char *a, const char *b)
{
	const struct span first = source_name(a);
	const struct span second = source_name(b);
	size_t differences = 0;

	if (first.length != second.length)
		return false;
	for (size_t i = 0; i < first.length; i++)
		if (first.start[i] != second.start[i] &&
		    (++differences > 1 || !may_number_variant(first, i)))
			return false;
	return differences == 0 || demangle_alike(a, b);
}

void variant_add_forwarder(struct instrument_pass *pass, struct rule_match *match,
			   struct extent from)
{
	for (const struct forwarder *known = match->forwarders; known; known = known->next)
		if (known->span.start == from.start)
			return;
	struct forwarder *added = pass_scratch(pass, 1, sizeof(*added));

	if (added == NULL)
		return;
	*added = (struct forwarder){match->forwarders, from};
	match->forwarders = added;
}

/* Link-time optimisation gives static functions of different files one stem, as in f.lto_priv.1. */
static bool may_continue_in(const struct rule_match *from, const struct rule_match *to)
{
	enum clone_kind from_kind;
	enum clone_kind to_kind;

	if (to->rule != from->rule || to->address == from->address)
		return false;
	symbol_stem(from->name, &from_kind);
	symbol_stem(to->name, &to_kind);
	return to_kind != CLONE_FRAGMENT && from_kind != CLONE_FRAGMENT &&
	       (symbol_is_mangled(to->name) || to_kind == CLONE_CHANGED ||
		(from_kind == CLONE_NONE && to_kind == CLONE_NONE));
}

/* The member of the family that a call or a jump of `from` enters, or NULL. */
static struct rule_match *callee_of(const struct module *module, const struct rule_match *from,
				    const struct insn *insn, struct rule_match *const *family,
				    size_t count)
{
	const bool is_direct = insn->kind == INSN_CALL || insn->kind == INSN_JUMP;
	const char *import = import_called_by(module, insn);

	for (size_t i = 0; i < count; i++) {
		const bool is_entered = (is_direct && family[i]->address == insn->target) ||
					(import != NULL && strcmp(import, family[i]->name) == 0);

		if (is_entered && may_continue_in(from, family[i]) &&
		    variants_share_source(from->name, family[i]->name))
			return family[i];
	}
	return NULL;
}

/*
 * Only the code before the first branch is read. A function that called itself there would never
 * return, so such a call is no recursion.
 */
static struct forwarding find_forwarding(const struct module *module, const struct rule_match *from,
					 struct rule_match *const *family, size_t count)
{
	struct forwarding found = {0};
	uintptr_t at = from->address;
	struct insn insn;

	if (!function_holding(module, at, &found.function))
		return found;
	for (int i = 0; i < MAX_DECODED && at < found.function.end; i++, at = insn_end(&insn)) {
		if (!decode((const uint8_t *)at, found.function.end - at, at, &insn))
			break;
		if (insn.kind == INSN_OTHER || insn.kind == INSN_NOP)
			continue;
		found.to = callee_of(module, from, &insn, family, count);
		found.is_direct = found.to != NULL && found.to->address == insn.target;
		if (found.to != NULL || !insn_is_call(&insn))
			break;
	}
	return found;
}

static bool has_rival(const struct rule_match *from, struct rule_match *const *family, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (may_continue_in(from, family[i]))
			return true;
	return false;
}

/* A match whose call went on, uncounted, in a dropped one would be counted again further on. */
static void drop_forwarders_to_dropped(struct rule_match *const *family,
				       const struct forwarding *forwardings, size_t count)
{
	for (bool is_changed = true; is_changed;) {
		is_changed = false;
		for (size_t i = 0; i < count; i++)
			if (forwardings[i].to != NULL && forwardings[i].to->is_dropped &&
			    !family[i]->is_dropped)
				is_changed = family[i]->is_dropped = true;
	}
}

void variants_classify(struct instrument_pass *pass, const struct module *module,
		       struct rule_match *const *family, size_t count)
{
	struct forwarding *forwardings = NULL;

	for (size_t i = 0; i < count; i++) {
		struct rule_match *from = family[i];

		/* An allocator's nested calls are told apart as they happen. */
		if (!rule_counts_calls(from->rule->kind) || from->is_ifunc ||
		    !has_rival(from, family, count))
			continue;
		if (forwardings == NULL)
			forwardings = pass_scratch(pass, count, sizeof(*forwardings));
		if (forwardings == NULL)
			return;
		forwardings[i] = find_forwarding(module, from, family, count);
		/* A thunk leaves no frame, so its method's probe sees the same callers. */
		if (forwardings[i].to != NULL)
			from->is_dropped =
				!forwardings[i].is_direct || thunk_encoding(from->name) != NULL;
	}
	if (forwardings == NULL)
		return;
	drop_forwarders_to_dropped(family, forwardings, count);
	for (size_t i = 0; i < count; i++) {
		if (forwardings[i].to == NULL || family[i]->is_dropped)
			continue;
		/* Each alias has a match of its own, and any of them may be the one that is kept.
		 */
		for (size_t k = 0; k < count; k++)
			if (family[k]->address == forwardings[i].to->address)
				variant_add_forwarder(pass, family[k], forwardings[i].function);
	}
}
