/*
 * A profile, read. The file may be in use, cut or damaged: what is whole is kept, and `notes`
 * say what is not. Items name each other by index, and every index given out is valid.
 * Strings are clean (see string_clean) unless their field is named raw_*.
 *
 * Stacks and counters stay in the mapped file, since there may be tens of millions of them.
 */
#pragma once

#include "config/options.h"
#include "format/profile_format.h"
#include "reader/metric.h"
#include "util/string_table.h"

#define NO_INDEX UINT32_MAX
#define SIZE_CLASSES 66 /* see profile_allocations.size_class */

struct process {
	profile_ref ref;
	const char *name, *command;    /* `name` is the one that ps showed last */
	const char *first_name, *comm; /* from argv[0] at its start; of its main thread */
	uint32_t pid, parent_pid;      /* of the last, if it stands for several */
	uint32_t runs;                 /* how many processes it stands for */
	uint32_t unfinished;           /* of all but the last, those that were killed or crashed */
	uint64_t start_ns, end_ns;
	enum profile_process_state state;
};

/* The pid that its figures belong to, or 0. */
static inline uint32_t process_id(const struct process *process)
{
	return process->runs > 1 ? 0 : process->pid;
}

/* The name of merged threads that had none of their own. */
#define ENDED_THREADS_NAME "[ended threads]"

struct thread {
	const char *name;
	uint32_t process;
	uint32_t tid; /* 0 for merged threads */
	uint64_t start_ns;
};

/* A file that a process had loaded. Each process has its own. */
struct loaded_file {
	const char *raw_path, *raw_loaded_as;
	const char *path, *name; /* `name` is the base name */
	struct profile_module record;
};

/* Whether the pattern's MODULE, if it has one, means this file. */
bool loaded_file_matches(const struct loaded_file *module, const struct pattern *pattern);

/* A method of an interpreted language. */
struct script_frame {
	const char *name, *file;
	uint32_t first_line;
	profile_ref renamed;
};

/* Calls that a SPEC's if= or key= kept out of a probe's hits. */
struct uncounted_calls {
	int64_t passed_over; /* a condition did not hold */
	int64_t undecided;   /* the result or the time was needed, and no return was seen */
};

static inline void uncounted_add(struct uncounted_calls *sum, struct uncounted_calls calls)
{
	sum->passed_over = value_add(sum->passed_over, calls.passed_over);
	sum->undecided = value_add(sum->undecided, calls.undecided);
}

/* Indexes into profile.keys. */
enum {
	KEY_OTHER,      /* past PROFILE_MAX_KEYS */
	KEY_UNREADABLE, /* a bad address */
	FIRST_RECORDED_KEY,
};

/* What views show in place of a key, for the hits that have none. */
#define NO_KEY_NAME "none"

struct probe {
	profile_ref ref;
	const char *raw_symbol; /* in the mapped file; empty if unnamed */
	const char *heap;       /* empty if it is no allocator */
	const char *refused;    /* NULL, or the reason */
	const char *clauses;    /* its if=, key= and sum= words, or empty */
	uint32_t module;        /* or NO_INDEX */
	uint32_t script_frame;  /* or NO_INDEX */
	uint32_t series;        /* NO_INDEX for --within and the like, or if refused */
	enum profile_role role;
	enum profile_engine engine;
	unsigned flags;   /* enum profile_probe_flag */
	uint64_t address; /* for a timer, its period in ns */
	struct profile_hit_total interrupted, dropped;
	int64_t hits;         /* exact, with `interrupted` and `dropped` */
	int64_t stacked_hits; /* what its stacks add up to: an estimate if it is sampled */
};

static inline bool probe_allocates(const struct probe *probe)
{
	return probe->role == PROFILE_ROLE_ALLOC || probe->role == PROFILE_ROLE_REALLOC;
}

static inline bool probe_is_sampler(const struct probe *probe)
{
	return probe->role >= PROFILE_ROLE_CPU;
}

