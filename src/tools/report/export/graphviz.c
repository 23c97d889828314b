/* --dot, and through Graphviz's dot: --svg, --pdf, --png and --gif. */
#include "report/columns.h"
#include "report/export/export.h"
#include "report/export/graph.h"
#include "util/xalloc.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* dot takes a quoted text of over 16 KiB for a syntax error. */
#define LABEL_COLUMNS 60
#define LEGEND_COLUMNS 100
#define TOOLTIP_COLUMNS 400
#define LONGEST_TEXT_BYTES 2000
#define LEGEND_WARNINGS 5
#define SMALLEST_FONT 8
#define LARGEST_FONT 24
#define WIDEST_PEN 6

struct drawing {
	const struct selection *selection;
	const struct graph *graph;
	FILE *out;
	uint64_t largest_flat;
};

/* `backslash` is how to write one: dot unescapes a label once, and a tooltip twice. */
static void write_escaped(FILE *out, const char *text, size_t columns, const char *backslash)
{
	AUTO(memory_release) char *shortened = terminal_shorten(text, columns);

	for (const char *at = shortened; *at != '\0'; at++) {
		/* Combining characters take no column. */
		if (at - shortened > LONGEST_TEXT_BYTES && (*at & 0xc0) != 0x80)
			break;
		if (*at == '\\')
			fputs(backslash, out);
		else if (*at == '"')
			fputs("\\\"", out);
		else if (*at == '&')
			fputs("&amp;", out);
		else
			fputc(*at, out);
	}
}

static void write_label(FILE *out, const char *text, size_t columns)
{
	write_escaped(out, text, columns, "\\\\");
}

static void write_legend_line(FILE *out, const char *text)
{
	write_label(out, text, LEGEND_COLUMNS);
	fputs("\\l", out);
}

static struct figure figure_in(const struct drawing *drawing, int64_t value)
{
	return value_cell(drawing->selection, drawing->selection->metric, value);
}

static struct figure share_in(const struct drawing *drawing, int64_t value)
{
	return figure_percent(value, drawing->selection->whole[drawing->selection->metric]);
}

static void write_pruning(const struct drawing *drawing)
{
	const struct graph *graph = drawing->graph;

	fprintf(drawing->out, "Showing %zu of %zu functions\\l", graph->node_count,
		graph->all_nodes);
	if (graph->small_nodes != 0)
		fprintf(drawing->out, "Functions dropped for a cum under %s: %zu\\l",
			figure_of(drawing->selection->metric, (int64_t)graph->node_cutoff).text,
			graph->small_nodes);
	if (graph->small_edges != 0)
		fprintf(drawing->out, "Edges dropped for being under %s: %zu\\l",
			figure_of(drawing->selection->metric, (int64_t)graph->edge_cutoff).text,
			graph->small_edges);
}

static void write_legend(const struct drawing *drawing)
{
	const struct selection *selection = drawing->selection;
	const struct inputs *inputs = selection->inputs;
	int64_t total = selection->totals[selection->metric];
	const char *filters = filter_describe(&selection->filter, inputs);
	FILE *out = drawing->out;

	fputs("legend [fontsize=14 fillcolor=\"#f8f8f8\" color=\"#999999\" label=\"", out);
	write_legend_line(out, inputs->command);
	write_label(out, selection->series->name, LABEL_COLUMNS);
	fprintf(out, ": %s: %s%s\\l", export_metric_title(selection->series, selection->metric),
		figure_of(selection->metric, total).text,
		selection->estimated ? " (~ marks estimates)" : "");
	if (inputs->has_base)
		write_legend_line(out, "Against a base: red is more, blue is less");
	if (filters[0] != '\0')
		write_legend_line(out, filters);
	if (inputs->has_base || selection->narrowed)
		fprintf(out, "Shares are of %s\\l",
			figure_of(selection->metric, selection->whole[selection->metric]).text);
	write_pruning(drawing);
	for (size_t i = 0; i < MIN_OF(inputs->warning_count, LEGEND_WARNINGS); i++) {
		fputs("Warning: ", out);
		write_legend_line(out, inputs->warnings[i].text);
	}
	fputs("\" tooltip=\"trapprof-report\"]\n", out);
}

static double weight_of(const struct drawing *drawing, int64_t value)
{
	return fmin((double)value_magnitude(value) / (double)MAX_OF(drawing->graph->scale, 1), 1);
}

/* From grey to red, or to blue for what shrank; `paleness` is how much white is mixed in. */
static void write_colour(const struct drawing *drawing, const char *attribute, int64_t value,
			 double paleness)
{
	static const double grey[] = {160, 160, 160}, red[] = {190, 20, 0}, blue[] = {0, 80, 190};
	const double *full = value < 0 ? blue : red;
	double strength = sqrt(weight_of(drawing, value));

	fprintf(drawing->out, " %s=\"#", attribute);
	for (size_t i = 0; i < COUNT_OF(grey); i++) {
		double level = grey[i] + (full[i] - grey[i]) * strength;

		fprintf(drawing->out, "%02x", (unsigned)(level + (255 - level) * paleness));
	}
	fputc('"', drawing->out);
}

