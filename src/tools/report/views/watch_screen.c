#include "report/views/watch_screen.h"

#include "util/terminal.h"
#include "util/xalloc.h"

#include <curses.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COLUMN 10
#define SHARE_COLUMN 7
#define MAX_WARNINGS 2
#define KEYS "q quit  m metric  s sort  p pause  n series  arrows scroll"

bool watch_screen_init(struct watch_screen *screen, struct error *err)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return fail(err, "--watch needs a terminal; --top also reads a run in progress");
	screen->curses = newterm(NULL, stdout, stdin);
	if (screen->curses == NULL)
		return fail(err,
			    "--watch does not know this terminal: set TERM, for example to xterm");
	cbreak();
	noecho();
	keypad(stdscr, TRUE);
	curs_set(0);
	return true;
}

void watch_screen_deinit(struct watch_screen *screen)
{
	if (screen->curses == NULL)
		return;
	endwin();
	delscreen(screen->curses);
}

/* Adds to the current line what fits, with the middle of the text left out if need be. */
static PRINTF_LIKE(2, 3) void put(attr_t attributes, const char *format, ...)
{
	/* Writing in the last column would move the cursor to the next line. */
	int room = COLS - 1 - getcurx(stdscr);
	va_list arguments;

	va_start(arguments, format);
	AUTO(memory_release) char *text = memory_vformat(format, arguments);
	va_end(arguments);
	if (room <= 0)
		return;
	AUTO(memory_release) char *fitted = terminal_shorten(text, (size_t)room);

	attr_set(attributes, 0, NULL);
	addstr(fitted);
}

/* False if the line is not on the screen, above the keys. */
static bool start_line(int line)
{
	return line < LINES - 1 && move(line, 0) == OK;
}

static struct figure signed_figure(enum metric metric, int64_t value)
{
	struct figure figure;

	snprintf(figure.text, sizeof(figure.text), "%s%.30s", value > 0 ? "+" : "",
		 figure_of(metric, value).text);
	return figure;
}

static const char *state_of(const struct watch_picture *picture)
{
	const struct inputs *inputs = picture->selection->inputs;

	if (picture->paused)
		return "paused";
	if (inputs->running)
		return "running";
	return inputs->complete ? "ended" : "ended abruptly";
}

static void put_total(const struct watch_picture *picture, enum metric metric)
{
	const struct selection *selection = picture->selection;
	const char *name =
		metric == METRIC_COUNT ? series_noun(selection->series) : metric_name(metric);

	if (selection->values[metric] == NULL)
		return;
	put(A_NORMAL, "%s ", name);
	put(A_BOLD, "%s", figure_of(metric, selection->totals[metric]).text);
	if (selection->inputs->running && metric != METRIC_PEAK)
		put(A_NORMAL, " (%s/s)", signed_figure(metric, picture->rates[metric]).text);
	put(A_NORMAL, "   ");
}

/* Returns the next free line. */
static int draw_summary(const struct watch_picture *picture)
{
	const struct selection *selection = picture->selection;
	const struct inputs *inputs = selection->inputs;
	int line = 0;

	if (start_line(line++)) {
		put(A_REVERSE, " %s ", state_of(picture));
		put(A_NORMAL, " %s  ", figure_time((int64_t)inputs->duration_ns).text);
		put(A_BOLD, "%s", inputs->command);
	}
	if (start_line(line++)) {
		put_total(picture, selection->series->kind == SERIES_SAMPLES ? METRIC_SAMPLES
									     : METRIC_COUNT);
		put_total(picture, METRIC_BYTES);
		put_total(picture, METRIC_TIME);
	}
	if (selection->values[METRIC_LIVE] != NULL && start_line(line++)) {
		put_total(picture, METRIC_LIVE);
		put_total(picture, METRIC_PEAK);
	}
	if (start_line(line++))
		put(A_NORMAL, "series %s, metric %s%s%s%s", selection->series->name,
		    metric_name(selection->metric), selection->estimated ? ", estimated" : "",
		    selection->narrowed ? ", filtered" : "",
		    inputs->has_base ? ", less the base" : "");
	if (picture->problem.text[0] != '\0' && start_line(line++))
		put(A_BOLD, "%s", picture->problem.text);
	for (size_t i = 0, shown = 0; i < inputs->warning_count && shown < MAX_WARNINGS; i++) {
		/* The first line says that. */
		if (inputs->warnings[i].kind == PROFILE_NOTE_RUNNING)
			continue;
		shown++;
		if (start_line(line++))
			put(A_NORMAL, "warning: %s", inputs->warnings[i].text);
	}
	return line + 1;
}

