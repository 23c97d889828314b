#include "report/command.h"

#include "base/span.h"
#include "report/moment_checks.h"
#include "util/xalloc.h"

#include <bsd/stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum option_kind {
	OPTION_FLAG,
	OPTION_TEXT,
	OPTION_FRACTION,
	OPTION_PERCENT,
	OPTION_NODE_COUNT,
	OPTION_METRIC,
	OPTION_GROUPING,
	OPTION_BUDGET,
	OPTION_DEBUG_DIR,
};

#define FIELD(member) offsetof(struct command, member)

static const struct option_row {
	const char *name;
	enum option_kind kind;
	size_t field;
} option_rows[] = {
	{"help", OPTION_FLAG, FIELD(help)},
	{"version", OPTION_FLAG, FIELD(version)},
	{"symbolize", OPTION_FLAG, FIELD(symbolize)},
	{"cum", OPTION_FLAG, FIELD(settings.cum)},
	{"lines", OPTION_FLAG, FIELD(filter.lines)},
	{"no-source", OPTION_FLAG, FIELD(settings.no_source)},
	{"no-wrappers", OPTION_FLAG, FIELD(filter.no_wrappers)},
	{"output", OPTION_TEXT, FIELD(output)},
	{"base", OPTION_TEXT, FIELD(base)},
	{"at", OPTION_TEXT, FIELD(moments.at)},
	{"since", OPTION_TEXT, FIELD(moments.since)},
	{"sysroot", OPTION_TEXT, FIELD(settings.sysroot)},
	{"debug-dir", OPTION_DEBUG_DIR, 0},
	{"series", OPTION_TEXT, FIELD(filter.series)},
	{"heap", OPTION_TEXT, FIELD(filter.heap)},
	{"probe", OPTION_TEXT, FIELD(filter.probe)},
	{"key", OPTION_TEXT, FIELD(filter.key)},
	{"focus", OPTION_TEXT, FIELD(filter.focus)},
	{"ignore", OPTION_TEXT, FIELD(filter.ignore)},
	{"hide", OPTION_TEXT, FIELD(filter.hide)},
	{"show", OPTION_TEXT, FIELD(filter.show)},
	{"thread", OPTION_TEXT, FIELD(filter.thread)},
	{"process", OPTION_TEXT, FIELD(filter.process)},
	{"suppressions", OPTION_TEXT, FIELD(filter.suppressions)},
	{"threshold", OPTION_PERCENT, FIELD(settings.threshold)},
	{"nodefraction", OPTION_FRACTION, FIELD(settings.node_fraction)},
	{"edgefraction", OPTION_FRACTION, FIELD(settings.edge_fraction)},
	{"nodecount", OPTION_NODE_COUNT, 0},
	{"metric", OPTION_METRIC, 0},
	{"by", OPTION_GROUPING, 0},
	{"budget", OPTION_BUDGET, 0},
};

struct parser {
	struct command *command;
	char *const *words;
	size_t count, next;
	const struct view *metric_view; /* --leaks and its kin */
	struct error *err;
};

static bool parse_whole(const char *name, const char *value, long long least, size_t *number,
			struct error *err)
{
	const char *fault = NULL;

	*number = (size_t)strtonum(value, least, INT32_MAX, &fault);
	return fault == NULL || fail(err, "--%s=%s: expected a whole number from %lld to %d", name,
				     value, least, INT32_MAX);
}

static bool parse_share(const struct option_row *row, const char *value, double *share,
			struct error *err)
{
	const double most = row->kind == OPTION_PERCENT ? 100 : 1;
	char *end = NULL;

	*share = strtod(value, &end);
	if (end != value && *share >= 0 && *share <= most &&
	    (*end == '\0' || (row->kind == OPTION_PERCENT && strcmp(end, "%") == 0)))
		return true;
	return fail(err, "--%s=%s: expected a number from 0 to %g", row->name, value, most);
}

static bool parse_grouping(const char *value, enum grouping *by, struct error *err)
{
	static const char *const names[] = {[GROUP_THREAD] = "thread",
					    [GROUP_PROCESS] = "process",
					    [GROUP_PROBE] = "probe",
					    [GROUP_KEY] = "key"};

	for (*by = GROUP_THREAD; *by < COUNT_OF(names); ++*by)
		if (strcasecmp(value, names[*by]) == 0)
			return true;
	return fail(err, "--by=%s: expected thread, process, probe or key", value);
}