static void write_node(const struct drawing *drawing, size_t index)
{
	struct row row = drawing->graph->nodes[index];
	const char *name = drawing->selection->frames[row.frame].label;
	double size = sqrt((double)value_magnitude(row.flat) / (double)drawing->largest_flat);
	FILE *out = drawing->out;

	fprintf(out, "n%zu [label=\"", index);
	write_label(out, name, LABEL_COLUMNS);
	fprintf(out, "\\n%s", figure_in(drawing, row.flat).text);
	if (row.flat != 0)
		fprintf(out, " (%s)", share_in(drawing, row.flat).text);
	if (row.cum != row.flat)
		fprintf(out, "%sof %s (%s)", row.flat != 0 ? "\\n" : " ",
			figure_in(drawing, row.cum).text, share_in(drawing, row.cum).text);
	fputs("\" tooltip=\"", out);
	write_escaped(out, name, TOOLTIP_COLUMNS, "\\\\\\\\");
	fprintf(out, ": flat %" PRId64 ", cum %" PRId64 "\" fontsize=%d", row.flat, row.cum,
		SMALLEST_FONT + (int)ceil((LARGEST_FONT - SMALLEST_FONT) * size));
	write_colour(drawing, "color", row.cum, 0);
	write_colour(drawing, "fillcolor", row.cum, 0.82);
	fputs("]\n", out);
}

static void write_edge(const struct drawing *drawing, const struct graph_edge *edge)
{
	double weight = weight_of(drawing, edge->value);

	fprintf(drawing->out,
		"n%" PRIu32 " -> n%" PRIu32 " [label=\" %s\" tooltip=\"%" PRId64
		"\" weight=%d penwidth=%d%s",
		edge->caller, edge->callee, figure_in(drawing, edge->value).text, edge->value,
		1 + (int)(100 * weight), 1 + (int)((WIDEST_PEN - 1) * weight),
		edge->skips ? " style=dotted" : "");
	write_colour(drawing, "color", edge->value, 0);
	fputs("]\n", drawing->out);
}

static void write_graph(const struct view_call *call, FILE *out)
{
	AUTO(graph_deinit) struct graph graph;
	struct drawing drawing = {call->selection, &graph, out, 1};

	graph_init(&graph, call->selection, &call->settings);
	for (size_t i = 0; i < graph.node_count; i++)
		drawing.largest_flat =
			MAX_OF(drawing.largest_flat, value_magnitude(graph.nodes[i].flat));
	fputs("digraph trapprof {\n"
	      "node [shape=box style=filled fontname=Helvetica]\n"
	      "edge [fontname=Helvetica fontsize=10]\n",
	      out);
	write_legend(&drawing);
	for (size_t i = 0; i < graph.node_count; i++)
		write_node(&drawing, i);
	for (size_t i = 0; i < graph.edge_count; i++) {
		if (!graph.edges[i].removed)
			write_edge(&drawing, &graph.edges[i]);
	}
	fputs("}\n", out);
}

/* ---- Pictures ---- */

static void close_stream(FILE **stream)
{
	if (*stream != NULL)
		fclose(*stream);
}

/* A file in memory. Unlike a pipe, it cannot block either side, or raise SIGPIPE. */
static FILE *open_scratch(void)
{
	int descriptor = memfd_create("trapprof-graph", MFD_CLOEXEC);

	return descriptor >= 0 ? fdopen(descriptor, "w+") : NULL;
}

static bool run_dot(const char *format, FILE *source, FILE *picture, struct error *err)
{
	char *const words[] = {"dot", "-T", (char *)format, NULL};
	posix_spawn_file_actions_t actions;
	pid_t child;
	int status;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fileno(source), STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, fileno(picture), STDOUT_FILENO);
	int failure = posix_spawnp(&child, words[0], &actions, NULL, words, environ);

	posix_spawn_file_actions_destroy(&actions);
	if (failure == ENOENT)
		return fail(err,
			    "--%s needs Graphviz's dot, which is not on PATH: install the package "
			    "graphviz, or use --dot or --html",
			    format);
	if (failure != 0)
		return fail(err, "cannot run Graphviz's dot: %s", strerror(failure));
	if (waitpid(child, &status, 0) != child || !WIFEXITED(status) || WEXITSTATUS(status) != 0)
		return fail(err,
			    "Graphviz's dot failed to draw the graph: try a lower --nodecount, "
			    "or --dot");
	return true;
}

static bool draw(const struct view_call *call, const char *format, struct error *err)
{
	AUTO(close_stream) FILE *source = open_scratch();
	AUTO(close_stream) FILE *picture = open_scratch();
	char bytes[16384];

	if (source == NULL || picture == NULL)
		return fail(err, "cannot make a temporary file for dot: %s", strerror(errno));
	write_graph(call, source);
	if (fseek(source, 0, SEEK_SET) != 0 || ferror(source))
		return fail(err, "cannot write the graph for dot: %s", strerror(errno));
	if (!run_dot(format, source, picture, err))
		return false;
	rewind(picture);
	for (size_t size; (size = fread(bytes, 1, sizeof(bytes), picture)) > 0;)
		fwrite(bytes, 1, size, call->out);
	return true;
}

static bool write_dot(const struct view_call *call, struct error *err)
{
	(void)err;
	write_graph(call, call->out);
	return true;
}

#define PICTURE_VIEW(format, view_flags)                                                           \
	static bool write_##format(const struct view_call *call, struct error *err)                \
	{                                                                                          \
		return draw(call, #format, err);                                                   \
	}                                                                                          \
	const struct view format##_view = {                                                        \
		.name = #format, .flags = (view_flags), .write = write_##format}

const struct view dot_view = {.name = "dot", .write = write_dot};
PICTURE_VIEW(svg, 0);
PICTURE_VIEW(pdf, VIEW_BINARY);
PICTURE_VIEW(png, VIEW_BINARY);
PICTURE_VIEW(gif, VIEW_BINARY);
