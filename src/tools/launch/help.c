#include "launch/help.h"

#include <stdio.h>

#include "config.h"
#include "config/option_table.h"
#include "config/patch_set.h"

#define OPTION_COLUMNS 21

static const char opening[] =
	"Usage: trapprof [OPTIONS] [--] PROGRAM [ARGS...]   or   [OPTIONS] -p PID\n"
	"\n"
	"Examples:\n"
	"  trapprof ./app                                   who allocates\n"
	"  trapprof --func=my_alloc ./app                   who calls my_alloc\n"
	"  trapprof --alloc=my_alloc --free=my_free ./app   your own allocator as a heap\n"
	"  trapprof-report --top                            read the newest profile\n";

static const char *const headings[OPTION_GROUPS] = {
	[GROUP_WHAT] = "What to record (these combine; with none, --objects is meant)",
	[GROUP_HOW] = "How and when to record",
	[GROUP_OTHER] = "Other",
};

static const char closing[] =
	"\n"
	"PATTERN is NAME[@MODULE], both globs, or 0xADDRESS@MODULE. SPEC is a PATTERN,\n"
	"then if=, key=, sum= or an allocator's size=, ptr=, pool=, result=, fail=,\n"
	"heap=, as in --func='open@libc key=str(arg1) if=result:i32<0'. The exit status\n"
	"is the program's, or 125 to 127 if it could not be run. See: man trapprof\n";

static void print_option(const struct option_info *option)
{
	int width = printf("  ");

	if (option->letter != '\0')
		width += printf("-%c, ", option->letter);
	width += printf("--%s", option->name);
	if (option->value != NULL)
		width += printf(option_value_is_optional(option) ? "[=%s]" : "=%s", option->value);
	if (width > OPTION_COLUMNS + 1) {
		printf("\n");
		width = 0;
	}
	printf("%*s%s\n", OPTION_COLUMNS + 3 - width, "", option->help);
}

static void print_help(void)
{
	printf("%s", opening);
	for (enum option_group group = 0; group < OPTION_GROUPS; group++) {
		printf("\n%s:\n", headings[group]);
		for (size_t i = 0; i < option_count; i++)
			if (option_table[i].group == group)
				print_option(&option_table[i]);
	}
	printf("%s", closing);
}

static void print_patch_sets(void)
{
	printf("Patch sets for --patches=NAME:\n");
	for (size_t i = 0; i < shipped_set_count; i++) {
		const struct span about = shipped_set_about(&shipped_sets[i]);

		printf("  %-10s %.*s\n", shipped_sets[i].name, SPAN_SHOWN(about));
	}
	printf("\n--patches=FILE reads your own, with lines such as:\n"
	       "  heap    pool\n"
	       "  alloc   pool_get   size=arg2 pool=arg1\n"
	       "  free    pool_put   ptr=arg2\n"
	       "  reset   pool_clear pool=arg1\n");
}

void help_print(enum options_request request)
{
	if (request == REQUEST_VERSION)
		printf("%s\n", PACKAGE_STRING);
	else if (request == REQUEST_PATCH_SETS)
		print_patch_sets();
	else
		print_help();
}
