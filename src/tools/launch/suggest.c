#include "launch/suggest.h"

#include <fcntl.h>
#include <unistd.h>

#include "config/patch_set.h"
#include "config/pattern.h"
#include "launch/executable.h"
#include "launch/messages.h"

static bool file_mentions(const char *path, const char *name)
{
	AUTO(executable_deinit) struct executable executable = {0};
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const bool found = fd >= 0 && executable_init(&executable, fd) &&
			   executable_mentions(&executable, name);

	if (fd >= 0)
		close(fd);
	return found;
}

/* A NAME with no MODULE is looked for in executables alone, which keeps this quick. */
static const char *find_match(const struct profile *profile, const struct pattern *pattern)
{
	AUTO(map_deinit) struct map seen = {0};

	for (uint32_t i = 0; i < profile->module_count; i++) {
		const struct loaded_file *module = &profile->modules[i];

		if (pattern->module != NULL ? !loaded_file_matches(module, pattern)
					    : !module->record.is_executable)
			continue;
		if (pattern->kind == PATTERN_EVERY ||
		    (map_intern(&seen, (uintptr_t)module->path, 0, i) == i &&
		     file_mentions(module->raw_path, pattern->name)))
			return module->name;
	}
	return NULL;
}

/* The name of a module that the set is for, or NULL. */
static const char *find_reason(const struct profile *profile, const struct shipped_set *set)
{
	AUTO(arena_deinit) struct arena arena = {0};
	const char *module = NULL;
	struct span rest = span_of(set->text);
	struct pattern pattern;
	struct error err;
	struct span text;

	while (module == NULL && shipped_set_next_suggestion(&rest, &text))
		if (pattern_parse(&pattern, text, &arena, &err) && pattern.name != NULL)
			module = find_match(profile, &pattern);
	return module;
}

void suggest_patch_sets(const struct profile *profile)
{
	for (const struct shipped_set *set = shipped_sets; set < shipped_sets + shipped_set_count;
	     set++) {
		const char *module = shipped_set_is_taken(&profile->options, set)
					     ? NULL
					     : find_reason(profile, set);
		struct span hint = shipped_set_line(set, "hint");

		if (hint.length == 0)
			hint = span_of("has an allocator of its own; to see inside it");
		if (module != NULL)
			print_message("hint: %s %.*s, add --patches=%s", module, SPAN_SHOWN(hint),
				      set->name);
	}
}
