/* Offsets of the fields that entry_x86_64.S reads. entry_choice.c holds them to the structs. */
#pragma once

#define PROBE_RESUME 8
#define TARGET_COUNTED_ACTION 48
#define RUN_PAGE 0
#define RUN_PAUSED 8
#define THREAD_READY 0
#define THREAD_TOKEN 8
#define RECORDER_BUSY 0
#define RECORDER_UNTIL_CHORES 8
#define RECORDER_ACTIONS 16
#define RECORDER_ACTION_CAPACITY 24
#define RECORDER_CALLS 32
#define ACTION_SHARE_SHIFT 4
#define CALLS_COUNT 8
