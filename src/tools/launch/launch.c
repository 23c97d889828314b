#include "launch/launch.h"

#include <stdlib.h>

#include "util/xalloc.h"

char *launch_output_path(const struct options *options, const char *program, pid_t pid)
{
	const char *temporary = getenv("TMPDIR");
	char name[NAME_MAX + 1];

	profile_default_name(name, program, pid);
	if (options->list)
		return memory_format("%s/%s",
				     temporary != NULL && temporary[0] == '/' ? temporary : "/tmp",
				     name);
	return memory_format("%s", options->output != NULL ? options->output : name);
}
