/*
 * --signal, and the pause that it shares with --paused. The profile remembers how the last signal
 * left it, and a program that joins the run starts that way. Calls no libc function.
 */
#pragma once

#include "common/options.h"

/* Call it after hit_start. */
void toggle_begin(const struct options *options);

/* The handler for the options' signal. */
void toggle_on_signal(int number);

/* Ends the pause of --paused or of the signal; false if there is none. */
bool toggle_on(void);
