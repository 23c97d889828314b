#include "agent/lifecycle.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/cancel.h"
#include "agent/child_programs.h"
#include "agent/process_hooks.h"
#include "agent/signal_watch.h"
#include "agent/snapshot_requests.h"
#include "agent/thread_hooks.h"
#include "format/gap_format.h"
#include "hit/control.h"
#include "hit/periodic.h"
#include "instrument/instrument.h"
#include "modules/host_program.h"
#include "modules/loaded.h"
#include "os/private_descriptors.h"
#include "runtime/runtime.h"
#include "sampler/timer.h"
#include "session/toggle.h"
#include "writer/bus_error.h"
#include "writer/shared_records.h"

static struct sigaction action_before;

static void catch_signal(int number)
{
	const struct sigaction action = {.sa_handler = toggle_on_signal, .sa_flags = SA_RESTART};

	if (sigaction(number, &action, &action_before) != 0)
		record_note(PROFILE_NOTE_WARNING, "the signal of --signal cannot be caught");
}

static void release_signal(int number)
{
	struct sigaction action;

	if (sigaction(number, NULL, &action) == 0 && action.sa_handler == toggle_on_signal)
		sigaction(number, &action_before, NULL);
}

static int start_parts(struct agent_state *agent, struct error *err)
{
	const struct options *options = &agent->options;

	if (options->list)
		return instrument_start(options, err);
	toggle_begin();
	if (options->signal != 0)
		catch_signal(options->signal);
	signals_watch(agent);
	process_watch();
	snapshots_begin();
	cancel_watch();
	threads_watch(options);
	runtime_start(&agent->options);
	const int result = instrument_start(options, err);

	if (result == -EBUSY && runtime_is_active())
		record_note(PROFILE_NOTE_WARNING,
			    "other threads were running, so no function was patched: only the "
			    "script's own objects and methods are recorded");
	else if (result != 0)
		return result;
	if (!threads_sample(agent, options->frequency)) {
		fail(err, "out of memory");
		return -ENOMEM;
	}
	return 0;
}

static void stop_parts(struct agent_state *agent)
{
	timer_stop();
	runtime_stop();
	instrument_stop();
	hit_flush();
	hit_stop();
	if (agent->options.signal != 0)
		release_signal(agent->options.signal);
}

/* The profile may lose a page at any moment, so the guard is up before it is mapped. */
static bool open_store(struct agent_state *agent, int fd, struct error *err)
{
	bus_error_start(&agent->store);
	if (fd >= 0 ? store_init_from(&agent->store, fd, agent->name.id, err)
		    : store_init(&agent->store, agent->name.path, agent->name.id, err))
		return true;
	bus_error_stop();
	return false;
}

static void close_store(struct agent_state *agent)
{
	store_deinit(&agent->store);
	bus_error_stop();
}

static void leave(struct agent_state *agent)
{
	process_mark(PROFILE_PROCESS_ENDED);
	agent_set_current(NULL);
	STORE_RELEASE(record_store, NULL);
	close_store(agent);
	store_trim(&agent->store);
}

/* The launcher checks only the first program. A sanitizer takes over the allocator and signals. */
static bool check_sanitizer(struct error *err)
{
	const char *sanitizer = child_program_sanitizer();

	return sanitizer == NULL ||
	       fail(err, "%s was started but not profiled: it is built with %s",
		    loaded_get(0)->path, sanitizer);
}