/* One heap in one process. Its snapshots are in time order, on header.start_ns's clock. */
struct process_heap {
	const char *name;
	uint32_t process;
	int64_t live;     /* bytes */
	int64_t freed;    /* bytes */
	bool peak_is_now; /* `live` is above the recorded peak */
	struct profile_heap record;
};

enum series_kind {
	SERIES_HEAP,
	SERIES_CALLS,
	SERIES_SAMPLES,
};

/* Figures that may be added together: one heap's, the calls, or one timer's samples. */
/* Hits whose stack is not whole. The blocks of dropped and interrupted ones are not tracked. */
struct stack_losses {
	int64_t cut, broken, interrupted, dropped;
	int64_t interrupted_bytes, dropped_bytes;
};

struct series {
	enum series_kind kind;
	const char *name;               /* the heap's, or "calls", "cpu", "wall" or "manual" */
	bool estimated;                 /* all but the total count and bytes come from sampling */
	bool every_function;            /* --calls */
	bool timed;                     /* --time */
	bool has_free;                  /* a function that frees is probed */
	bool collected;                 /* a garbage collector frees blocks, unseen */
	bool live_void;                 /* blocks moved unseen, so live figures are invalid */
	bool has_keys;                  /* some hits have a key */
	bool has_sums;                  /* calls with sum=, which gives them METRIC_BYTES */
	bool holds_descriptors;         /* a heap of file descriptors, each counted as one byte */
	bool is_scannable;              /* a snapshot lists its blocks */
	bool has_snapshot, has_history; /* at the chosen moment: see moment_choice.h */
	uint32_t processes;             /* how many peaks its peak sums */
	uint64_t peak_slack;            /* the true peak is at most this much higher */
	uint64_t period_ns;             /* of a timer */
	int64_t untimed;                /* calls that never returned, or lost their measurement */
	int64_t unsampled;              /* periods of CPU time that no timer fired for */
	const char *impossible;         /* NULL, or what is impossible about its figures */
	struct stack_losses losses;
	struct uncounted_calls uncounted;
	int64_t totals[METRIC_LIMIT];
};

struct note {
	enum profile_note_kind kind;
	const char *text;
};

/* A figure for the summary, such as the number of garbage collections. */
struct named_count {
	const char *name;
	int64_t value;
};

struct profile {
	const char *raw_path, *path;
	const char *command;
	struct profile_header header;
	struct options options; /* of the recording; the defaults if they are unreadable */
	uint64_t duration_ns;
	bool running;       /* a process still has the file open for writing */
	bool complete;      /* it is whole, and every process ended in good order */
	int64_t dropped;    /* hits that are in the totals, but lost their stack or result */
	int64_t cut_stacks; /* hits whose stack was deeper than --depth */
	int64_t broken_stacks, interrupted; /* hits under [unknown callers] and [interrupted] */

	struct process *processes;
	struct thread *threads;
	struct loaded_file *modules;
	struct script_frame *script_frames;
	struct probe *probes;
	struct process_heap *heaps;
	struct series *series; /* in order of preference; there may be none */
	struct note *notes;    /* each text once; what the reader found amiss is here too */
	struct named_count *counts;
	const char **shared_code; /* each lists functions that have one address */
	size_t shared_code_count;
	const char **keys; /* values of key=; several processes may each have an equal one */
	size_t key_count;
	int64_t special_key_hits[FIRST_RECORDED_KEY];
	size_t process_count, thread_count, module_count, script_frame_count, probe_count;
	size_t heap_count, series_count, note_count, count_count;
	uint32_t site_count, node_count;

	struct memory_records *memory; /* see memory_records.h */
	struct string_table texts;
	struct profile_index *index; /* private to the reader */
};

/*
 * A failed profile, like a zeroed one, may be passed to profile_deinit. Any shared flock on the
 * file, even the caller's own, counts as a process that is still writing.
 */
bool profile_init(struct profile *profile, const char *path, struct error *err);

/* Only the records and sites, with no options, stacks, series or losses: quick on any file. */
bool profile_init_outline(struct profile *profile, const char *path, struct error *err);

void profile_deinit(struct profile *profile);

