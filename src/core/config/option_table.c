#include "config/option_table.h"

#include <signal.h>

#include "config/size_limits.h"

#define FIELD(name) offsetof(struct options, name)

/* clang-format off */
const struct option_info option_table[] = {
	{"objects", NULL, "every allocation by malloc, operator new and their kin",
		GROUP_WHAT, OPTION_FLAG, FIELD(objects), .highest = 1},
	{"func", "SPEC", "every call of the matching functions, with its stack",
		GROUP_WHAT, OPTION_RULE, .field = RULE_FUNC},
	{"alloc", "SPEC", "your own allocator (by default size=arg1)",
		GROUP_WHAT, OPTION_RULE, .field = RULE_ALLOC},
	{"realloc", "SPEC", "its realloc (ptr=arg1 size=arg2)",
		GROUP_WHAT, OPTION_RULE, .field = RULE_REALLOC},
	{"free", "SPEC", "its free (ptr=arg1)",
		GROUP_WHAT, OPTION_RULE, .field = RULE_FREE},
	{"reset", "SPEC", "what frees a whole pool= at once, or the whole heap",
		GROUP_WHAT, OPTION_RULE, .field = RULE_RESET},
	{"patches", "NAME|FILE", "a patch set; --patches=help lists the shipped ones",
		GROUP_WHAT, .type = OPTION_PATCHES},
	{"calls", "MODULE", "every call of every function in the program, or MODULE",
		GROUP_WHAT, .type = OPTION_CALLS},
	{"mmap", NULL, "mappings that the program makes directly",
		GROUP_WHAT, OPTION_FLAG, FIELD(mmap), .highest = 1},
	{"scan", NULL, "--mmap, and a snapshot at the end: leaks, holders, RSS",
		GROUP_WHAT, OPTION_FLAG, FIELD(scan), .highest = 1},
	{"cpu", NULL, "samples of CPU time",
		GROUP_WHAT, OPTION_FLAG, FIELD(cpu), .highest = 1},
	{"wall", NULL, "samples of wall time; their signal cuts sleeps short",
		GROUP_WHAT, OPTION_FLAG, FIELD(wall), .highest = 1},

	{"output", "FILE", "the profile (default trapprof.PROGRAM.PID.tprof)",
		GROUP_HOW, OPTION_PATH, FIELD(output), .letter = 'o'},
	{"time", NULL, "time each call of --func and --calls, with percentiles",
		GROUP_HOW, OPTION_FLAG, FIELD(time), .highest = 1},
	{"lifetimes", NULL, "also record how long blocks live",
		GROUP_HOW, OPTION_FLAG, FIELD(lifetimes), .highest = 1},
	{"no-stacks", NULL, "count only",
		GROUP_HOW, OPTION_FLAG, FIELD(no_stacks), .highest = 1},
	{"depth", "N", "frames kept of each stack (default 256)",
		GROUP_HOW, OPTION_NUMBER, FIELD(depth), .lowest = 1, .highest = OPTIONS_MAX_DEPTH},
	{"every", "N", "take the stack of one hit in N; totals stay exact",
		GROUP_HOW, OPTION_COUNT, FIELD(every), .lowest = 1, .highest = UINT32_MAX},
	{"sample-bytes", "SIZE", "take one stack per SIZE bytes; totals stay exact",
		GROUP_HOW, OPTION_SIZE, FIELD(sample_bytes), .lowest = 1, .highest = 1ULL << 40},
	{"seed", "N", "make the sampling repeatable",
		GROUP_HOW, OPTION_COUNT, FIELD(seed), .lowest = 1, .highest = UINT64_MAX},
	{"frequency", "HZ", "of --cpu and --wall, from 1 to 4000 (default 100)",
		GROUP_HOW, OPTION_NUMBER, FIELD(frequency),
		.lowest = 1, .highest = OPTIONS_MAX_FREQUENCY},
	{"engine", "auto|jump|trap|leapfrog", "how functions are patched (default auto)",
		GROUP_HOW, OPTION_CHOICE, FIELD(engine), .highest = ENGINE_LEAPFROG},
	{"runtime", "auto|ruby|none|python", "python adds Python's own heap; none, no script's frames",
		GROUP_HOW, OPTION_CHOICE, FIELD(runtime), .highest = RUNTIME_PYTHON},
	{"max-size", "SIZE", "the most that the profile may grow to (default 4G)",
		GROUP_HOW, OPTION_SIZE, FIELD(max_size),
		.lowest = 64 << 10, .highest = PROFILE_LARGEST_LIMIT},
	{"no-children", NULL, "record only the process itself",
		GROUP_HOW, OPTION_FLAG, FIELD(no_children), .highest = 1},
	{"check-stacks", NULL, "check each stack against a plain, slower walk",
		GROUP_HOW, OPTION_FLAG, FIELD(check_stacks), .highest = 1},

	{"pid", "PID", "attach to this running process and its descendants",
		GROUP_HOW, OPTION_PID, .letter = 'p', .lowest = 1, .highest = INT32_MAX},
	{"duration", "TIME", "end the recording after this long, such as 30s",
		GROUP_HOW, OPTION_TIME, FIELD(duration_ns), .lowest = 1, .highest = INT64_MAX},
	{"paused", NULL, "start with recording off",
		GROUP_HOW, OPTION_FLAG, FIELD(paused), .highest = 1},
	{"signal", "SIG", "turn recording on and off with this signal",
		GROUP_HOW, OPTION_SIGNAL, FIELD(signal), .lowest = 1, .highest = NSIG - 1},
	{"start-at", "PATTERN", "start recording at that function's first call",
		GROUP_HOW, OPTION_RULE, .field = RULE_START_AT},
	{"within", "PATTERN", "record only while that function is running",
		GROUP_HOW, OPTION_RULE, .field = RULE_WITHIN},

	{"list", NULL, "print what would be patched, and run nothing",
		GROUP_OTHER, OPTION_FLAG, FIELD(list), .highest = 1},
	{"exec", NULL, "run the program under trapprof's own pid; no summary",
		GROUP_OTHER, OPTION_FLAG, FIELD(exec), .highest = 1},
	{"snapshot", "LABEL", "given a FILE, take a snapshot of the run that writes it",
		GROUP_OTHER, OPTION_REQUEST, .field = REQUEST_SNAPSHOT},
	{"detach", "PID", "restore a process after its trapprof -p was killed",
		GROUP_OTHER, OPTION_NUMBER, FIELD(detach_pid), .lowest = 1, .highest = INT32_MAX},
	{"force", NULL, "with -p: accept an unchecked seccomp filter, or --wall",
		GROUP_OTHER, OPTION_FLAG, FIELD(force), .highest = 1},
	{"quiet", NULL, "print no summary at the end",
		GROUP_OTHER, OPTION_FLAG, FIELD(quiet), .letter = 'q', .highest = 1},
	{"help", NULL, "print this text",
		GROUP_OTHER, OPTION_REQUEST, REQUEST_HELP, .letter = 'h'},
	{"version", NULL, "print the version",
		GROUP_OTHER, OPTION_REQUEST, .field = REQUEST_VERSION},
};
/* clang-format on */

const size_t option_count = COUNT_OF(option_table);

const struct option_info *option_named(struct span name)
{
	for (size_t i = 0; i < option_count; i++)
		if (span_is(name, option_table[i].name))
			return &option_table[i];
	return NULL;
}
