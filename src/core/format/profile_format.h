/*
 * The layout of a profile. docs/profile-format.md explains it.
 *
 * A header is followed by chunks, which writers allocate by advancing `cursor`. A chunk holds an
 * array of one kind of item, or records of mixed kinds. Items refer to each other by file offset
 * (profile_ref), so a forked child can go on using its parent's modules, probes and sites.
 * Every field is little-endian and lies at the same offset for 32- and 64-bit writers.
 */
#pragma once

#include <stdint.h>

#include "config/size_limits.h"

#define PROFILE_MAGIC "trapprof"
#define PROFILE_VERSION 2
/* The alignment of chunks. A reader skips units that start with a zero type. */
#define PROFILE_UNIT 512U
/* The library maps the file in windows of this size, so none of its chunks crosses a multiple. */
#define PROFILE_WINDOW ((uint32_t)4 << 20)

/* An item's offset in the file, divided by PROFILE_REF_BYTES. Zero is none. */
typedef uint32_t profile_ref;
#define PROFILE_REF_BYTES 8U

/* i386 would align a plain uint64_t to 4, and split its atomic updates. */
typedef uint64_t profile_u64 __attribute__((aligned(8)));
typedef int64_t profile_i64 __attribute__((aligned(8)));

enum profile_flag {
	PROFILE_LAUNCHED = 1 << 0,  /* made by the launcher, which symbolizes and trims it */
	PROFILE_WINDOWED = 1 << 1,  /* recording was paused at times, or limited by --within */
	PROFILE_NO_STACKS = 1 << 2, /* --no-stacks */
	PROFILE_TIMED = 1 << 3,     /* --time */
	PROFILE_LISTED = 1 << 4,    /* --list: the probes were planned, and nothing ran */
	PROFILE_NEVER_ON = 1 << 5,  /* it began paused or outside --within, and has stayed so */
	PROFILE_ATTACHED = 1 << 6,  /* -p: older blocks and calls are unknown */
	/* The rest are for the writers alone. */
	PROFILE_SIGNALLED_OFF = 1 << 29, /* the state after the last --signal */
	PROFILE_SIGNALLED_ON = 1 << 30,
	PROFILE_NEVER_TRIM = 1U << 31, /* a writer could not take its flock */
};

/* Losses that belong to no probe. */
enum profile_loss {
	PROFILE_LOST_RECORD,  /* a process, module, probe or note found no room */
	PROFILE_LOST_BLOCK,   /* a counted block is not tracked, so it shows as live for ever */
	PROFILE_LOST_FREE,    /* a free or a reset could not be recorded */
	PROFILE_LOST_SAMPLES, /* timer periods that took no sample */
	/* CPU time minus the timer periods that fired. Signed, since their phase is random. */
	PROFILE_LOST_CPU_NS,
	PROFILE_LOST_DRAWN, /* hits that sampling chose, and that found no room for their stack */
	PROFILE_LOSS_SLOTS = 6,
};

/* Followed by `options_size` bytes for options_decode, then the command's NUL-terminated words. */
struct profile_header {
	char magic[8];
	uint32_t version;
	uint32_t first_chunk; /* offset */
	profile_u64 run_id;
	profile_u64 cursor;    /* the end of the chunks taken so far */
	profile_u64 file_size; /* the file is at least this long while it has writers */
	profile_u64 limit;
	profile_u64 start_epoch_ns; /* CLOCK_REALTIME; every other time is CLOCK_MONOTONIC */
	profile_u64 start_ns;
	profile_u64 latest_ns; /* the last time that a writer was active, or the end */
	uint32_t flags;        /* enum profile_flag */
	uint32_t depth;
	profile_u64 every;        /* --every, or 0 */
	profile_u64 sample_bytes; /* --sample-bytes, or 0 */
	profile_u64 call_cost_ps; /* our cost per timed call, which the times leave out */
	profile_u64 lost[PROFILE_LOSS_SLOTS];
	/* These three are for the writers alone. */
	profile_ref index; /* a struct profile_index_root, or 0 */
	uint32_t process_count;
	profile_u64 writer_page; /* see writer_count.h */
	uint32_t options_size;
	uint32_t command_size;
};

