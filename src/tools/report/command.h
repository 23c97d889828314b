/* trapprof-report's command line. */
#pragma once

#include "report/budget.h"
#include "report/view.h"

struct command {
	const struct view *view; /* NULL if there are only budgets to check, or names to store */
	struct view_settings settings;
	struct filter filter;
	struct moment_options moments;
	const char **paths;
	struct budget *budgets;
	const char **debug_dirs;
	size_t path_count, budget_count, debug_dir_count;
	const char *output, *base; /* or NULL */
	bool help, version, symbolize;
};

/* Keeps pointers into `words`. Refuses options that cannot combine. */
bool command_init(struct command *command, char *const *words, size_t count, struct error *err);
void command_deinit(struct command *command);

/* help.c */
extern const char command_help[];
