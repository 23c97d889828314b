#include "launch/attach.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "format/profile_append.h"
#include "inject/inject.h"
#include "inject/mapped_image.h"
#include "inject/start_request.h"
#include "launch/family.h"
#include "launch/finish.h"
#include "launch/library.h"
#include "launch/messages.h"
#include "launch/notes.h"
#include "os/syscall.h"
#include "scan/monitor.h"
#include "symbolize/held_files.h"
#include "symbolize/incremental.h"
#include "util/xalloc.h"

#define SECOND ((uint64_t)1000000000)
#define POLL_NS (SECOND / 10)
#define NAMING_STEP_NS (SECOND / 500)
#define LONGEST_NAMING_REST_NS (10 * SECOND)
/* A child that has exec'd is attached to once it has lived this long, and is tried only once. */
#define POLLS_BEFORE_ATTACH 2
#define MAX_DETACH_ROUNDS 100

struct attachment {
	struct launch *launch;
	struct inject_settings settings;
	struct family family;
	struct symbolizer *symbolizer;
	sigset_t endings;
	char *greetings[OPTIONS_MAX_PIDS]; /* the message for each named process */
	size_t greeting_count;
};

/* ---- Attaching ---- */

bool attach_check_options(const struct options *options, const char *program, struct error *err)
{
	if (options->pid_count == 0 && options->detach_pid == 0)
		return !options->force || fail(err, "--force needs -p");
	if (options->pid_count > 0 && options->detach_pid != 0)
		return fail(err, "--detach cannot combine with -p");
	if (program != NULL && program[strspn(program, "0123456789")] == '\0')
		return fail(err, "to name several processes, repeat -p, or quote the list");
	if (program != NULL || options->exec)
		return fail(err,
			    "-p and --detach work on a running process: name no program to start");
	if (options->engine == ENGINE_TRAP || options->engine == ENGINE_LEAPFROG)
		return fail(err, "--engine=%s needs a program that trapprof starts",
			    options->engine == ENGINE_TRAP ? "trap" : "leapfrog");
	if (options->runtime == RUNTIME_RUBY)
		return fail(err,
			    "--runtime=ruby needs a program that trapprof starts: only a running "
			    "interpreter could take its hooks out again, so a detach could "
			    "not restore an idle one");
	if (options->wall && !options->force)
		return fail(err, "the signal of --wall would cut the process's waits short; use "
				 "--cpu, or --force to accept that");
	return true;
}

static bool check_pid(pid_t pid, struct error *err)
{
	const long process = proc_status_number(pid, "Tgid");

	if (process > 0 && process != pid)
		return fail(err, "it is a thread; type -p %ld for its process", process);
	if (pid == getpid())
		return fail(err, "it is trapprof itself");
	if (!ptrace_check_permission(pid, err))
		return false;
	return mapped_image_run(pid, &(uint64_t){0}) == 0 ||
	       fail(err,
		    "it is already being recorded; if that trapprof died, run trapprof --detach=%d",
		    pid);
}

static bool create_profile(struct launch *launch, struct options *options, struct error *err)
{
	const pid_t pid = (pid_t)options->pids[0];
	AUTO(memory_release) char *name = proc_status_text(pid, "Name");
	AUTO(memory_release) char **command = NULL;
	char line[PATH_MAX];
	size_t count = 0;

	start_request_read_command(proc_living_thread(pid), line);
	for (char *word = line; *word != '\0'; word += strlen(word) + 1)
		APPEND(command, count) = word;
	APPEND(command, count) = NULL;
	launch->output = launch_output_path(options, name != NULL ? name : "", pid);
	if (!profile_file_create(&launch->file, launch->output, options, command,
				 PROFILE_LAUNCHED | PROFILE_ATTACHED, err))
		return false;
	monitor_prepare(&launch->file, options);
	/* The processes cannot reopen it. */
	profile_file_grow(&launch->file);
	return true;
}

