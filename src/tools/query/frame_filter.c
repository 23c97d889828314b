#include "query/frame_filter.h"

#include "query/suppressions.h"

#include <string.h>

bool frame_filter_init(struct frame_filter *frame_filter, const struct selection *selection,
		       struct error *err)
{
	const struct filter *filter = &selection->filter;

	*frame_filter = (struct frame_filter){
		.rules = selection->suppressions,
		.rule_count = selection->suppression_count,
		.active = filter_reads_stacks(filter),
	};
	return matcher_init(&frame_filter->focus, "focus", filter->focus, err) &&
	       matcher_init(&frame_filter->ignore, "ignore", filter->ignore, err) &&
	       matcher_init(&frame_filter->hide, "hide", filter->hide, err) &&
	       matcher_init(&frame_filter->show, "show", filter->show, err);
}

void frame_filter_deinit(struct frame_filter *frame_filter)
{
	matcher_deinit(&frame_filter->focus);
	matcher_deinit(&frame_filter->ignore);
	matcher_deinit(&frame_filter->hide);
	matcher_deinit(&frame_filter->show);
	map_deinit(&frame_filter->by_text);
}

/* Expressions see a module's base name, so that its directory cannot match by chance. */
static match_flags match_text(struct frame_filter *frame_filter, const char *text, bool is_module)
{
	match_flags found =
		text[0] != '\0' ? map_get(&frame_filter->by_text, (uintptr_t)text, is_module) : 0;

	if (found != MAP_ABSENT)
		return found;
	const char *name = is_module ? basename(text) : text;

	found = (matcher_matches(&frame_filter->focus, name) ? MATCHED_FOCUS : 0U) |
		(matcher_matches(&frame_filter->ignore, name) ? MATCHED_IGNORE : 0U) |
		(matcher_matches(&frame_filter->hide, name) ? MATCHED_HIDE : 0U) |
		(matcher_matches(&frame_filter->show, name) ? MATCHED_SHOW : 0U);
	for (uint32_t i = 0; i < frame_filter->rule_count && match_flags_rule(found) == 0; i++)
		if (suppression_matches(frame_filter->rules[i].pattern, text) ||
		    (is_module && suppression_matches(frame_filter->rules[i].pattern, name)))
			found |= (i + 1) << MATCH_FLAG_BITS;
	return map_intern(&frame_filter->by_text, (uintptr_t)text, is_module, found);
}

match_flags frame_filter_match(struct frame_filter *frame_filter, const struct named_frame *frame,
			       const char *module)
{
	if (!frame_filter->active)
		return 0;
	return match_flags_join(match_text(frame_filter, frame->name, false),
				match_flags_join(match_text(frame_filter, frame->file, false),
						 match_text(frame_filter, module, true)));
}

match_flags frame_filter_match_top(struct frame_filter *frame_filter, enum stack_top top)
{
	const char *name = stack_top_name(top);
	const match_flags partial = top != TOP_WHOLE ? MATCHED_PARTIAL : 0;

	return name != NULL && frame_filter->active
		       ? partial | match_text(frame_filter, name, false)
		       : partial;
}
