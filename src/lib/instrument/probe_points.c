#include "instrument/probe_points.h"

#include <string.h>

#include "base/radix_sort.h"

/* The choice of a target's name. */
struct naming {
	const struct finding *findings;
	struct symbol best;
	size_t symbol_count, clone_count, static_count;
};

static bool was_asked_for(const struct naming *naming, const char *name)
{
	for (const struct finding *finding = naming->findings; finding; finding = finding->next)
		if (finding->name != NULL && strcmp(finding->name, name) == 0)
			return true;
	return false;
}

/* The lowest is the plainest: malloc before __libc_malloc, free before cfree. */
static uint32_t oddness_of(const struct naming *naming, const struct symbol *symbol)
{
	const size_t length = strlen(symbol->name);
	const size_t underscores = symbol_is_mangled(symbol->name) ? 0 : strspn(symbol->name, "_");
	const bool flaws[] = {
		symbol->kind == SYMBOL_LABEL,
		symbol_stem(symbol->name, NULL) < length,
		underscores > 1,
		underscores > 0,
		!was_asked_for(naming, symbol->name),
		!symbol->is_exported,
		symbol->is_old_version,
		symbol->is_local,
	};
	uint32_t oddness = 0;

	for (size_t i = 0; i < COUNT_OF(flaws); i++)
		oddness = 2 * oddness + flaws[i];
	return oddness << 16 | (uint32_t)MIN_OF(length, UINT16_MAX);
}

static bool is_plainer(const struct naming *naming, const struct symbol *a, const struct symbol *b)
{
	const uint32_t of_a = oddness_of(naming, a);
	const uint32_t of_b = oddness_of(naming, b);

	return of_a != of_b ? of_a < of_b : strcmp(a->name, b->name) < 0;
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
	if (naming->symbol_count == 1 || is_plainer(naming, symbol, &naming->best))
		naming->best = *symbol;
}

static void choose_name(const struct module *module, struct target *target,
			const struct finding *findings)
{
	struct naming naming = {.findings = findings, .best.name = ""};

	function_visit_names(module, target->address, consider_symbol, &naming);
	for (const struct finding *finding = findings; finding; finding = finding->next)
		if (finding->is_ifunc)
			consider_symbol(
				&(struct symbol){.name = finding->name, .is_exported = true},
				&naming);
	target->name = naming.best.name;
	target->is_clone = naming.symbol_count > 0 && naming.clone_count == naming.symbol_count;
	target->is_static = naming.symbol_count > 0 && naming.static_count == naming.symbol_count;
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

static bool do_the_same(const struct rule *a, const struct rule *b)
{
	return role_of(a) == role_of(b) && (!rule_has_heap(a->kind) || share_heap(a, b));
}

static unsigned precedence_of(const struct finding *finding)
{
	return 4U * (finding->match == MATCH_LITERAL) + 2U * (finding->rule->shipped_set == NULL) +
	       (finding->rule->kind != RULE_CALLS);
}

/* A name overrides a glob, the user a shipped set, and an earlier rule a later one. */
static bool overrides(const struct finding *a, const struct finding *b)
{
	if (!do_the_same(a->rule, b->rule))
		return share_heap(a->rule, b->rule) && a->match > b->match;
	if (precedence_of(a) != precedence_of(b))
		return precedence_of(a) > precedence_of(b);
	return a->rule <= b->rule;
}

static void keep_unless_overridden(struct target *target, struct finding *finding)
{
	for (const struct finding *kept = target->findings; kept; kept = kept->next)
		if (overrides(kept, finding))
			return;
	struct finding **link = &target->findings;

	while (*link != NULL) {
		if (overrides(finding, *link))
			*link = (*link)->next;
		else
			link = &(*link)->next;
	}
	finding->next = NULL;
	*link = finding;
}

/* An IFUNC of a later library may lead to a function that has its actions already. */
static bool is_in_use(const struct module *module, const struct finding *finding)
{
	for (const struct use *use = module->attachment->uses; use; use = use->next)
		if (use->address == finding->address && do_the_same(use->rule, finding->rule))
			return true;
	return false;
}

static void merge(const struct module *module, struct target *target, struct finding *findings)
{
	if (findings != NULL)
		choose_name(module, target, findings);
	while (findings != NULL) {
		struct finding *finding = findings;

		findings = finding->next;
		if (finding->cold.end != 0)
			target->cold = finding->cold;
		if (finding->parent.end != 0)
			target->parent = finding->parent;
		if (!is_in_use(module, finding))
			keep_unless_overridden(target, finding);
	}
}

static size_t count_wishes(const struct attachment *attachment)
{
	size_t count = 0;

	for (const struct finding *finding = attachment->findings; finding; finding = finding->next)
		count += !finding->is_dropped;
	for (const struct hook *hook = attachment->hooks; hook; hook = hook->next)
		count += hook->state == HOOK_WANTED;
	return count;
}

/* In `wishes`, NULL stands for a hook. */
static void list_wishes(const struct module *module, struct finding **wishes, struct keyed *keys)
{
	const struct attachment *attachment = module->attachment;
	uint32_t count = 0;

	for (struct finding *finding = attachment->findings; finding; finding = finding->next) {
		if (finding->is_dropped)
			continue;
		keys[count] = (struct keyed){(uint32_t)(finding->address - module->start), count};
		wishes[count++] = finding;
	}
	for (const struct hook *hook = attachment->hooks; hook; hook = hook->next) {
		if (hook->state != HOOK_WANTED)
			continue;
		keys[count] = (struct keyed){(uint32_t)(hook->address - module->start), count};
		count++;
	}
}

size_t targets_make(struct run *run, const struct module *module, struct target **targets)
{
	const size_t wish_count = count_wishes(module->attachment);

	if (wish_count == 0)
		return 0;
	struct finding **wishes = run_scratch(run, wish_count, sizeof(struct finding *));
	struct keyed *keys = run_scratch(run, 2 * wish_count, sizeof(*keys));
	size_t count = 0;

	*targets = run_scratch(run, wish_count, sizeof(**targets));
	if (wishes == NULL || keys == NULL || *targets == NULL || !functions_prepare(module)) {
		run->lacked_memory = true;
		return 0;
	}
	list_wishes(module, wishes, keys);
	keys = radix_sort(keys, keys + wish_count, wish_count);
	for (size_t i = 0; i < wish_count; count++) {
		struct target *target = &(*targets)[count];
		struct finding *here = NULL;

		*target = (struct target){.address = module->start + keys[i].key, .name = ""};
		for (; i < wish_count && module->start + keys[i].key == target->address; i++) {
			struct finding *finding = wishes[keys[i].value];

			if (finding == NULL) {
				target->has_hook = true;
				continue;
			}
			finding->next = here;
			here = finding;
		}
		merge(module, target, here);
	}
	return count;
}
