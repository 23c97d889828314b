#include "symbolize/jit_hint.h"

#include "util/xalloc.h"

#include <fnmatch.h>

/* One hit in this many is "much". */
#define MUCH 10

enum stack_trait {
	HAS_NAMED = 1 << 0,
	HAS_UNNAMED = 1 << 1,
	IS_BROKEN = 1 << 2,
};

static const struct jit {
	const char *module; /* a glob */
	const char *for_names, *for_callers;
} jits[] = {
	{"libjvm.so",
	 "run java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
	 "-XX:+DumpPerfMapAtExit",
	 "run java with -XX:+PreserveFramePointer"},
	{"node*", "run node with --perf-basic-prof --interpreted-frames-native-stack", NULL},
	{"libnode.so*", "run node with --perf-basic-prof --interpreted-frames-native-stack", NULL},
	{"libcoreclr.so", "set DOTNET_PerfMapEnabled=1", NULL},
	{"*", "have its compiler write /tmp/perf-PID.map, as it would for perf", NULL},
};

static const struct jit *jit_of(const struct profile *profile)
{
	const struct jit *jit = jits;

	for (; jit + 1 < jits + COUNT_OF(jits); jit++)
		for (size_t i = 0; i < profile->module_count; i++)
			if (fnmatch(jit->module, profile->modules[i].name, 0) == 0)
				return jit;
	return jit;
}

/* By node. Free the result. */
static uint8_t *find_traits(const struct profile *profile, const struct generated_code *code)
{
	AUTO(memory_release) uint8_t *of_site = NEW_ARRAY(uint8_t, profile->site_count);
	uint8_t *traits = NEW_ARRAY(uint8_t, MAX_OF(profile->node_count, TOP_LIMIT));

	for (size_t i = 0; i < code->count; i++)
		of_site[code->sites[i].site] =
			code->sites[i].name.name != NULL ? HAS_NAMED : HAS_UNNAMED;
	traits[TOP_BROKEN] = IS_BROKEN;
	for (uint32_t i = TOP_LIMIT; i < profile->node_count; i++) {
		const struct stack_node node = profile_node(profile, i);

		traits[i] = traits[node.parent];
		if (node.site != NO_INDEX)
			traits[i] |= of_site[node.site];
	}
	return traits;
}

char *jit_hint(const struct profile *profile, const struct generated_code *code)
{
	if (code->count == 0 || profile->series_count == 0)
		return NULL;
	AUTO(memory_release) uint8_t *traits = find_traits(profile, code);
	const int64_t total = profile->series[0].totals[METRIC_COUNT];
	const struct jit *jit = jit_of(profile);
	struct entry_cursor cursor = {0};
	struct entry entry;
	int64_t unnamed = 0;
	int64_t broken = 0;

	while (profile_next_entry(profile, &cursor, &entry)) {
		if (profile->probes[entry.probe].series != 0)
			continue;
		/* Even with its flags, a JIT leaves a few stubs out of its map. */
		if ((traits[entry.node] & (HAS_NAMED | HAS_UNNAMED)) == HAS_UNNAMED)
			unnamed = value_add(unnamed, entry.values[METRIC_COUNT]);
		if ((traits[entry.node] & IS_BROKEN) && (traits[entry.node] & HAS_NAMED))
			broken = value_add(broken, entry.values[METRIC_COUNT]);
	}
	if (unnamed > total / MUCH)
		return memory_format("%s of the %s are in generated code; to name it, %s",
				     figure_percent(unnamed, total).text,
				     series_noun(&profile->series[0]), jit->for_names);
	if (broken > total / MUCH && jit->for_callers != NULL)
		return memory_format("%s of the stacks end in generated code; to follow them, %s",
				     figure_percent(broken, total).text, jit->for_callers);
	return NULL;
}