static bool check_directory(const char *option, const char *path, struct error *err)
{
	struct stat status;

	return (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) ||
	       fail(err, "--%s=%s is not a directory", option, path);
}

static bool set_option(struct command *command, const struct option_row *row, const char *value,
		       struct error *err)
{
	void *field = (char *)command + row->field;

	if (row->kind == OPTION_FLAG) {
		*(bool *)field = true;
		return value == NULL || fail(err, "--%s takes no value", row->name);
	}
	if (value == NULL)
		return fail(err, "--%s needs a value", row->name);
	switch (row->kind) {
	case OPTION_TEXT:
		if (*(const char **)field != NULL)
			return fail(err, "--%s is given twice; give it once", row->name);
		*(const char **)field = value;
		return true;
	case OPTION_FRACTION:
	case OPTION_PERCENT:
		return parse_share(row, value, field, err);
	case OPTION_NODE_COUNT:
		command->settings.node_count_given = true;
		return parse_whole(row->name, value, 0, &command->settings.node_count, err);
	case OPTION_METRIC:
		command->filter.metric = metric_named(value);
		return command->filter.metric != METRIC_LIMIT ||
		       fail(err, "--metric=%s: the metrics are " METRIC_NAMES, value);
	case OPTION_DEBUG_DIR:
		APPEND(command->debug_dirs, command->debug_dir_count) = value;
		return check_directory(row->name, value, err);
	case OPTION_GROUPING:
		return parse_grouping(value, &command->filter.by, err);
	default:
		return budget_parse(&APPEND(command->budgets, command->budget_count), value, err);
	}
}

/* A value that is not joined by = is the next word. */
static bool need_value(struct parser *parser, const char *name, const char **value)
{
	if (*value == NULL && parser->next < parser->count)
		*value = parser->words[parser->next++];
	return (*value != NULL && **value != '\0') ||
	       fail(parser->err, "--%s needs a value; see --help", name);
}

static bool set_view(struct parser *parser, const struct view *view, const char *value)
{
	struct command *command = parser->command;
	const struct view **slot =
		view->flags & VIEW_IS_METRIC ? &parser->metric_view : &command->view;

	if (*slot != NULL && *slot != view)
		return fail(parser->err, "--%s and --%s cannot combine; choose one view",
			    (*slot)->name, view->name);
	*slot = view;
	if (view->flags & VIEW_TAKES_REGEX) {
		command->settings.argument = value;
		return need_value(parser, view->name, &command->settings.argument);
	}
	if (value == NULL)
		return true;
	if (view->flags & VIEW_TAKES_ROWS)
		return parse_whole(view->name, value, 1, &command->settings.rows, parser->err);
	return fail(parser->err, "--%s takes no value; -o FILE names the output", view->name);
}

/* The options, then the views. */
static const char *name_numbered(size_t number)
{
	return number < COUNT_OF(option_rows) ? option_rows[number].name
					      : views[number - COUNT_OF(option_rows)]->name;
}

static bool fail_as_unknown(const char *word, struct span name, struct error *err)
{
	const char *nearest = NULL;
	size_t least = 3;

	for (size_t i = 0; name.length > 2 && i < COUNT_OF(option_rows) + view_count; i++) {
		const size_t distance = span_distance(name, span_of(name_numbered(i)));

		if (distance < least) {
			least = distance;
			nearest = name_numbered(i);
		}
	}
	if (nearest != NULL)
		return fail(err, "unknown option %.200s; did you mean --%s?", word, nearest);
	return fail(err, "unknown option %.200s; see --help", word);
}

static bool parse_option(struct parser *parser, const char *word)
{
	const char *start = word + strspn(word, "-");
	struct span name = {start, strcspn(start, "=")};
	const char *value = start[name.length] == '=' ? start + name.length + 1 : NULL;

	if (strcmp(word, "-h") == 0) {
		name = span_of("help");
	} else if (word[1] == 'o') {
		name = span_of("output");
		value = word[2] != '\0' ? word + 2 + (word[2] == '=') : NULL;
	} else if (start != word + 2) {
		return fail_as_unknown(word, name, parser->err);
	}
	for (const struct option_row *row = option_rows; row < option_rows + COUNT_OF(option_rows);
	     row++)
		if (span_is(name, row->name))
			return (row->kind == OPTION_FLAG ||
				need_value(parser, row->name, &value)) &&
			       set_option(parser->command, row, value, parser->err);
	for (size_t i = 0; i < view_count; i++)
		if (span_is(name, views[i]->name))
			return set_view(parser, views[i], value);
	return fail_as_unknown(word, name, parser->err);
}

