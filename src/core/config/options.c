/* The options' defaults and lifetime. */
#include "config/options.h"

#include "config/size_limits.h"

#define DEFAULT_FREQUENCY 100
#define DEFAULT_DEPTH 256

void options_init(struct options *options)
{
	*options = (struct options){
		.frequency = DEFAULT_FREQUENCY,
		.depth = DEFAULT_DEPTH,
		.max_size = PROFILE_DEFAULT_LIMIT,
	};
}

void options_deinit(struct options *options)
{
	arena_deinit(&options->arena);
	*options = (struct options){0};
}

bool options_have_rule(const struct options *options, enum rule_kind kind)
{
	for (size_t i = 0; i < options->rule_count; i++)
		if (options->rules[i].kind == kind)
			return true;
	return false;
}
