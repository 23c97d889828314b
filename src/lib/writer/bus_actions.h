/*
 * Takes SIGBUS out of each `sa_mask` that blocks all signals, so that writer/bus_error.h protects
 * hits in those handlers too. Safe on the hit path, in any thread.
 */
#pragma once

#include "os/sigmask.h"

/* Opens the handlers that are installed, and lets bus_actions_opens take later ones. */
void bus_actions_start(void);

/* Gives every action its own mask back. */
void bus_actions_stop(void);

/* Notes an action that the program installs. True if SIGBUS must be taken out of its mask. */
bool bus_actions_opens(int number, const struct sigaction *wanted);

/* If the signal's action was opened, sets `action` to what the kernel would have without that. */
bool bus_actions_read(int number, struct kernel_action *action);

/* Notes the signals that the program asks to have blocked. */
void bus_actions_note_mask(uint64_t mask);

/* Whether the calling thread runs an opened handler, so that its own mask has SIGBUS. */
bool bus_actions_in_opened_handler(void);
