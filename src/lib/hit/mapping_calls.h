/* The hits of mmap and its kin, under --mmap. Hit path. */
#pragma once

#include "thread/pending_returns.h"

/* MAPPING_NONE unless the rule is one of the patch set mmap. */
enum mapping_call mapping_call_of(const struct rule *rule);

void mapping_enter(struct hit *hit, const struct action *action);
void mapping_leave(struct thread_state *thread, const struct pending_return *call,
		   uintptr_t returned);