enum profile_chunk_type {
	PROFILE_CHUNK_RECORDS = 1,
	PROFILE_CHUNK_SITES,
	PROFILE_CHUNK_NODES,
	PROFILE_CHUNK_CALLS,
	PROFILE_CHUNK_TIMES,
	PROFILE_CHUNK_ALLOCATIONS,
	PROFILE_CHUNK_NAMES,     /* the symbol cache, appended by the tools */
	PROFILE_CHUNK_LATENCIES, /* these two are in latency_format.h */
	PROFILE_CHUNK_SLOWEST,
	PROFILE_CHUNK_CODE_NAMES, /* of generated code, appended by the tools */
	PROFILE_CHUNK_MAILBOX,    /* these four are in memory_format.h */
	PROFILE_CHUNK_HISTORY,
	PROFILE_CHUNK_SNAPSHOT,
	PROFILE_CHUNK_LIFETIMES,
	PROFILE_CHUNK_INDEX, /* see merge_format.h */
};

/* Items start PROFILE_CHUNK_HEAD bytes in, which keeps counters within cache lines. */
#define PROFILE_CHUNK_HEAD 64U
struct profile_chunk {
	uint32_t type;      /* written last */
	uint32_t size;      /* with the head */
	uint32_t used;      /* bytes of whole items */
	profile_ref thread; /* whose counters these are */
};

/* ---- Stacks ---- */

enum profile_site_kind {
	PROFILE_SITE_RETURN,   /* a return address: look up address - 1 */
	PROFILE_SITE_EXACT,    /* an interrupted instruction */
	PROFILE_SITE_SCRIPT,   /* `owner` is a script frame, and `address` a line or 0 */
	PROFILE_SITE_MIXED,    /* the same among native frames, whose hits it is charged with */
	PROFILE_SITE_FUNCTION, /* a function's start, which stands for any call that it makes */
};

struct profile_site {
	profile_u64 address; /* as objdump prints it; absolute when `owner` is 0 (generated code) */
	profile_ref owner;   /* the module */
	uint32_t kind;
};

/* Values of a node ref that stand for the top of a stack. */
enum profile_root {
	PROFILE_ROOT_WHOLE = 1,
	PROFILE_ROOT_CUT,      /* deeper than --depth: [cut] */
	PROFILE_ROOT_BROKEN,   /* the walk could go no further: [unknown callers] */
	PROFILE_ROOT_NO_STACK, /* none was wanted: --no-stacks, frees, resets */
	PROFILE_ROOT_EXACT,    /* under a sampled probe: all its hits and bytes, in plain units */
	PROFILE_ROOT_LIMIT = 16,
};

/*
 * A stack's innermost node may be a label and no frame. Its `site` is then the ref of a key record,
 * or one of these.
 */
enum profile_label {
	PROFILE_LABEL_NO_KEY = 1,
	PROFILE_LABEL_OTHER_KEY,   /* the probe had PROFILE_MAX_KEYS keys already */
	PROFILE_LABEL_UNREADABLE,  /* a load or a string of the SPEC had a bad address */
	PROFILE_LABEL_SUM,         /* `count` is the total of sum=; its parent may be a key */
	PROFILE_LABEL_PASSED_OVER, /* hits for which an if= did not hold */
	PROFILE_LABEL_UNDECIDED,   /* calls whose if= or key= still waits for their return */
	PROFILE_LABEL_LIMIT = 16,
};

/* A parent is a root or a node with a lower ref. Equal stacks may have several nodes. */
struct profile_node {
	profile_ref parent;
	profile_ref site;
};

/* ---- Counters. `node` is the caller's frame; the probe stands for the innermost one. ---- */

/* Under a sampled probe, counts are estimates in these units; bytes and times are plain ones. */
#define PROFILE_WEIGHT_ONE 65536U

/* Calls, frees and resets; for a timer, periods, and `node` is the interrupted frame. */
struct profile_calls {
	profile_ref node;
	profile_ref probe;
	profile_u64 count;
};

/* Calls under --time. `count - timed` never returned, or lost their measurement. */
struct profile_times {
	struct profile_calls calls;
	profile_u64 timed;
	profile_u64 total_ns; /* of every level of a recursion */
	profile_u64 self_ns;  /* less the timed calls made meanwhile */
	profile_u64 min_ns;
	profile_u64 max_ns;
	profile_u64 outermost_ns; /* of calls made while the function was not yet running */
};

enum profile_allocations_flag {
	/* Frees of another thread's blocks: `node` is the ref of that thread's counters. */
	PROFILE_FREES_FOR_OTHER = 1 << 0,
};

/*
 * Live bytes are `bytes - freed_bytes`. Live bytes at the peak are `live_at_epoch` if `epoch` is
 * the heap's, else the live bytes. If a heap's live bytes sum to more than its `peak`, the peak is
 * the present moment.
 */
