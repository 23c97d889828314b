/*
 * What a hit does, as the rest of the library controls it.
 * Callers take turns, except where a function is marked as safe on the hit path.
 */
#pragma once

#include "base/error.h"
#include "config/options.h"
#include "format/profile_format.h"
#include "patch/probe.h"

/*
 * Starts recording into `record_store`, paused once if the options say so. Call it before any
 * hit_add_action of this run. `options` must outlive the process's hits: never free them.
 */
bool hit_start(const struct options *options, struct error *err);

/* Ends the run: probes stay armed, but lose their rules' actions. Waits briefly for other hits. */
void hit_stop(void);

/* Brings thread names and timelines up to date, as before an exit. Hit path. */
void hit_flush(void);

/* Pauses nest. Hit path. */
void hit_pause(void);
void hit_resume(void);
/* Flips the one pause that --paused, --start-at and --signal share. Hit path. */
void hit_toggle(void);

/* Between these two, this thread's hits are our own calls and are not counted. They nest. */
void hit_ignore_begin(void);
void hit_ignore_end(void);

/* An unarmed probe with its `entry`, `on_trap` and `address` set, and no actions; or NULL. */
struct probe *hit_new_probe(uintptr_t address);

/* What is known of a probed function. */
enum hit_trait {
	/* It reads its return address or returns twice, so its return must not be diverted. */
	HIT_KEEP_RETURN = 1 << 0,
	/*
	 * A standard allocator with at most three integer arguments, whose callers all assume the
	 * plain calling convention (no -fipa-ra), so that a C wrapper may stand in for it.
	 */
	HIT_PLAIN_CALLS = 1 << 1,
};

/* Makes the probe's hits do what `rule` asks, under the probe record `record`. */
bool hit_add_action(struct probe *probe, const struct rule *rule, profile_ref record,
		    unsigned traits);

/* The PROFILE_PROBE_ flags that the record of such an action must carry. */
uint16_t hit_record_flags(const struct rule *rule, unsigned traits);

/*
 * Makes every hit that is not ours call `hook` first, in every run and while paused. It runs with
 * vector state and errno saved and its own hits ignored, so it may call libc.
 */
typedef void hit_hook(const struct registers *at_entry);
bool hit_add_hook(struct probe *probe, hit_hook *hook);

/* The function's integer argument `number`, from 1. Hit path. */
uintptr_t hit_argument(const struct registers *at_entry, size_t number);

/* Call it when a module has gone: its addresses may come to mean something else. */
void hit_forget_range(uintptr_t start, uintptr_t end);

/* Adds `weight` to the stack of `context`, or of the caller if that is NULL. Hit path. */
void hit_sample(profile_ref probe, ucontext_t *context, uint64_t weight);

/* This thread's recorded calls and allocations in this run, and the bytes of the latter. */
void hit_thread_counts(uint64_t *hits, uint64_t *bytes);

/* Reads this thread's name again; a thread that is about to end should. Hit path. */
void hit_refresh_thread_name(void);
