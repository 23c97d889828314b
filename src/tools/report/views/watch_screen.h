/* The screen of --watch, and its keys. The only user of ncurses. */
#pragma once

#include "base/error.h"
#include "query/selection.h"

enum watch_order {
	WATCH_BY_FLAT,
	WATCH_BY_RATE,
	WATCH_BY_CUM,
	WATCH_ORDERS,
};

struct watch_row {
	const char *name;
	int64_t values[WATCH_ORDERS]; /* the rate is flat's change a second */
};

/* All that the screen shows. */
struct watch_picture {
	const struct selection *selection;
	int64_t rates[METRIC_LIMIT]; /* of the totals, a second */
	struct watch_row *rows;
	size_t row_count;
	enum watch_order order;
	bool paused;
	struct error problem; /* empty if there is none */
};

enum watch_command {
	WATCH_REDRAW, /* a resize, a scroll, an unknown key, or the time has passed */
	WATCH_NEXT_METRIC,
	WATCH_NEXT_ORDER,
	WATCH_NEXT_SERIES,
	WATCH_PAUSE,
	WATCH_QUIT,
};

struct watch_screen {
	struct screen *curses;
	size_t first_row;
};

bool watch_screen_init(struct watch_screen *screen, struct error *err);
void watch_screen_deinit(struct watch_screen *screen);

void watch_screen_draw(struct watch_screen *screen, const struct watch_picture *picture);

/* Waits for a key, for at most that long. */
enum watch_command watch_screen_wait(struct watch_screen *screen, int milliseconds);
