/*
 * The table of the launcher's options. It drives the parser, --help and the options' encoding in a
 * profile. Tests compare the man page and the completions with `trapprof --help`.
 */
#pragma once

#include "base/span.h"
#include "config/options.h"

enum option_group {
	GROUP_WHAT,
	GROUP_HOW,
	GROUP_OTHER,
	OPTION_GROUPS,
};

enum option_type {
	/* These set the field of struct options at `field`. */
	OPTION_FLAG,   /* bool */
	OPTION_NUMBER, /* uint32_t */
	OPTION_COUNT,  /* uint64_t */
	OPTION_SIZE,   /* uint64_t, with a unit */
	OPTION_TIME,   /* uint64_t nanoseconds, with a unit */
	OPTION_CHOICE, /* an enum, in the order of `value` */
	OPTION_SIGNAL, /* int */
	OPTION_PATH,   /* const char * */
	OPTION_PID,    /* adds to `pids` */
	/* These add rules. */
	OPTION_RULE, /* of the kind in `field` */
	OPTION_CALLS,
	OPTION_PATCHES,
	/* `field` is an enum options_request. */
	OPTION_REQUEST,
};

struct option_info {
	const char *name;  /* without the dashes */
	const char *value; /* as --help shows it; NULL if it takes none */
	const char *help;
	enum option_group group;
	enum option_type type;
	size_t field;
	char letter; /* of the short form, or 0 */
	uint64_t lowest, highest;
};

/* One occurrence of an option that adds rules, as typed. options_encode stores these. */
struct rule_source {
	struct rule_source *next;
	const struct option_info *option;
	const char *value;
	const char *file_text; /* of the user's patch file; else empty */
};

extern const struct option_info option_table[];
extern const size_t option_count;

/* Whether its value may be left out, and so must follow an equals sign. */
static inline bool option_value_is_optional(const struct option_info *option)
{
	return option->type == OPTION_CALLS || option->type == OPTION_REQUEST;
}

/* NULL if there is none. */
const struct option_info *option_named(struct span name);

/* Sets an option from its value, which is NULL if none was given. The caller names it in errors. */
bool option_set(struct options *options, const struct option_info *option, const char *value,
		struct error *err);

/* As option_set for an option that adds rules, but the caller supplies a patch file's text. */
bool option_add_rules(struct options *options, const struct option_info *option, const char *value,
		      const char *file_text, struct error *err);

/* Read and write an option's field as a number. Only for the types before OPTION_PATH. */
uint64_t option_load(const struct options *options, const struct option_info *option);
bool option_store(struct options *options, const struct option_info *option, uint64_t value,
		  struct error *err);