struct profile_allocations {
	struct profile_calls calls;
	profile_u64 bytes;
	profile_u64 freed_count;
	profile_u64 freed_bytes;
	profile_u64 temporary;
	profile_i64 live_at_epoch;
	union {
		struct {
			profile_u64 epoch : 48;
			/* 0: no bytes; else sizes up to 2^(class-1), above half that. */
			profile_u64 size_class : 8;
			profile_u64 flags : 8;
		};
		profile_u64 epoch_word;
	};
};

/* ---- Records. Texts follow a record's struct, each with its NUL, in the order given. ---- */

enum profile_record_type {
	PROFILE_RECORD_PROCESS = 1,
	PROFILE_RECORD_THREAD,
	PROFILE_RECORD_MODULE,
	PROFILE_RECORD_PROBE,
	PROFILE_RECORD_HEAP,
	PROFILE_RECORD_NOTE,
	PROFILE_RECORD_EXEC,
	PROFILE_RECORD_SCRIPT_FRAME,
	PROFILE_RECORD_COUNTER,
	PROFILE_RECORD_KEY,
	PROFILE_RECORD_SPEC_FAULTS, /* these two are in heap_checks_format.h */
	PROFILE_RECORD_INHERITED_FREES,
	PROFILE_RECORD_DIRECTORY,    /* see memory_format.h */
	PROFILE_RECORD_PROCESS_NAME, /* in process_name_format.h */
	PROFILE_RECORD_MERGED,       /* see merge_format.h */
};

struct profile_record {
	uint32_t type;
	uint32_t size; /* with this head and the texts; a multiple of 8 */
};

enum profile_process_state {
	PROFILE_PROCESS_RUNNING, /* or killed, or crashed */
	PROFILE_PROCESS_ENDED,   /* by exit, _exit or trapprof_stop */
	PROFILE_PROCESS_EXECED,
};

/* One program in one process: a fork or an exec starts another. Texts: name, command line. */
struct profile_process {
	struct profile_record record;
	uint32_t pid;
	uint32_t parent_pid;
	profile_u64 start_ns;
	profile_u64 end_ns;
	uint32_t state;
	uint16_t word_bytes;
	uint16_t forked; /* 1 if a fork began it, 0 if an exec or trapprof_start did */
};

/* A thread may have several records: sum those with the same process, tid and start. */
struct profile_thread {
	struct profile_record record;
	profile_ref process;
	uint32_t tid; /* 0: the merged threads of this name */
	profile_u64 start_ns;
	char name[16]; /* may lack its NUL */
};

#define PROFILE_BUILD_ID_BYTES 32
/* Texts: absolute path (or a name such as linux-vdso.so.1), the name that it was loaded by. */
struct profile_module {
	struct profile_record record;
	profile_u64 bias;       /* run-time address less the file's own */
	profile_u64 start, end; /* run-time addresses */
	profile_u64 load_ns, unload_ns;
	profile_u64 file_size, file_mtime_ns; /* to notice a change when there is no build id */
	uint32_t is_executable;
	uint32_t build_id_size;
	uint8_t build_id[PROFILE_BUILD_ID_BYTES];
};

enum profile_role {
	PROFILE_ROLE_FUNC,  /* --func */
	PROFILE_ROLE_CALLS, /* --calls, and a script's methods */
	PROFILE_ROLE_ALLOC,
	PROFILE_ROLE_REALLOC,
	PROFILE_ROLE_FREE,
	PROFILE_ROLE_RESET,
	PROFILE_ROLE_WINDOW, /* --within, --start-at: no counters */
	PROFILE_ROLE_CPU,    /* the last three are samples, and add no frame */
	PROFILE_ROLE_WALL,
	PROFILE_ROLE_MANUAL,
};

enum profile_engine {
	PROFILE_ENGINE_NONE, /* refused, or needs no patch */
	PROFILE_ENGINE_JUMP,
	PROFILE_ENGINE_TRAP,
	PROFILE_ENGINE_LEAPFROG,
};

enum profile_probe_flag {
	PROFILE_PROBE_SAMPLED = 1 << 0,      /* see PROFILE_WEIGHT_ONE and PROFILE_ROOT_EXACT */
	PROFILE_PROBE_BECAME_TRAP = 1 << 1,  /* a leapfrog, until a second thread started */
	PROFILE_PROBE_COUNTS_LOOPS = 1 << 2, /* branches back to the entry count as calls */
	PROFILE_PROBE_SCRIPT = 1 << 3, /* a script's method or type: `module` is a frame or 0 */
	PROFILE_PROBE_NEVER_TIMED = 1 << 4,    /* its return must not be diverted */
	PROFILE_PROBE_HEAP_COLLECTED = 1 << 5, /* a garbage collector frees its heap's blocks */
	PROFILE_PROBE_HAS_CLAUSES = 1 << 6,    /* a fourth text has its if=, key= and sum= words */
	PROFILE_PROBE_KEYED = 1 << 7,          /* the node of each of its counters is a label */
	PROFILE_PROBE_SUMS = 1 << 8,           /* it has sum= */
};