void profile_add_note(struct profile *profile, enum profile_note_kind kind, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Whether the rule with this index in `options` matched something in any process. */
bool profile_rule_matched(const struct profile *profile, size_t rule);

/* "func", "calls", "alloc", "free", "cpu" and so on. */
const char *probe_role_name(enum profile_role role);

/* "jump", "trap", "leapfrog" or "none". */
const char *probe_engine_name(enum profile_engine engine);

#define NO_SNAPSHOT_TEXT "there is no snapshot; record with --scan, or run trapprof --snapshot FILE"

/* NULL if the series has this metric; else why not, as a clause. */
const char *series_lacks(const struct series *series, enum metric metric);

/* What METRIC_COUNT counts: "allocations", "calls" or "samples". */
const char *series_noun(const struct series *series);

/* Its totals in a line, such as "1,204 allocations, 3.20MiB, peak 1.10MiB". Free the result. */
char *series_describe(const struct series *series);

/* For qsort: the order of preference. Equal series have the same kind and name. */
int series_compare(const void *left, const void *right);

/* ---- Stacks ---- */

struct site {
	profile_ref ref;
	enum profile_site_kind kind;
	uint32_t owner; /* a module or a script frame, or NO_INDEX */
	uint64_t address;
	bool is_mixed;    /* a PROFILE_SITE_MIXED, whose `kind` here is PROFILE_SITE_SCRIPT */
	bool is_function; /* a PROFILE_SITE_FUNCTION, whose `kind` here is PROFILE_SITE_EXACT */
};

struct site profile_site(const struct profile *profile, uint32_t index);

/* The first nodes are roots, which say how a stack ends. They have no parent and no site. */
enum stack_top {
	TOP_WHOLE,
	TOP_CUT,
	TOP_BROKEN,
	TOP_NO_STACK,
	TOP_INTERRUPTED,
	TOP_DROPPED,
	TOP_REST, /* the stacks that a moment keeps only as a sum */
	TOP_LIMIT,
};

/* Such as "[cut]"; NULL for TOP_WHOLE and TOP_NO_STACK, which add no frame. */
const char *stack_top_name(enum stack_top top);

struct stack_node {
	uint32_t parent; /* always a lower index */
	uint32_t site;   /* NO_INDEX if damaged, or if the node is a label such as a key */
};

/* For TOP_LIMIT <= index < node_count. */
struct stack_node profile_node(const struct profile *profile, uint32_t index);

/* ---- Counters ---- */

struct call_times {
	int64_t timed; /* calls that were measured */
	int64_t total_ns, self_ns, min_ns, max_ns;
	int64_t outermost_ns; /* the total, with recursion counted once */
};

void call_times_add(struct call_times *sum, const struct call_times *times);

/* The hits of one probe from one stack in one thread. Several entries may share all three. */
struct entry {
	uint32_t node, probe;
	uint32_t thread; /* or NO_INDEX */
	uint32_t key;    /* or NO_INDEX */
	uint32_t size_class;
	profile_ref counters; /* of an allocator; else 0 */
	int64_t unscanned;    /* bytes that may be lost, though no snapshot says so */
	int64_t hits;         /* also of a free, whose values are all 0 */
	bool is_estimate;     /* it comes from sampling */
	bool is_exact_total;  /* no stack: the true count and bytes behind a probe's estimates */
	bool is_uncounted;    /* no stack and no hits: only `uncounted` is valid */
	struct uncounted_calls uncounted;
	int64_t values[METRIC_LIMIT]; /* the time of calls is their self time */
	struct call_times times;
};

/* Adds an entry to totals: the exact count and bytes, and estimates only for the rest. */
void entry_add_to_totals(const struct entry *entry, int64_t totals[METRIC_LIMIT]);

/* The position of profile_next_entry. Starts zeroed. */
struct entry_cursor {
	size_t chunk, item, stackless, rest, damaged;
	uint32_t thread;
	int64_t remainders[METRIC_LIMIT]; /* estimates are rounded so that their sum stays right */
	int64_t timed_remainder;
};

bool profile_next_entry(const struct profile *profile, struct entry_cursor *cursor,
			struct entry *entry);