static bool attach_to(struct attachment *self, const struct relative *member)
{
	const struct options *options = self->launch->options;
	AUTO(memory_release) char *name = proc_status_text(member->pid, "Name");

	/* Its parent may have forked it after we had attached to that. */
	if (mapped_image_run(member->pid, &(uint64_t){0}) == self->family.run_id ||
	    (!member->is_named && inject_shares_memory_with_parent(member->pid)))
		return true;
	const struct inject_result result = inject_attach(member->pid, &self->settings);

	if (result.outcome.status != IMAGE_DONE && member->is_named)
		print_message("cannot attach to %d: %s", member->pid,
			      result.has_ended ? "it has ended" : result.outcome.err.text);
	else if (result.outcome.status != IMAGE_DONE && !result.has_ended)
		notes_append(&self->launch->file, PROFILE_NOTE_MISSING,
			     "the child %s (%d) is not recorded: %s", name != NULL ? name : "",
			     member->pid, result.outcome.err.text);
	else if (member->is_named && !options->list)
		self->greetings[self->greeting_count++] =
			memory_format("attached to %s (%d): %zu patches, paused for %s",
				      name != NULL ? name : "", member->pid, result.outcome.patches,
				      figure_time((int64_t)result.paused_ns).text);
	return result.outcome.status == IMAGE_DONE;
}

static bool attach_to_all(struct attachment *self)
{
	const struct options *options = self->launch->options;
	struct family *family = &self->family;
	size_t children = 0;

	for (size_t i = 0; i < options->pid_count; i++)
		family_add(family, (pid_t)options->pids[i], true);
	/* While no process has the run, the poll need not look for it in any. */
	family_poll(family);
	family->run_id = self->launch->file.run.id;
	for (struct relative *member = family->members;
	     member != NULL && member < family->members + family->count; member++) {
		if (!member->is_named && (options->no_children || options->list))
			continue;
		const bool is_attached = attach_to(self, member);

		if (!is_attached && member->is_named)
			return false;
		children += is_attached && !member->is_named;
		member->unrecorded_polls = POLLS_BEFORE_ATTACH;
	}
	AUTO(memory_release)
	char *also = memory_format(", and to %zu of its descendants", children);

	/* Only now, since scripts take these lines to mean that everything is being recorded. */
	for (size_t i = 0; i < self->greeting_count; i++) {
		const bool is_last = i + 1 == self->greeting_count;

		print_message("%s%s%s", self->greetings[i], is_last && children > 0 ? also : "",
			      is_last ? "; Ctrl-C detaches" : "");
		free(self->greetings[i]);
	}
	return true;
}

/* ---- Recording ---- */

/* Returns whether a named process is still being recorded. */
static bool follow_family(struct attachment *self)
{
	struct family *family = &self->family;
	bool goes_on = false;

	family_poll(family);
	for (const struct relative *member = family->members;
	     member != NULL && member < family->members + family->count; member++) {
		goes_on |= member->is_named && member->is_recorded;
		if (!member->is_named && member->unrecorded_polls == POLLS_BEFORE_ATTACH &&
		    !self->launch->options->no_children)
			(void)attach_to(self, member);
	}
	return goes_on;
}

static void record(struct attachment *self)
{
	const struct launch *launch = self->launch;
	const uint64_t start_ns = sys_clock_ns(CLOCK_MONOTONIC);
	const uint64_t limit_ns =
		launch->options->duration_ns != 0 ? launch->options->duration_ns : UINT64_MAX;
	AUTO(incremental_deinit) struct incremental progress = {0};
	uint64_t naming_ns = 0;

	for (uint64_t elapsed_ns = 0; elapsed_ns < limit_ns && follow_family(self);) {
		profile_file_grow(&launch->file);
		/* Naming gets rarer as the run goes on, so that a long one costs next to nothing.
		 */
		if (elapsed_ns >= naming_ns &&
		    !incremental_step(&progress, self->symbolizer, launch->file.run.path,
				      NAMING_STEP_NS))
			naming_ns = elapsed_ns + MIN_OF(elapsed_ns / 16, LONGEST_NAMING_REST_NS);
		elapsed_ns = sys_clock_ns(CLOCK_MONOTONIC) - start_ns;

		const struct timespec rest = {
			.tv_nsec = (long)MIN_OF(POLL_NS, limit_ns - MIN_OF(elapsed_ns, limit_ns))};

		if (sigtimedwait(&self->endings, NULL, &rest) > 0)
			return;
		elapsed_ns = sys_clock_ns(CLOCK_MONOTONIC) - start_ns;
	}
}

/* ---- Detaching ---- */

