#include "query/frame_filter.h"

#include "query/suppressions.h"

#include <string.h>

bool sieve_init(struct sieve *sieve, const struct selection *selection, struct error *err)
{
	const struct filter *filter = &selection->filter;

	*sieve = (struct sieve){
		.rules = selection->suppressions,
		.rule_count = selection->suppression_count,
		.active = filter_reads_stacks(filter),
	};
	return matcher_init(&sieve->focus, "focus", filter->focus, err) &&
	       matcher_init(&sieve->ignore, "ignore", filter->ignore, err) &&
	       matcher_init(&sieve->hide, "hide", filter->hide, err) &&
	       matcher_init(&sieve->show, "show", filter->show, err);
}

void sieve_deinit(struct sieve *sieve)
{
	matcher_deinit(&sieve->focus);
	matcher_deinit(&sieve->ignore);
	matcher_deinit(&sieve->hide);
	matcher_deinit(&sieve->show);
	map_deinit(&sieve->by_text);
}

/* Expressions see a module's base name, so that its directory cannot match by chance. */
static verdict judge_text(struct sieve *sieve, const char *text, bool is_module)
{
	verdict found = text[0] != '\0' ? map_get(&sieve->by_text, (uintptr_t)text, is_module) : 0;

	if (found != MAP_ABSENT)
		return found;
	const char *name = is_module ? basename(text) : text;

	found = (matcher_matches(&sieve->focus, name) ? VERDICT_FOCUS : 0U) |
		(matcher_matches(&sieve->ignore, name) ? VERDICT_IGNORE : 0U) |
		(matcher_matches(&sieve->hide, name) ? VERDICT_HIDE : 0U) |
		(matcher_matches(&sieve->show, name) ? VERDICT_SHOW : 0U);
	for (uint32_t i = 0; i < sieve->rule_count && verdict_rule(found) == 0; i++)
		if (suppression_matches(sieve->rules[i].pattern, text) ||
		    (is_module && suppression_matches(sieve->rules[i].pattern, name)))
			found |= (i + 1) << VERDICT_FLAG_BITS;
	return map_intern(&sieve->by_text, (uintptr_t)text, is_module, found);
}

verdict sieve_judge(struct sieve *sieve, const struct named_frame *frame, const char *module)
{
	if (!sieve->active)
		return 0;
	return verdict_join(judge_text(sieve, frame->name, false),
			    verdict_join(judge_text(sieve, frame->file, false),
					 judge_text(sieve, module, true)));
}

verdict sieve_judge_top(struct sieve *sieve, enum stack_top top)
{
	const char *name = stack_top_name(top);
	const verdict partial = top != TOP_WHOLE ? VERDICT_PARTIAL : 0;

	return name != NULL && sieve->active ? partial | judge_text(sieve, name, false) : partial;
}
