/*
 * The recording options: one parser for the launcher, the environment and trapprof_start.
 * Uses no heap, getenv or stdio stream, so it works before libc is initialised. Not for the hit
 * path.
 */
#pragma once

#include "base/error.h"
#include "config/rule.h"
#include "config/runtime_names.h"
#include "os/arena.h"

#define OPTIONS_MAX_HEAPS 16
#define OPTIONS_MAX_DEPTH 4096
#define OPTIONS_MAX_FREQUENCY 4000
#define OPTIONS_MAX_PIDS 64
#define OPTIONS_MAX_PROBES 500000

enum engine_choice {
	ENGINE_AUTO,
	ENGINE_JUMP,
	ENGINE_TRAP,
	ENGINE_LEAPFROG,
};

struct heap_options {
	const char *name;
	bool collected; /* a garbage collector frees its blocks, with no call that we could probe */
	bool holds_descriptors; /* its blocks are file descriptors, not memory */
	bool is_partial;        /* frees may rightly name blocks that were never recorded */
	uint16_t interior;      /* by design, pointers lead up to this many bytes into a block */
};

/* What the launcher does instead of running a program. */
enum options_request {
	REQUEST_NONE,
	REQUEST_HELP,
	REQUEST_VERSION,
	REQUEST_PATCH_SETS,
	REQUEST_SNAPSHOT,
};

/* Rules keep their order, and so their indexes, through options_encode and options_decode. */
struct options {
	struct arena arena; /* owns everything below */
	struct rule *rules;
	size_t rule_count;
	struct heap_options heaps[OPTIONS_MAX_HEAPS];
	size_t heap_count;
	const char *output; /* NULL for the default name */
	enum engine_choice engine;
	enum runtime_choice runtime;
	bool objects, calls, cpu, wall;
	bool time, no_stacks, paused, list, quiet;
	bool exec, no_children;
	bool mmap, scan, lifetimes;
	bool check_stacks; /* compare each fast stack walk with the DWARF walk */
	int signal;        /* 0 for none */
	uint32_t frequency;
	uint32_t depth;
	uint64_t every, sample_bytes;    /* 0 when not sampling */
	uint64_t seed;                   /* of the sampling; 0 for a random one */
	uint64_t max_size;               /* of the profile */
	uint64_t duration_ns;            /* 0 for no limit */
	uint32_t pids[OPTIONS_MAX_PIDS]; /* of -p; not stored in the profile */
	size_t pid_count;
	uint32_t detach_pid;
	bool force;
	enum options_request request;
	const char *snapshot_label;

	/* Private to the parser. */
	size_t rule_capacity;
	uint64_t sets_taken; /* a bit for each shipped patch set that has been added */
	struct rule_source *first_source, *last_source;
	bool frequency_given;
};

/* Sets the defaults. */
void options_init(struct options *options);
void options_deinit(struct options *options);

/* Parses options up to the first non-option or "--". Sets `taken` to the words consumed. */
bool options_parse_words(struct options *options, char *const *words, size_t count, size_t *taken,
			 struct error *err);

/* The same for one string, split and quoted as in a shell. Every word must be an option. */
bool options_parse_text(struct options *options, const char *text, struct error *err);

/* The entry of `envp` for `name`, and its value. NULL if it is unset, empty or "0". */
char **options_find_variable(char **envp, const char *name, const char **value);

/*
 * Reads the CPUPROFILE variables and TRAPPROF_OPTIONS. `trigger` becomes the entry of one that asks
 * for a recording, or NULL. CPUPROFILE_FREQUENCY alone asks for none: it is meant for a later
 * ProfilerStart.
 */
bool options_parse_environment(struct options *options, char **envp, char ***trigger,
			       struct error *err);

/*
 * Implies --objects if nothing is to be recorded, and --paused for --start-at; adds the rules of
 * --objects; refuses options that cannot combine. Idempotent.
 */
bool options_finish(struct options *options, struct error *err);

/* Whether some rule is of this kind. */
bool options_have_rule(const struct options *options, enum rule_kind kind);

static inline bool options_use_timers(const struct options *options)
{
	return options->cpu || options->wall;
}

/* Whether anything is to be recorded, without the --objects that options_finish implies. */
bool options_ask_for_something(const struct options *options);

/* Serialises finished options for the profile's header, including the user's patch files. */
bool options_encode(struct options *options, const char **bytes, size_t *size, struct error *err);

/* Deserialises untrusted bytes into initialised options, and calls options_finish. */
bool options_decode(struct options *options, const char *bytes, size_t size, struct error *err);