static void draw_titles(enum watch_order order)
{
	static const char *const titles[WATCH_ORDERS] = {"flat", "flat/s", "cum"};

	for (enum watch_order column = 0; column < WATCH_ORDERS; column++) {
		int padding = COLUMN - 1 - (int)strlen(titles[column]);

		put(A_REVERSE | (column == order ? A_BOLD : A_NORMAL), "%*s%c%s ", padding, "",
		    column == order ? '*' : ' ', titles[column]);
		if (column != WATCH_BY_RATE)
			put(A_REVERSE, "%*s%% ", SHARE_COLUMN - 1, titles[column]);
	}
	put(A_REVERSE, " function");
	hline(' ' | A_REVERSE, COLS);
}

static void draw_row(const struct selection *selection, const struct watch_row *row)
{
	enum metric metric = selection->metric;

	for (enum watch_order column = 0; column < WATCH_ORDERS; column++) {
		int64_t value = row->values[column];

		if (column == WATCH_BY_RATE)
			put(A_NORMAL, "%*s ", COLUMN,
			    value ? signed_figure(metric, value).text : ".");
		else
			put(A_NORMAL, "%*s %*s ", COLUMN, figure_of(metric, value).text,
			    SHARE_COLUMN, figure_percent(value, selection->whole[metric]).text);
	}
	put(A_NORMAL, " %s", row->name);
}

void watch_screen_draw(struct watch_screen *screen, const struct watch_picture *picture)
{
	erase();
	int line = draw_summary(picture);

	if (start_line(line++))
		draw_titles(picture->order);
	size_t room = (size_t)MAX_OF(LINES - 1 - line, 0);

	screen->first_row =
		MIN_OF(screen->first_row, picture->row_count - MIN_OF(room, picture->row_count));
	for (size_t i = screen->first_row; i < picture->row_count && start_line(line++); i++)
		draw_row(picture->selection, &picture->rows[i]);
	move(LINES - 1, 0);
	put(A_DIM, KEYS);
	refresh();
}

static void scroll_for(struct watch_screen *screen, int key)
{
	size_t distance = key == KEY_NPAGE || key == KEY_PPAGE ? (size_t)LINES / 2 : 1;

	if (key == KEY_DOWN || key == KEY_NPAGE)
		screen->first_row += distance;
	else if (key == KEY_UP || key == KEY_PPAGE)
		screen->first_row -= MIN_OF(distance, screen->first_row);
	else if (key == KEY_HOME)
		screen->first_row = 0;
}

/* Under nohup no signal says so, and every read would fail at once. */
static bool terminal_is_gone(void)
{
	struct pollfd input = {.fd = STDIN_FILENO};

	return poll(&input, 1, 0) > 0;
}

enum watch_command watch_screen_wait(struct watch_screen *screen, int milliseconds)
{
	timeout(milliseconds);
	int key = getch();

	switch (key) {
	case 'm':
		return WATCH_NEXT_METRIC;
	case 's':
		return WATCH_NEXT_ORDER;
	case 'n':
	case '\t':
		return WATCH_NEXT_SERIES;
	case 'p':
	case ' ':
		return WATCH_PAUSE;
	case 'q':
		return WATCH_QUIT;
	case ERR:
		return terminal_is_gone() ? WATCH_QUIT : WATCH_REDRAW;
	default:
		scroll_for(screen, key);
		return WATCH_REDRAW;
	}
}
