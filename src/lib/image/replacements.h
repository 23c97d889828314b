/*
 * Functions of the program that the image stands in for, since the dynamic loader knows nothing of
 * it. Unwinders find a frame's rules through _dl_find_object or dl_iterate_phdr, so those must
 * report the image too: otherwise a throw through a thunk or an interceptor would abort. fork is
 * wrapped because a handler of pthread_atfork could not be taken back.
 *
 * Each gets an ordinary probe, whose `resume` then leads to the replacement.
 */
#pragma once

#include "base/error.h"
#include "patch/probe.h"

/* Asks for the probes, and sets the thunks up for the program's unwinder. Before hit_start. */
void replacements_request(void);

/* After instrument_start. False if an unwinder's function exists but could not be patched. */
bool replacements_set(struct error *err);

bool replacements_hold(const struct probe *probe);
bool replacements_serve_unwinder(const struct probe *probe);

/* Whether an unwinder has ever asked for the rules of the image's code or of a thunk. */
bool replacements_were_asked(void);
