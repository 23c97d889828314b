/* Offsets of the fields that entry_x86_64.S reads. entry_choice.c checks them. */
#pragma once

#define PROBE_RESUME 8
#define PROBE_COUNTED_ACTION 48
#define SESSION_PAUSED 0
#define SESSION_HAS_STANDARD_BLOCKS 4
#define THREAD_READY 0
#define THREAD_GENERATION 8
#define STATE_ENTERED_AT 0
#define STATE_TICKER 8
#define STATE_ACTIONS 16
#define STATE_ACTION_CAPACITY 24
#define STATE_CALLS 32
#define ACTION_LOCAL_SHIFT 4
#define CALLS_COUNT 8
