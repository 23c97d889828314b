/* Every view. Each is defined in its own file, in views/ or export/. */
#include "report/view.h"

extern const struct view text_view, stacks_view, tree_view, peek_view, list_view, probes_view,
	leaks_view, peak_view, temporary_view, sizes_view, timeline_view, watch_view, html_view,
	dot_view, svg_view, pdf_view, png_view, gif_view, folded_view, pprof_view, callgrind_view,
	speedscope_view, json_view, latency_view, keys_view, holders_view, rss_view, growth_view,
	lifetimes_view;

const struct view *const views[] = {
	&top_view,   &text_view,      &stacks_view,     &tree_view,   &peek_view,
	&list_view,  &probes_view,    &leaks_view,      &peak_view,   &temporary_view,
	&sizes_view, &timeline_view,  &watch_view,      &html_view,   &dot_view,
	&svg_view,   &pdf_view,       &png_view,        &gif_view,    &folded_view,
	&pprof_view, &callgrind_view, &speedscope_view, &json_view,   &latency_view,
	&keys_view,  &holders_view,   &rss_view,        &growth_view, &lifetimes_view,
};

const size_t view_count = COUNT_OF(views);
