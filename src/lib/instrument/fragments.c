#include "instrument/fragments.h"

#include <string.h>

#include "base/radix_sort.h"
#include "instrument/variants.h"
#include "patch/x86/scan.h"

/* The matches whose symbols have one hash: a function with its variants and clones. */
struct family {
	struct rule_match *const *matches;
	size_t count;
};

static bool is_fragment(const struct rule_match *match)
{
	enum clone_kind kind = CLONE_NONE;

	if (match->name != NULL && !match->is_dropped)
		symbol_stem(match->name, &kind);
	return kind == CLONE_FRAGMENT;
}

static void classify_cold(const struct module *module, const struct family *family,
			  struct rule_match *cold, size_t parent_length)
{
	struct extent extent;
	const bool has_extent = function_holding(module, cold->address, &extent);

	cold->is_dropped = cold->rule->pattern.name == NULL ||
			   strcmp(cold->rule->pattern.name, cold->name) != 0;
	for (size_t i = 0; has_extent && i < family->count; i++) {
		struct rule_match *other = family->matches[i];

		if (strncmp(other->name, cold->name, parent_length) == 0 &&
		    other->name[parent_length] == '\0')
			other->cold = extent;
	}
}

/* Whether something other than its one forwarder may enter the part. */
static bool has_other_caller(const struct module *module, const struct rule_match *part)
{
	const struct extent parent = part->forwarders->span;
	const struct extent *code = module_code_at(module, parent.start);

	return scan_may_branch_to((struct extent){code->start, parent.start}, part->address) ||
	       scan_may_branch_to((struct extent){parent.end, code->end}, part->address);
}

/* A part that calls a part has inlined the function's head: that is a new call. */
static bool leads_to(const struct module *module, const struct rule_match *other,
		     const struct rule_match *part, struct extent *extent)
{
	return other->address != part->address && !other->is_dropped &&
	       strstr(other->name + symbol_stem(other->name, NULL), ".part") == NULL &&
	       variants_share_source(other->name, part->name) &&
	       function_holding(module, other->address, extent) &&
	       scan_may_branch_to(*extent, part->address);
}

static void classify_part(struct instrument_pass *pass, const struct module *module,
			  const struct family *family, struct rule_match *part)
{
	struct extent extent;

	for (size_t i = 0; i < family->count; i++)
		if (leads_to(module, family->matches[i], part, &extent))
			variant_add_forwarder(pass, part, extent);
	/* An allocator's part is refused for its arguments: no need, if it is never called anew. */
	if (part->forwarders != NULL && rule_has_heap(part->rule->kind))
		part->is_dropped = !has_other_caller(module, part);
}

static void classify_family(struct instrument_pass *pass, const struct module *module,
			    const struct family *family)
{
	variants_classify(pass, module, family->matches, family->count);
	for (size_t i = 0; i < family->count; i++) {
		struct rule_match *match = family->matches[i];

		if (!is_fragment(match))
			continue;
		const char *cold = strstr(match->name + symbol_stem(match->name, NULL), ".cold");

		if (cold != NULL)
			classify_cold(module, family, match, (size_t)(cold - match->name));
		else
			classify_part(pass, module, family, match);
	}
}

void fragments_classify(struct instrument_pass *pass, const struct module *module,
			struct rule_match *matches)
{
	size_t count = 0;
	bool is_needed = false;

	for (const struct rule_match *match = matches; match; match = match->next) {
		is_needed = is_needed || is_fragment(match) || rule_counts_calls(match->rule->kind);
		count++;
	}
	if (!is_needed)
		return;
	struct rule_match **named = pass_scratch(pass, 2 * count, sizeof(struct rule_match *));
	struct keyed *keys = pass_scratch(pass, 2 * count, sizeof(*keys));
	bool *are_fragments = pass_scratch(pass, count, sizeof(bool));

	count = 0;
	for (struct rule_match *match = matches; match; match = match->next) {
		if (named == NULL || keys == NULL || are_fragments == NULL) {
			match->is_dropped |= is_fragment(match);
		} else if (match->name != NULL && !match->is_dropped) {
			keys[count] = (struct keyed){variant_hash(match->name), (uint32_t)count};
			are_fragments[count] = is_fragment(match);
			named[count++] = match;
		}
	}
	keys = radix_sort(keys, keys + count, count);
	for (size_t first = 0, end = 0; first < count; first = end) {
		struct rule_match **members = named + count;

		for (; end < count && keys[end].key == keys[first].key; end++)
			members[end - first] = named[keys[end].value];
		/* Most are alone, and reading them in this order would miss the cache. */
		if (end - first > 1 || are_fragments[keys[first].value])
			classify_family(pass, module, &(struct family){members, end - first});
	}
}
