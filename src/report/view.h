/*
 * A view writes a selection in one form. Its caller has read, named and filtered the profiles, and
 * afterwards checks the stream for errors and puts the output file in place.
 */
#pragma once

#include "report/selection.h"

#include <stdio.h>

/* What the command line says about presentation. */
struct view_settings {
	const char *argument; /* of --VIEW=ARGUMENT, or NULL */
	size_t rows;          /* of --VIEW=N; 0 if not given */
	bool cum;
	double threshold;  /* percent */
	size_t node_count; /* 0 for no limit */
	bool node_count_given;
	const char *sysroot; /* or NULL */
	double node_fraction, edge_fraction;
};

struct view_call {
	struct inputs *inputs; /* to select again, or to reload */
	const struct selection *selection;
	struct view_settings settings;
	FILE *out;
};

enum view_flag {
	VIEW_TAKES_ROWS = 1 << 0,  /* --VIEW[=N] */
	VIEW_TAKES_REGEX = 1 << 1, /* --VIEW=REGEX */
	VIEW_BINARY = 1 << 2,      /* refused on a terminal */
	VIEW_LINES = 1 << 3,       /* selects with `lines`, whatever was asked */
	VIEW_HEAP = 1 << 4,        /* selects a heap, or is refused */
	VIEW_NO_BASE = 1 << 5,     /* refused with --base */
	VIEW_NO_STACKS = 1 << 6,   /* refused with any filter but heap, metric and process */
	VIEW_WARNS = 1 << 7,       /* shows the warnings, as view_write_heading does */
	VIEW_SCREEN = 1 << 8,      /* takes over the terminal: refused with -o */
	VIEW_IS_METRIC = 1 << 9,   /* beside another view, it only chooses the metric */
};

struct view {
	const char *name; /* the option, without its dashes */
	unsigned flags;
	const char *metric; /* the name of its default metric; NULL for the series' own */
	bool (*write)(const struct view_call *call, struct error *err);
};

extern const struct view top_view, text_view, stacks_view, tree_view, probes_view;
extern const struct view leaks_view, peak_view, temporary_view, folded_view, json_view;

/* The other views, ending with NULL. */
extern const struct view *const export_views[];

/* Every view in turn, then NULL. */
const struct view *view_numbered(size_t number);

/* The lines that begin a terminal view: the run, the totals, the filters, the other series,
 * warnings. */
void view_write_heading(const struct view_call *call);
