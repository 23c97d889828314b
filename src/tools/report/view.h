/*
 * A view writes a selection in one form. Its caller has read, named and filtered the profiles, and
 * afterwards checks the stream for errors and puts the output file in place.
 */
#pragma once

#include "query/selection.h"

#include <stdio.h>

/* What the command line says about presentation. */
struct view_settings {
	const char *argument; /* of --VIEW=ARGUMENT, or NULL */
	size_t rows;          /* of --VIEW=N; 0 if not given */
	bool cum;
	bool no_source;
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
	VIEW_NO_STACKS = 1 << 5,   /* refused with any filter but heap, metric and process */
	VIEW_WARNS = 1 << 6,       /* shows the warnings, as heading_write does */
	VIEW_SCREEN = 1 << 7,      /* takes over the terminal: refused with -o */
	VIEW_IS_METRIC = 1 << 8,   /* beside another view, it only chooses its `metric` */
	VIEW_CALLS = 1 << 9,       /* selects the calls, unless another series is named */
	VIEW_KEYS = 1 << 10,       /* prefers a series that has keys */
	VIEW_THREADS = 1 << 11,    /* selects with `threads` */
	VIEW_SNAPSHOT = 1 << 12,   /* needs a snapshot, whatever the metric */
};

struct view {
	const char *name; /* the option, without its dashes */
	unsigned flags;
	enum metric metric; /* with VIEW_IS_METRIC */
	bool (*write)(const struct view_call *call, struct error *err);
};

/* The default. */
extern const struct view top_view;

extern const struct view *const views[];
extern const size_t view_count;
