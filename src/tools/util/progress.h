/* A line on a terminal's standard error that says what a long report is busy with. */
#pragma once

/* From half a second on, until progress_stop. Does nothing if standard error is no terminal. */
void progress_start(void);

/* `stage` must be a constant. */
void progress_stage(const char *stage);

/* Clears the line. */
void progress_stop(void);
