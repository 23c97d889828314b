#include "format/profile_id.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define RUN_ID_DIGITS 16
#define PROGRAM_NAME_BYTES 100

void profile_id_format(const struct profile_id *run, char entry[PROFILE_RUN_ENTRY_BYTES])
{
	(void)snprintf(entry, PROFILE_RUN_ENTRY_BYTES, PROFILE_RUN_VARIABLE "=%0*" PRIx64 ":%s",
		       RUN_ID_DIGITS, run->id, run->path);
}

bool profile_id_parse(struct profile_id *run, const char *value, struct error *err)
{
	static const char digits[] = "0123456789abcdef";
	const size_t length = strlen(value);

	if (strspn(value, digits) != RUN_ID_DIGITS ||
	    strncmp(value + RUN_ID_DIGITS, ":/", 2) != 0 ||
	    length - RUN_ID_DIGITS > sizeof(run->path))
		return fail(err, PROFILE_RUN_VARIABLE " is not as trapprof set it: unset it");
	run->id = 0;
	for (size_t i = 0; i < RUN_ID_DIGITS; i++)
		run->id = run->id << 4 | (uint64_t)(strchr(digits, value[i]) - digits);
	memcpy(run->path, value + RUN_ID_DIGITS + 1, length - RUN_ID_DIGITS);
	return true;
}

void profile_default_name(char name[NAME_MAX + 1], const char *program, int pid)
{
	const char *slash = strrchr(program, '/');
	const char *base = slash != NULL ? slash + 1 : program;

	(void)snprintf(name, NAME_MAX + 1, "trapprof.%.*s.%d.tprof", PROGRAM_NAME_BYTES,
		       *base != '\0' ? base : "program", pid);
	/* The name goes into a command that people paste. */
	for (char *at = name; *at != '\0'; at++) {
		if ((unsigned char)*at < ' ' || strchr(" !\"#$&'()*;<>?[\\]`{|}\x7f", *at) != NULL)
			*at = '_';
	}
}