static int start(struct agent_state *agent, struct error *err)
{
	if (!instrument_init(err)) {
		close_store(agent);
		return -ENOMEM;
	}
	if (!record_begin(&agent->store, agent_command)) {
		STORE_RELEASE(record_store, NULL);
		close_store(agent);
		fail(err, "no room in %s: check the free disk space and ulimit -f",
		     agent->name.path);
		return -ENOSPC;
	}
	agent_set_current(agent);
	if (agent->store.has_company && !check_sanitizer(err)) {
		record_note(PROFILE_NOTE_MISSING, err->text);
		leave(agent);
		return -ENOTSUP;
	}
	const bool recording = hit_start(&agent->options, err);
	if (recording)
		agent_retire_earlier(agent);
	const int result = recording ? start_parts(agent, err) : -ENOMEM;

	if (result != 0) {
		record_note(PROFILE_NOTE_MISSING, err->text);
		if (recording)
			stop_parts(agent);
		leave(agent);
	}
	return result;
}

struct creation {
	struct agent_state *agent;
	const char *path;
	struct error *err;
	int result;
};

static void create_file(void *opaque)
{
	struct creation *job = opaque;
	AUTO(profile_file_deinit) struct profile_file file = {.fd = -1};

	job->result = profile_file_create(&file, job->path, &job->agent->options, agent_command, 0,
					  job->err)
			      ? 0
			      : -errno;
	job->agent->name = file.run;
}

static int create_at(struct agent_state *agent, const char *path, struct error *err)
{
	struct creation job = {agent, path, err, -EAGAIN};

	if (!with_private_descriptors(create_file, &job))
		fail(err, "cannot write the profile %s: no thread can be started for that", path);
	if (job.result != 0)
		return job.result;
	const int result = open_store(agent, -1, err) ? start(agent, err) : -errno;

	if (result != 0)
		unlink(agent->name.path);
	return result;
}

int agent_create(struct agent_state *agent, struct error *err)
{
	const char *path = agent->options.output;
	char default_name[NAME_MAX + 1];
	char older[PATH_MAX + 32];

	if (path == NULL) {
		profile_default_name(default_name, agent_command[0] != NULL ? agent_command[0] : "",
				     getpid());
		path = default_name;
	}
	/* A start that fails puts back the file that it replaced. */
	(void)snprintf(older, sizeof(older), "%s.older.%d", path, getpid());
	const bool kept = link(path, older) == 0;
	const int result = create_at(agent, path, err);

	if (kept && result != 0)
		(void)rename(older, path);
	if (kept)
		unlink(older);
	return result;
}

/* For --no-children, where the parent's exec got past our hooks. */
static bool is_later_process(struct store *store)
{
	const struct profile_process *first = store_early_items(store, PROFILE_CHUNK_RECORDS);

	return first != NULL && first->record.type == PROFILE_RECORD_PROCESS &&
	       first->pid != (uint32_t)getpid();
}

static int start_as_stored(struct agent_state *agent, struct error *err)
{
	const struct profile_header *header = agent->store.header;

	if (!options_decode(&agent->options, (const char *)(header + 1), header->options_size,
			    err)) {
		close_store(agent);
		return -EINVAL;
	}
	if (agent->store.has_company && profile_enters_reserve(header, PROFILE_UNIT)) {
		FETCH_ADD(agent->store.header->lost[PROFILE_LOST_RECORD], 1);
		close_store(agent);
		fail(err, "the profile is full: raise --max-size");
		return -ENOSPC;
	}
	if (agent->options.no_children && is_later_process(&agent->store)) {
		close_store(agent);
		return -ESTALE;
	}
	/* It has no SIGTRAP guard. */
	if (host_program.has_image)
		agent->options.engine = ENGINE_JUMP;
	return start(agent, err);
}

int agent_join(struct agent_state *agent, struct error *err)
{
	if (!open_store(agent, -1, err))
		return errno == ENOMEM ? -ENOMEM : -ESTALE;
	return start_as_stored(agent, err);
}

int agent_join_descriptor(struct agent_state *agent, int fd, struct error *err)
{
	return open_store(agent, fd, err) ? start_as_stored(agent, err) : -errno;
}

void agent_stop(void)
{
	struct agent_state *agent = agent_current();

	if (agent == NULL)
		return;
	stop_parts(agent);
	leave(agent);
}
