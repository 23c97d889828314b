#include "launch/list.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "launch/messages.h"

static const char *module_name(const struct profile *profile, const struct probe *probe)
{
	return probe->module != NO_INDEX ? profile->modules[probe->module].name : "";
}

static void print_probe(const struct profile *profile, const struct probe *probe,
			const struct named_probe *named, int module_width)
{
	printf("%-8s  %-7s  %#10" PRIx64 "  %-*s  %s",
	       probe->refused != NULL ? "refused" : probe_engine_name(probe->engine),
	       probe_role_name(probe->role), probe->address, module_width,
	       module_name(profile, probe), named->frame.name);
	if (probe->clauses[0] != '\0')
		printf(" %s", probe->clauses);
	if (probe->heap[0] != '\0')
		printf("  (heap %s)", probe->heap);
	if (probe->refused != NULL)
		printf("  (%s)", probe->refused);
	if (probe->flags & PROFILE_PROBE_COUNTS_LOOPS)
		printf("  (a loop back to its entry counts as a call)");
	if (named->inlined == INLINED_SOME)
		printf("  (its inlined copies cannot be counted)");
	printf("\n");
}

bool list_print(const struct profile *profile, const struct names *names)
{
	size_t module_width = strlen("module");
	size_t patched = 0;
	size_t refused = 0;

	for (size_t i = 0; i < profile->probe_count; i++)
		module_width =
			MAX_OF(module_width, strlen(module_name(profile, &profile->probes[i])));
	printf("%-8s  %-7s  %10s  %-*s  %s\n", "engine", "use", "address", (int)module_width,
	       "module", "function");
	for (size_t i = 0; i < profile->probe_count; i++) {
		const struct probe *probe = &profile->probes[i];

		if (probe_is_sampler(probe))
			continue;
		print_probe(profile, probe, &names->probes[i], (int)module_width);
		*(probe->refused != NULL ? &refused : &patched) += 1;
	}
	if (fflush(stdout) != 0 || ferror(stdout)) {
		if (errno == EPIPE)
			return true;
		print_message("cannot write the list: %s", errno_text(errno));
		return false;
	}
	if (!profile->options.quiet)
		print_message("%zu would be patched and %zu refused; libraries that are loaded "
			      "later are not "
			      "listed",
			      patched, refused);
	return true;
}
