/*
 * --signal. The profile remembers how the last signal left recording, and a program that joins the
 * run starts that way. Hit path.
 */
#pragma once

/* Call it after hit_start. */
void toggle_begin(void);

/* The handler for the options' signal. */
void toggle_on_signal(int number);
