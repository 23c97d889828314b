#include "instrument/fragments.h"

#include <string.h>

#include "base/radix_sort.h"
#include "patch/x86/scan.h"

/* The matches whose name stems have one hash: a function and its clones. */
struct family {
	struct rule_match *const *matches;
	const struct keyed *members;
	size_t count;
};

static bool is_fragment(const struct rule_match *match)
{
	enum clone_kind kind = CLONE_NONE;

	if (match->name != NULL && !match->is_dropped && strchr(match->name, '.') != NULL)
		symbol_stem(match->name, &kind);
	return kind == CLONE_FRAGMENT;
}

static struct rule_match *member(const struct family *family, size_t position)
{
	return family->matches[family->members[position].value];
}

static void classify_cold(const struct module *module, const struct family *family,
			  struct rule_match *cold, size_t parent_length)
{
	struct extent extent;
	const bool has_extent = function_holding(module, cold->address, &extent);

	cold->is_dropped = cold->rule->pattern.name == NULL ||
			   strcmp(cold->rule->pattern.name, cold->name) != 0;
	for (size_t i = 0; has_extent && i < family->count; i++) {
		struct rule_match *other = member(family, i);

		if (strncmp(other->name, cold->name, parent_length) == 0 &&
		    other->name[parent_length] == '\0')
			other->cold = extent;
	}
}

static bool has_caller_outside(const struct module *module, struct extent parent, uintptr_t part)
{
	const struct extent *code = module_code_at(module, parent.start);

	return scan_may_branch_to((struct extent){code->start, parent.start}, part) ||
	       scan_may_branch_to((struct extent){parent.end, code->end}, part);
}

/* A part that calls a part has inlined the function's head: that is a new call. */
static bool leads_to(const struct module *module, const struct rule_match *other,
		     const struct rule_match *part, struct extent *extent)
{
	const size_t stem = symbol_stem(part->name, NULL);

	return symbol_stem(other->name, NULL) == stem &&
	       strncmp(other->name, part->name, stem) == 0 &&
	       strstr(other->name + stem, ".part") == NULL && other->address != part->address &&
	       function_holding(module, other->address, extent) &&
	       scan_may_branch_to(*extent, part->address);
}

static void classify_part(const struct module *module, const struct family *family,
			  struct rule_match *part)
{
	struct extent extent;

	for (size_t i = 0; i < family->count; i++) {
		if (!leads_to(module, member(family, i), part, &extent))
			continue;
		if (part->parent.end != 0 && part->parent.start != extent.start)
			part->refusal = "several copies of its function go on in this part, so "
					"a call would count twice";
		part->parent = extent;
	}
	/* An allocator's part is refused for its arguments: no need, if it is never called anew. */
	if (part->parent.end != 0 && rule_has_heap(part->rule->kind))
		part->is_dropped = !has_caller_outside(module, part->parent, part->address);
}

static void classify_family(const struct module *module, const struct family *family)
{
	for (size_t i = 0; i < family->count; i++) {
		struct rule_match *match = member(family, i);

		if (!is_fragment(match))
			continue;
		const char *cold = strstr(match->name + symbol_stem(match->name, NULL), ".cold");

		if (cold != NULL)
			classify_cold(module, family, match, (size_t)(cold - match->name));
		else
			classify_part(module, family, match);
	}
}

static uint32_t hash_of_stem(const char *symbol)
{
	uint32_t hash = 0;

	for (size_t length = symbol_stem(symbol, NULL); length > 0; length--)
		hash = hash * 31 + (uint8_t)*symbol++;
	return hash;
}

void fragments_classify(struct instrument_pass *pass, const struct module *module,
			struct rule_match *matches)
{
	size_t count = 0;
	bool has_fragment = false;

	for (const struct rule_match *match = matches; match; match = match->next) {
		has_fragment = has_fragment || is_fragment(match);
		count++;
	}
	if (!has_fragment)
		return;
	struct rule_match **named = pass_scratch(pass, count, sizeof(struct rule_match *));
	struct keyed *keys = pass_scratch(pass, 2 * count, sizeof(*keys));

	count = 0;
	for (struct rule_match *match = matches; match; match = match->next) {
		if (named == NULL || keys == NULL) {
			match->is_dropped |= is_fragment(match);
		} else if (match->name != NULL && !match->is_dropped) {
			keys[count] = (struct keyed){hash_of_stem(match->name), (uint32_t)count};
			named[count++] = match;
		}
	}
	keys = radix_sort(keys, keys + count, count);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && keys[end].key == keys[first].key)
			end++;
		classify_family(module, &(struct family){named, keys + first, end - first});
	}
}