/* Hits that have no counters of their own. */
struct profile_hit_total {
	profile_u64 count;
	profile_u64 bytes;
};

/*
 * One function in one role. Its hits are its counters plus `interrupted` and `dropped`.
 * Texts: symbol (mangled; empty if unnamed), heap (or empty), why it was refused (or empty).
 */
struct profile_probe {
	struct profile_record record;
	profile_ref module;
	uint8_t role;
	uint8_t engine;
	uint16_t flags;
	profile_u64 address; /* as objdump prints it; for a timer, its period in ns */
	struct profile_hit_total interrupted; /* shown under the stack [interrupted] */
	struct profile_hit_total dropped;     /* no room for a stack, or the result was lost */
};

/* One snapshot of a heap's timeline. */
struct profile_moment {
	profile_u64 ns;
	profile_u64 live;
	profile_u64 highest_live; /* since the previous snapshot */
	profile_u64 count, bytes; /* allocated so far */
	profile_u64 rss;
};

enum profile_heap_flag {
	PROFILE_HEAP_LIVE_VOID = 1 << 0,   /* frees were missed: live figures are invalid */
	PROFILE_HEAP_EXITED = 1 << 1,      /* its process ended itself */
	PROFILE_HEAP_ABANDONED = 1 << 2,   /* and ran no exit handlers */
	PROFILE_HEAP_HAS_GARBAGE = 1 << 3, /* no last collection has freed its dead objects */
	PROFILE_HEAP_ONE_CHILD = 1 << 24,  /* from this bit up, for writers: see heap/inherited.c */
};

#define PROFILE_MOMENTS 128
/* One heap in one process. Texts: name. */
struct profile_heap {
	struct profile_record record;
	profile_ref process;
	uint32_t flags;
	profile_u64 peak;
	profile_u64 peak_ns;
	profile_u64 peak_slack; /* the true peak is at most this much higher */
	profile_u64 epoch;
	profile_u64 moment_count;
	struct profile_moment moments[PROFILE_MOMENTS];
};

enum profile_note_kind {
	PROFILE_NOTE_WARNING, /* the counts are still exact */
	PROFILE_NOTE_MISSING, /* an unknown number of hits were missed */
	PROFILE_NOTE_HINT,    /* only for the launcher's summary */
	PROFILE_NOTE_MATCHED, /* the rule of options.h with index `number` matched something */
	PROFILE_NOTE_RUNNING, /* never stored: the reader's warning that the run is in progress */
	PROFILE_NOTE_SHARED_CODE, /* the message lists functions that have one address */
};

/* Processes repeat each other's notes: show equal ones once. Texts: the message. */
struct profile_note {
	struct profile_record record;
	uint32_t kind;
	uint32_t number;
};

/*
 * A process tried an exec. If it did not fail, and no later process record has this pid, the new
 * program ran unprofiled. Only the last record of a pid counts. Texts: the program.
 */
struct profile_exec {
	struct profile_record record;
	uint32_t pid;
	uint32_t failed; /* or the new program has been recorded, and has said so here */
	profile_u64 ns;
};

/* A method of an interpreted language. Texts: name, file. */
struct profile_script_frame {
	struct profile_record record;
	profile_ref renamed; /* the script frame with the full name, or 0; it may be this one */
	uint32_t first_line;
};

/* A figure for the summary, summed by name, such as garbage collections. Texts: name. */
struct profile_counter {
	struct profile_record record;
	profile_u64 value;
};

enum profile_key_kind {
	PROFILE_KEY_DECIMAL,
	PROFILE_KEY_HEX,
	PROFILE_KEY_TEXT, /* `number` is a hash, for the writer */
};

#define PROFILE_MAX_KEYS 1000
/* A value of key=. Processes repeat each other's. Texts: the string, or empty. */
struct profile_key {
	struct profile_record record;
	profile_i64 number;
	uint32_t kind;
	uint32_t length; /* of the text */
};

_Static_assert(sizeof(struct profile_header) == 176, "the format is fixed");
_Static_assert(sizeof(struct profile_times) == 64, "one cache line");
_Static_assert(sizeof(struct profile_allocations) == 64, "one cache line");
_Static_assert(sizeof(struct profile_probe) == 56, "the format is fixed");