/* `file` is NULL for the run of another launcher. */
static bool detach_from(pid_t pid, uint64_t run_id, const struct profile_file *file,
			bool is_announced)
{
	const struct inject_result result = inject_detach(pid, run_id);

	/* The process cannot open the file to say so itself. */
	if (result.outcome.has_lost_pages && file != NULL &&
	    profile_file_read_header(file, &(struct profile_header){0}))
		(void)profile_write_abandoned_flag(file->fd);
	if (result.outcome.status == IMAGE_HOOKS_KEPT)
		print_message("detached from %d, but a call may still throw through trapprof's "
			      "library, so the unwinder's two lookups stay patched; trapprof "
			      "--detach=%d tries again",
			      pid, pid);
	else if (result.outcome.status == IMAGE_DONE && is_announced)
		print_message(
			"detached from %d: its code is restored; an idle library stays mapped",
			pid);
	else if (result.outcome.status == IMAGE_FAILED && !result.has_ended)
		print_message("cannot detach from %d: %s; then type trapprof --detach=%d", pid,
			      result.outcome.err.text, pid);
	return result.outcome.status != IMAGE_FAILED || result.has_ended;
}

/* A process may fork until it is detached from, so go on until a poll finds none that is new. */
static bool detach_from_all(struct family *family, const struct profile_file *file, bool is_quiet)
{
	AUTO(map_deinit) struct map tried = {0};
	bool is_whole = true;

	for (size_t round = 0, before = SIZE_MAX;
	     before != tried.count && round < MAX_DETACH_ROUNDS; round++) {
		before = tried.count;
		family_poll(family);
		for (const struct relative *member = family->members;
		     member != NULL && member < family->members + family->count; member++) {
			const uint32_t fresh = (uint32_t)tried.count;

			if (member->is_recorded &&
			    map_intern(&tried, (uint64_t)member->pid, 0, fresh) == fresh)
				is_whole &= detach_from(member->pid, family->run_id, file,
							member->is_named && !is_quiet);
		}
	}
	return is_whole;
}

static void block_endings(sigset_t *endings)
{
	static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

	(void)sigemptyset(endings);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		(void)sigaddset(endings, numbers[i]);
	(void)sigprocmask(SIG_BLOCK, endings, NULL);
	/* A reader of our messages that has gone must not end us while we are attached. */
	(void)signal(SIGPIPE, SIG_IGN);
	(void)signal(SIGCHLD, SIG_DFL);
}

int attach_and_record(struct launch *launch, struct options *options)
{
	struct attachment self = {.launch = launch,
				  .settings = {.file = &launch->file,
					       .is_forced = options->force,
					       .is_listing = options->list}};
	struct error err;

	for (size_t i = 0; i < options->pid_count; i++) {
		if (!check_pid((pid_t)options->pids[i], &err)) {
			print_message("cannot attach to %u: %s", options->pids[i], err.text);
			return STATUS_FAILED;
		}
	}
	block_endings(&self.endings);
	if (!library_find_images(self.settings.image_paths, &err) ||
	    !create_profile(launch, options, &err)) {
		print_message("%s", err.text);
		return STATUS_FAILED;
	}
	self.symbolizer = symbolizer_new(
		SYMBOLIZE_QUICK,
		&(struct search_options){.held = held_files_new((pid_t)options->pids[0])});

	struct monitor *monitor = monitor_start(&launch->file, options);
	const bool is_attached = attach_to_all(&self);

	if (is_attached && !options->list)
		record(&self);
	monitor_stop(monitor, is_attached && !options->list);

	const bool is_detached = detach_from_all(&self.family, &launch->file, options->quiet);

	/* Naming can take a while, and another Ctrl-C may now cut it short. */
	while (sigtimedwait(&self.endings, NULL, &(struct timespec){0}) > 0)
		continue;
	(void)sigprocmask(SIG_UNBLOCK, &self.endings, NULL);

	const bool is_recorded = is_attached && finish_run(launch, self.symbolizer, 0);

	if (!is_attached || options->list)
		(void)unlink(launch->file.run.path);
	family_deinit(&self.family);
	return is_recorded && is_detached ? EXIT_SUCCESS : STATUS_FAILED;
}

int attach_clean_up(pid_t pid)
{
	AUTO(family_deinit) struct family family = {0};
	uint64_t image = 0;
	sigset_t endings;
	struct error err;

	if (!ptrace_check_permission(pid, &err)) {
		print_message("cannot detach from %d: %s", pid, err.text);
		return STATUS_FAILED;
	}
	block_endings(&endings);
	family.run_id = mapped_image_run(pid, &image);
	if (image == 0) {
		print_message("%d has nothing to clean up: trapprof has not attached to it", pid);
		return EXIT_SUCCESS;
	}
	const bool is_detached = detach_from(pid, 0, NULL, true);

	return (family.run_id == 0 || detach_from_all(&family, NULL, true)) && is_detached
		       ? EXIT_SUCCESS
		       : STATUS_FAILED;
}
