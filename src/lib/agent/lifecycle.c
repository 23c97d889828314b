#include "agent/lifecycle.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/cancel.h"
#include "agent/process_hooks.h"
#include "agent/thread_hooks.h"
#include "hit/control.h"
#include "hit/periodic.h"
#include "instrument/instrument.h"
#include "os/vm.h"
#include "runtime/runtime.h"
#include "sampler/timer.h"
#include "session/toggle.h"
#include "writer/shared_records.h"

char *const *run_command;
static struct run *current;
static struct sigaction action_before;

struct run *run_current(void)
{
	return LOAD_ACQUIRE(current);
}

struct run *run_new(void)
{
	struct run *run = vm_map_staggered(sizeof(*run));

	if (run != NULL)
		options_init(&run->options);
	return run;
}

void run_discard(struct run *run)
{
	options_deinit(&run->options);
	vm_unmap(run, sizeof(*run));
}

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

static int start_parts(struct run *run, struct error *err)
{
	const struct options *options = &run->options;

	if (options->list)
		return attach_start(options, err);
	toggle_begin();
	if (options->signal != 0)
		catch_signal(options->signal);
	process_watch();
	cancel_watch();
	threads_watch(options);
	runtime_start(&run->options);
	const int result = attach_start(options, err);

	if (result == -EBUSY && runtime_is_active())
		record_note(PROFILE_NOTE_WARNING,
			    "other threads were running, so no function was patched: only the "
			    "script's own objects and methods are recorded");
	else if (result != 0)
		return result;
	if (!threads_sample(run, options->frequency)) {
		fail(err, "out of memory");
		return -ENOMEM;
	}
	return 0;
}

static void stop_parts(struct run *run)
{
	timer_stop();
	runtime_stop();
	attach_stop();
	hit_flush();
	hit_stop();
	if (run->options.signal != 0)
		release_signal(run->options.signal);
}

static void leave(struct run *run)
{
	process_mark(PROFILE_PROCESS_ENDED);
	STORE_RELEASE(current, NULL);
	STORE_RELEASE(record_store, NULL);
	store_deinit(&run->store);
	process_trim(&run->store);
}

static int start(struct run *run, struct error *err)
{
	if (!attach_init(err)) {
		store_deinit(&run->store);
		return -ENOMEM;
	}
	if (!record_begin(&run->store, run_command)) {
		STORE_RELEASE(record_store, NULL);
		store_deinit(&run->store);
		fail(err, "no room in %s: check the free disk space and ulimit -f", run->name.path);
		return -ENOSPC;
	}
	STORE_RELEASE(current, run);
	const bool recording = hit_start(&run->options, err);
	const int result = recording ? start_parts(run, err) : -ENOMEM;

	if (result != 0) {
		record_note(PROFILE_NOTE_MISSING, err->text);
		if (recording)
			stop_parts(run);
		leave(run);
	}
	return result;
}

static int create_at(struct run *run, const char *path, struct error *err)
{
	AUTO(profile_file_deinit) struct profile_file file = {.fd = -1};

	if (!profile_file_create(&file, path, &run->options, run_command, 0, err))
		return -errno;
	run->name = file.run;
	const int result =
		store_init(&run->store, file.run.path, file.run.id, err) ? start(run, err) : -errno;

	if (result != 0)
		unlink(file.run.path);
	return result;
}

int run_create(struct run *run, struct error *err)
{
	const char *path = run->options.output;
	char default_name[NAME_MAX + 1];
	char older[PATH_MAX + 32];

	if (path == NULL) {
		profile_default_name(default_name, run_command[0] != NULL ? run_command[0] : "",
				     getpid());
		path = default_name;
	}
	/* A start that fails puts back the file that it replaced. */
	(void)snprintf(older, sizeof(older), "%s.older.%d", path, getpid());
	const bool kept = link(path, older) == 0;
	const int result = create_at(run, path, err);

	if (kept && result != 0)
		(void)rename(older, path);
	if (kept)
		unlink(older);
	return result;
}

int run_join(struct run *run, struct error *err)
{
	if (!store_init(&run->store, run->name.path, run->name.id, err))
		return errno == ENOMEM ? -ENOMEM : -ESTALE;
	const struct profile_header *header = run->store.header;

	if (!options_decode(&run->options, (const char *)(header + 1), header->options_size, err)) {
		store_deinit(&run->store);
		return -EINVAL;
	}
	return start(run, err);
}

void run_stop(void)
{
	struct run *run = run_current();

	if (run == NULL)
		return;
	stop_parts(run);
	leave(run);
}
