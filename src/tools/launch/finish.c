#include "launch/finish.h"

#include <signal.h>
#include <unistd.h>

#include "launch/list.h"
#include "launch/messages.h"
#include "launch/rescue.h"
#include "launch/summary.h"
#include "launch/unmatched.h"
#include "os/syscall.h"
#include "reader/moment_choice.h"
#include "symbolize/code_checks.h"
#include "symbolize/symbol_cache.h"

#define EXEC_WAIT_US 20000
#define EXEC_WAITS 5

/* Whether a living process has left one program, and not yet joined the run with the next. */
static bool has_exec_under_way(const struct profile *profile)
{
	AUTO(map_deinit) struct map seen = {0};

	for (uint32_t i = (uint32_t)profile->process_count; i-- > 0;) {
		const struct process *process = &profile->processes[i];

		if (map_intern(&seen, process->pid, 0, i) == i &&
		    process->state == PROFILE_PROCESS_EXECED && (pid_t)process->pid > 0 &&
		    kill((pid_t)process->pid, 0) == 0)
			return true;
	}
	return false;
}

/* A daemon is often halfway through its fork or exec when its parent ends. */
static bool read_settled(struct profile *profile, const struct profile_file *file,
			 struct error *err)
{
	for (int waits = 0;; waits++) {
		const bool had_writers = profile_has_writers(file->fd);

		if (!profile_init(profile, file->run.path, err))
			return false;

		const bool is_unsettled = has_exec_under_way(profile);

		profile->running |= had_writers || is_unsettled;
		if (!is_unsettled || waits == EXEC_WAITS)
			return true;
		profile_deinit(profile);
		(void)usleep(EXEC_WAIT_US);
	}
}

/* The library misses an exit by a raw system call, as Go makes. True if a record was updated. */
static bool mark_exited(const struct profile *profile, int fd, pid_t pid)
{
	static const uint32_t ended = PROFILE_PROCESS_ENDED;
	size_t count = profile->process_count;

	while (count > 0 && profile->processes[count - 1].pid != (uint32_t)pid)
		count--;
	if (count == 0 || profile->processes[count - 1].state != PROFILE_PROCESS_RUNNING)
		return false;

	const off_t record = (off_t)profile->processes[count - 1].ref * PROFILE_REF_BYTES;
	const uint64_t now_ns = sys_clock_ns(CLOCK_MONOTONIC);

	return pwrite(fd, &now_ns, sizeof(now_ns),
		      record + (off_t)offsetof(struct profile_process, end_ns)) > 0 &&
	       pwrite(fd, &ended, sizeof(ended),
		      record + (off_t)offsetof(struct profile_process, state)) > 0;
}

static bool read_ended(struct profile *profile, const struct profile_file *file, pid_t exited,
		       struct error *err)
{
	if (!read_settled(profile, file, err))
		return false;
	if (exited == 0 || !mark_exited(profile, file->fd, exited))
		return true;
	profile_deinit(profile);
	return read_settled(profile, file, err);
}

static bool check_joined(const struct profile *profile)
{
	if (profile->process_count > 0)
		return true;
	print_message(
		"nothing was recorded: the program ended before trapprof's library started in it");
	return false;
}

/* The process ends next, so nothing here is freed: that would only keep the user waiting. */
bool finish_run(const struct launch *started, struct symbolizer *symbolizer, pid_t exited)
{
	static struct profile profile;
	static struct names names;
	static struct launch rescued;
	const struct launch *launch = &rescued;
	struct error err;

	/* Whoever spoilt the profile, it was not the program's failure or ours. */
	rescued = *started;
	if (!rescue_profile(&rescued))
		return true;
	if (!read_ended(&profile, &launch->file, exited, &err)) {
		print_message("%s", err.text);
		return false;
	}
	if (!check_joined(&profile))
		return false;
	/* The library has stopped the program before it began: see agent/startup.c. */
	if ((profile.header.flags & PROFILE_LISTED) && !launch->options->list) {
		(void)unlink(launch->file.run.path);
		return unmatched_check_symbols(&profile);
	}
	names_init(&names, symbolizer, &profile);
	code_checks_add_notes(symbolizer, &profile);
	if (launch->options->list) {
		const bool is_printed = list_print(&profile, &names);

		return unmatched_check(&profile, symbolizer) && unmatched_check_symbols(&profile) &&
		       is_printed;
	}
	if (!symbol_cache_store(symbolizer, &profile, &err) ||
	    !generated_code_store(&names.generated, &profile, &err))
		print_message("warning: %s; reports will need the program's files as they are now",
			      err.text);
	if (!launch->options->quiet &&
	    moment_choose(&profile, &(struct moment_request){.option = "at"}, &err))
		summary_print(&profile, &names, launch);

	const bool all_matched =
		unmatched_check(&profile, symbolizer) && unmatched_check_symbols(&profile);

	(void)profile_trim(launch->file.fd);
	return all_matched;
}
