/*
 * A mutex without libc, for rare and long work. It holds its owner's thread id, so a forked child
 * finds it free. A zeroed one is free. Not for the hit path.
 */
#pragma once

#include "base/compiler.h"

struct tid_lock {
	long owner;
};

/* Sleeps only if another thread holds it. */
void tid_lock_take(struct tid_lock *lock);
void tid_lock_release(struct tid_lock *lock);

bool tid_lock_is_held(const struct tid_lock *lock);
bool tid_lock_is_ours(const struct tid_lock *lock);