static bool apply_metric_view(struct command *command, const struct view *view, struct error *err)
{
	const enum metric metric = view->metric;
	enum metric *chosen = &command->filter.metric;

	if (*chosen == METRIC_COUNT && metric == METRIC_LIVE)
		*chosen = METRIC_LIVE_COUNT;
	else if (*chosen == METRIC_LIMIT ||
		 (*chosen <= METRIC_BYTES && metric_unit(*chosen) == metric_unit(metric)))
		*chosen = metric;
	else if (*chosen != metric &&
		 (metric != METRIC_LIVE || (*chosen != METRIC_LIVE_COUNT &&
					    (*chosen < METRIC_LOST || *chosen > METRIC_REACHABLE))))
		return fail(err, "--%s cannot show --metric=%s; leave one of them out", view->name,
			    metric_name(*chosen));
	command->filter.wants_heap = true;
	if (command->view == NULL)
		command->view = view;
	return true;
}

static bool apply_view(struct command *command, const struct view *view, struct error *err)
{
	struct filter *filter = &command->filter;

	filter->wants_heap |= (view->flags & VIEW_HEAP) != 0;
	filter->wants_keys = (view->flags & VIEW_KEYS) != 0;
	if ((view->flags & VIEW_CALLS) && filter->series == NULL && filter->heap == NULL)
		filter->series = "calls";
	filter->threads |= (view->flags & VIEW_THREADS) != 0;
	filter->lines |= (view->flags & VIEW_LINES) != 0;
	if ((view->flags & VIEW_NO_STACKS) &&
	    (filter_reads_stacks(filter) || filter->thread != NULL || filter->probe != NULL ||
	     filter->key != NULL || filter->by > GROUP_NONE))
		return fail(err,
			    "--%s has no stacks, threads or probes to filter or group; it knows "
			    "only --heap and --process",
			    view->name);
	if ((view->flags & VIEW_SCREEN) && (command->output != NULL || command->budget_count > 0))
		return fail(err, "--%s is a live screen; leave out -o and --budget", view->name);
	return true;
}

static bool finish(struct command *command, const struct view *metric_view, struct error *err)
{
	const char *sysroot = command->settings.sysroot;

	for (size_t i = 0; i < command->budget_count; i++)
		if (command->budgets[i].kind != BUDGET_TOTAL && command->base == NULL &&
		    command->moments.since == NULL)
			return fail(err,
				    "--budget=%s is a change, so it needs --base=FILE or --since",
				    command->budgets[i].text);
	if (sysroot != NULL && !check_directory("sysroot", sysroot, err))
		return false;
	if (metric_view != NULL && !apply_metric_view(command, metric_view, err))
		return false;
	if (command->view == NULL && command->budget_count == 0 && !command->symbolize)
		command->view = &top_view;
	return (command->view == NULL || apply_view(command, command->view, err)) &&
	       moment_options_finish(
		       &command->moments,
		       &(struct moment_question){command->view, &command->filter, command->budgets,
						 command->budget_count,
						 command->base != NULL || command->path_count > 1},
		       err);
}

bool command_init(struct command *command, char *const *words, size_t count, struct error *err)
{
	struct parser parser = {.command = command, .words = words, .count = count, .err = err};
	bool only_files = false;

	*command = (struct command){
		.settings = {.threshold = 0.5,
			     .node_count = 80,
			     .node_fraction = 0.005,
			     .edge_fraction = 0.001},
		.filter = {.metric = METRIC_LIMIT},
	};
	while (parser.next < count && !command->help && !command->version) {
		const char *word = words[parser.next++];

		if (only_files || word[0] != '-' || word[1] == '\0')
			APPEND(command->paths, command->path_count) = word;
		else if (strcmp(word, "--") == 0)
			only_files = true;
		else if (!parse_option(&parser, word))
			return false;
	}
	return finish(command, parser.metric_view, err);
}

void command_deinit(struct command *command)
{
	free((void *)command->paths);
	free(command->budgets);
	free((void *)command->debug_dirs);
	*command = (struct command){0};
}
