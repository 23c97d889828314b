#include "agent/startup.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/lifecycle.h"
#include "base/text.h"
#include "heap/spec_faults.h"
#include "instrument/data_symbols.h"
#include "modules/host_program.h"
#include "os/syscall.h"
#include "thread/ignore.h"
#include "writer/shared_records.h"

#define EXIT_OUR_FAILURE 125
#define UNPROFILED "; running unprofiled"

/* A quick test, so that without our variables we make no system call. */
static bool might_be_wanted(char **envp)
{
	for (; *envp != NULL; envp++) {
		if (strncmp(*envp, "CPUPROFILE", strlen("CPUPROFILE")) == 0 ||
		    strncmp(*envp, "TRAPPROF_", strlen("TRAPPROF_")) == 0)
			return true;
	}
	return false;
}

static void print_error(const char *message, const char *ending)
{
	char clean[sizeof(struct error)];
	char line[sizeof(clean) + 64];

	text_clean(clean, sizeof(clean), message, strlen(message));
	(void)snprintf(line, sizeof(line), "trapprof: %s%s\n", clean, ending);
	SYS(write, STDERR_FILENO, line, strlen(line));
}

static int join(struct agent_state *agent, const char *value, struct error *err)
{
	if (!profile_id_parse(&agent->name, value, err))
		return -EINVAL;
	const int result = agent_join(agent, err);

	/* The report names a child that could not join; its own output stays as it was. */
	return result == -ESTALE || agent->store.has_company ? 0 : result;
}

static int create(struct agent_state *agent, char **envp, struct error *err)
{
	/* Writable, since programs that set their title write over their environment. */
	static char entry[PROFILE_RUN_ENTRY_BYTES];
	char **trigger = NULL;

	if (!options_parse_environment(&agent->options, envp, &trigger, err))
		return -EINVAL;
	if (trigger == NULL)
		return 0;
	if (!options_finish(&agent->options, err))
		return -EINVAL;
	const int result = agent_create(agent, err);

	if (result == 0) {
		profile_id_format(&agent->name, entry);
		*trigger = entry;
	}
	return result;
}

/*
 * A SPEC that names a wrong symbol is a mistake on the command line. If the launcher has only just
 * started this program, it is better not run: the launcher explains why.
 */
static bool stops_for_symbol(struct agent_state *agent)
{
	struct profile_header *header = agent->store.header;

	if (!data_symbols_lack_required() || agent_current() != agent ||
	    !(header->flags & PROFILE_LAUNCHED) || LOAD_ACQUIRE(header->process_count) != 1)
		return false;
	header->flags |= PROFILE_LISTED;
	return true;
}

static void begin(const struct startup *startup)
{
	char **envp = startup->envp;
	const char *value = NULL;
	const bool joins = options_find_variable(envp, PROFILE_RUN_VARIABLE, &value) != NULL;
	struct agent_state *agent = agent_new();
	struct error err = {"out of memory"};

	if (agent == NULL) {
		print_error(err.text, UNPROFILED);
		return;
	}
	if (startup->kind == LOADED_FIRST)
		spec_faults_begin_with_program();

	const int result = joins ? join(agent, value, &err) : create(agent, envp, &err);
	const bool listing = agent->options.list;

	if (result != 0)
		print_error(err.text, listing ? "" : UNPROFILED);
	if (listing || (startup->kind == LOADED_FIRST && stops_for_symbol(agent))) {
		agent_stop();
		_exit(result == 0 ? 0 : EXIT_OUR_FAILURE);
	}
	if (startup->kind == LOADED_LATE && agent_current() != NULL &&
	    agent->options.rule_count > 0)
		record_note(PROFILE_NOTE_WARNING,
			    "another library was initialised before ours: what constructors "
			    "allocated or called until then is missing");
}

void agent_start(const struct startup *startup)
{
	agent_command = host_program.argv = startup->argv;
	/* The environment of a setuid program is an attacker's. */
	if (startup->envp != NULL && might_be_wanted(startup->envp) && getauxval(AT_SECURE) == 0) {
		thread_ignore_begin();
		begin(startup);
		thread_ignore_end();
	}
}
