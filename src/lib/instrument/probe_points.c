#include "instrument/probe_points.h"

#include <string.h>

#include "base/alias.h"
#include "base/radix_sort.h"

/* The choice of a probe point's name among its aliases. */
struct naming {
	const struct rule_match *matches;
	struct symbol best;
	size_t symbol_count, clone_count, static_count;
};

static bool was_asked_for(const struct naming *naming, const char *name)
{
	for (const struct rule_match *match = naming->matches; match; match = match->next)
		if (match->name != NULL && strcmp(match->name, name) == 0)
			return true;
	return false;
}

static struct alias alias_of(const struct naming *naming, const struct symbol *symbol)
{
	return (struct alias){
		.name = symbol->name,
		.is_label = symbol->kind == SYMBOL_LABEL,
		.was_asked_for = was_asked_for(naming, symbol->name),
		.is_exported = symbol->is_exported,
		.is_old_version = symbol->is_old_version,
		.is_local = symbol->is_local,
	};
}

static bool is_preferred(const struct naming *naming, const struct symbol *a,
			 const struct symbol *b)
{
	const struct alias first = alias_of(naming, a);
	const struct alias second = alias_of(naming, b);

	return alias_is_preferred(&first, &second);
}

static void consider_symbol(const struct symbol *symbol, void *context)
{
	struct naming *naming = context;
	enum clone_kind kind;

	/* This is the resolver, and the name belongs to the function that it chooses. */
	if (symbol->kind == SYMBOL_IFUNC)
		return;
	symbol_stem(symbol->name, &kind);
	naming->symbol_count++;
	naming->clone_count += kind >= CLONE_CHANGED;
	naming->static_count += symbol->is_static;
	if (naming->symbol_count == 1 || is_preferred(naming, symbol, &naming->best))
		naming->best = *symbol;
}

static void choose_name(const struct module *module, struct probe_point *point,
			const struct rule_match *matches)
{
	struct naming naming = {.matches = matches, .best.name = ""};

	function_visit_names(module, point->address, consider_symbol, &naming);
	for (const struct rule_match *match = matches; match; match = match->next)
		if (match->is_ifunc)
			consider_symbol(&(struct symbol){.name = match->name, .is_exported = true},
					&naming);
	point->name = naming.best.name;
	point->is_clone = naming.symbol_count > 0 && naming.clone_count == naming.symbol_count;
	point->is_static = naming.symbol_count > 0 && naming.static_count == naming.symbol_count;
}

static enum rule_kind role_of(const struct rule *rule)
{
	if (rule->kind == RULE_CALLS)
		return RULE_FUNC;
	return rule->kind == RULE_REALLOC ? RULE_ALLOC : rule->kind;
}

static bool share_heap(const struct rule *a, const struct rule *b)
{
	return rule_has_heap(a->kind) && rule_has_heap(b->kind) && a->heap == b->heap;
}

static bool has_conditions(const struct rule *rule)
{
	return rule->clauses != NULL && rule->clauses->condition_count > 0;
}

/* Two SPECs may ask different things of one function, or tell its cases apart by if=. */
static bool ask_differently(const struct rule *a, const struct rule *b)
{
	if (strcmp(rule_clauses_text(a), rule_clauses_text(b)) == 0 ||
	    strcmp(a->pattern.text, b->pattern.text) != 0 || a->shipped_set != b->shipped_set)
		return false;
	return !rule_has_heap(a->kind) || (has_conditions(a) && has_conditions(b));
}

static bool do_the_same(const struct rule *a, const struct rule *b)
{
	return role_of(a) == role_of(b) && !ask_differently(a, b) &&
	       (!rule_has_heap(a->kind) || share_heap(a, b));
}

static unsigned precedence_of(const struct rule_match *match)
{
	return 4U * (match->quality == MATCH_LITERAL) + 2U * (match->rule->shipped_set == NULL) +
	       (match->rule->kind != RULE_CALLS);
}

