/*
 * The recording options: one parser for the launcher, the environment and trapprof_start.
 * Uses no heap, getenv or stdio stream, so it works before libc is initialised. Not for the hit
 * path.
 */
#pragma once

#include "base/error.h"
#include "config/rule.h"
#include "os/arena.h"

#define OPTIONS_MAX_HEAPS 16
#define OPTIONS_MAX_DEPTH 4096
#define OPTIONS_MAX_FREQUENCY 4000
#define OPTIONS_MAX_PROBES 500000

enum engine_choice {
	ENGINE_AUTO,
	ENGINE_JUMP,
	ENGINE_TRAP,
	ENGINE_LEAPFROG,
};

enum runtime_choice {
	RUNTIME_AUTO,
	RUNTIME_RUBY,
	RUNTIME_NONE,
};

struct heap_options {
	const char *name;
	bool collected;
};

/* What the launcher is to do in place of a run. */
enum options_request {
	REQUEST_NONE,
	REQUEST_HELP,
	REQUEST_VERSION,
	REQUEST_PATCH_SETS,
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
	bool check_stacks; /* compare each fast walk with the plain one */
	int signal;        /* 0 for none */
	uint32_t frequency;
	uint32_t depth;
	uint64_t every, sample_bytes; /* 0 when not sampling */
	uint64_t seed;                /* of the sampling; 0 for a random one */
	uint64_t max_size;            /* of the profile */
	enum options_request request;

	/* The parser's own. */
	size_t rule_capacity;
	uint64_t sets_taken; /* a bit for each shipped patch set */
	struct rule_source *first_source, *last_source;
	bool frequency_given;
};

/* Sets the defaults. */
void options_init(struct options *options);
void options_deinit(struct options *options);

/* Reads options up to the first other word or "--", and stores how many words that took. */
bool options_parse_words(struct options *options, char *const *words, size_t count, size_t *taken,
			 struct error *err);

/* The same for a text quoted as in a shell, which holds nothing but options. */
bool options_parse_text(struct options *options, const char *text, struct error *err);

/* The entry and value of a variable that is set to something other than nothing or 0; or NULL. */
char **options_find_variable(char **envp, const char *name, const char **value);

/*
 * Reads the CPUPROFILE variables and TRAPPROF_OPTIONS. `trigger` is one that was set, or NULL.
 * CPUPROFILE_FREQUENCY is never the trigger: alone, it is meant for a later ProfilerStart.
 */
bool options_parse_environment(struct options *options, char **envp, char ***trigger,
			       struct error *err);

/*
 * Implies --objects if nothing is to be recorded, and --paused for --start-at; adds the rules of
 * --objects; refuses options that cannot combine. Harmless to repeat.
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

/* Finished options as bytes for the profile's header, with the user's patch files included. */
bool options_encode(struct options *options, const char **bytes, size_t *size, struct error *err);

/* The reverse, into initialised options, which come out finished. The bytes are not trusted. */
bool options_decode(struct options *options, const char *bytes, size_t size, struct error *err);