/* A name overrides a glob, the user a shipped set, and an earlier rule a later one. */
static bool overrides(const struct rule_match *a, const struct rule_match *b)
{
	if (!do_the_same(a->rule, b->rule))
		return share_heap(a->rule, b->rule) && a->quality > b->quality;
	if (precedence_of(a) != precedence_of(b))
		return precedence_of(a) > precedence_of(b);
	return a->rule <= b->rule;
}

static void keep_unless_overridden(struct probe_point *point, struct rule_match *match)
{
	for (const struct rule_match *kept = point->matches; kept; kept = kept->next)
		if (overrides(kept, match))
			return;
	struct rule_match **link = &point->matches;

	while (*link != NULL) {
		if (overrides(match, *link))
			*link = (*link)->next;
		else
			link = &(*link)->next;
	}
	match->next = NULL;
	*link = match;
}

/* An IFUNC of a later library may lead to a function that has its actions already. */
static bool is_applied(const struct module *module, const struct rule_match *match)
{
	for (const struct applied_rule *applied = module->state->applied_rules; applied;
	     applied = applied->next)
		if (applied->address == match->address && do_the_same(applied->rule, match->rule))
			return true;
	return false;
}

static void merge(const struct module *module, struct probe_point *point,
		  struct rule_match *matches)
{
	if (matches != NULL)
		choose_name(module, point, matches);
	while (matches != NULL) {
		struct rule_match *match = matches;

		matches = match->next;
		if (match->cold.end != 0)
			point->cold = match->cold;
		if (match->forwarders != NULL)
			point->forwarders = match->forwarders;
		if (!is_applied(module, match))
			keep_unless_overridden(point, match);
	}
}

static size_t count_requests(const struct module_state *state)
{
	size_t count = 0;

	for (const struct rule_match *match = state->matches; match; match = match->next)
		count += !match->is_dropped;
	for (const struct hook *hook = state->hooks; hook; hook = hook->next)
		count += hook->state == HOOK_WANTED;
	return count;
}

/* In `requests`, NULL stands for a hook. */
static void list_requests(const struct module *module, struct rule_match **requests,
			  struct keyed *keys)
{
	const struct module_state *state = module->state;
	uint32_t count = 0;

	for (struct rule_match *match = state->matches; match; match = match->next) {
		if (match->is_dropped)
			continue;
		keys[count] = (struct keyed){(uint32_t)(match->address - module->start), count};
		requests[count++] = match;
	}
	for (const struct hook *hook = state->hooks; hook; hook = hook->next) {
		if (hook->state != HOOK_WANTED)
			continue;
		keys[count] = (struct keyed){(uint32_t)(hook->address - module->start), count};
		count++;
	}
}

size_t probe_points_make(struct instrument_pass *pass, const struct module *module,
			 struct probe_point **points)
{
	const size_t request_count = count_requests(module->state);

	if (request_count == 0)
		return 0;
	/* For the sizes of hooked functions, where no rule has had the table read. */
	if (module->is_static)
		(void)symbols_read_full(module);
	struct rule_match **requests =
		pass_scratch(pass, request_count, sizeof(struct rule_match *));
	struct keyed *keys = pass_scratch(pass, 2 * request_count, sizeof(*keys));
	size_t count = 0;

	*points = pass_scratch(pass, request_count, sizeof(**points));
	if (requests == NULL || keys == NULL || *points == NULL || !functions_prepare(module)) {
		pass->lacked_memory = true;
		return 0;
	}
	list_requests(module, requests, keys);
	keys = radix_sort(keys, keys + request_count, request_count);
	for (size_t i = 0; i < request_count; count++) {
		struct probe_point *point = &(*points)[count];
		struct rule_match *here = NULL;

		*point = (struct probe_point){.address = module->start + keys[i].key, .name = ""};
		for (; i < request_count && module->start + keys[i].key == point->address; i++) {
			struct rule_match *match = requests[keys[i].value];

			if (match == NULL) {
				point->has_hook = true;
				continue;
			}
			match->next = here;
			here = match;
		}
		merge(module, point, here);
	}
	return count;
}
