/* trapprof: runs a program with the library preloaded. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch/attach.h"
#include "launch/child.h"
#include "launch/descriptors.h"
#include "launch/help.h"
#include "launch/library.h"
#include "launch/messages.h"
#include "launch/static_launch.h"
#include "launch/supervise.h"
#include "scan/monitor.h"
#include "util/xalloc.h"

static _Noreturn void give_up(int status, const struct error *err)
{
	print_message("%s", err->text);
	_exit(status);
}

static _Noreturn void take_snapshot(const char *label, char *const *files)
{
	struct error err;

	if (files[0] == NULL || files[1] != NULL)
		fail(&err, "--snapshot needs one file, the profile that the run is writing: type "
			   "trapprof --snapshot[=LABEL] FILE");
	else if (monitor_ask(files[0], label, &err))
		_exit(EXIT_SUCCESS);
	give_up(STATUS_FAILED, &err);
}

/* Returns the command, or ends the launcher if there is none to run. */
static char **read_arguments(struct options *options, int argc, char **argv)
{
	struct error err;
	size_t taken = 0;

	options_init(options);
	if (argc > 1 && !options_parse_words(options, argv + 1, (size_t)argc - 1, &taken, &err))
		give_up(STATUS_FAILED, &err);
	if (options->request == REQUEST_SNAPSHOT)
		take_snapshot(options->snapshot_label, argv + 1 + taken);
	if (options->request != REQUEST_NONE) {
		help_print(options->request);
		if (fflush(stdout) == 0)
			_exit(EXIT_SUCCESS);
		fail(&err, "cannot write: %s", errno_text(errno));
		give_up(STATUS_FAILED, &err);
	}
	if (!options_finish(options, &err))
		give_up(STATUS_FAILED, &err);
	if (options->exec && options->list) {
		fail(&err, "--list runs nothing, so it cannot combine with --exec");
		give_up(STATUS_FAILED, &err);
	}
	if (!attach_check_options(options, 1 + taken < (size_t)argc ? argv[1 + taken] : NULL, &err))
		give_up(STATUS_FAILED, &err);
	if (1 + taken >= (size_t)argc && options->pid_count == 0 && options->detach_pid == 0) {
		fail(&err,
		     "no program to run: type trapprof [OPTIONS] PROGRAM, or trapprof --help");
		give_up(STATUS_FAILED, &err);
	}
	return argv + 1 + taken;
}

/* Someone who typed build/trapprof has no trapprof-report in their PATH. */
static char *report_command(const char *launcher)
{
	const char *slash = strrchr(launcher, '/');
	AUTO(memory_release)
	char *beside = memory_format("%.*strapprof-report",
				     slash != NULL ? (int)(slash + 1 - launcher) : 0, launcher);

	return shell_quoted(access(beside, X_OK) == 0 ? beside : "trapprof-report");
}

static bool is_same_file(const char *first, const char *second)
{
	AUTO(memory_release) char *a = realpath(first, NULL);
	AUTO(memory_release) char *b = realpath(second, NULL);

	return a != NULL && b != NULL && strcmp(a, b) == 0;
}

/* Returns the program's LD_PRELOAD, or ends the launcher if the program cannot be profiled. */
static char *check_program(struct program *program, const struct options *options, const char *name)
{
	struct error err;
	const int refusal = program_find(program, name, &err);

	if (refusal != 0)
		give_up(refusal, &err);
	if (options->output != NULL && is_same_file(options->output, program->path)) {
		fail(&err, "the profile would replace the program %s; name another file", name);
		give_up(STATUS_FAILED, &err);
	}

	if (program->needs_image && !static_launch_check(options, name, &err))
		give_up(STATUS_FAILED, &err);

	char *preload_list = library_preload_list(program, &err);

	if (preload_list == NULL)
		give_up(STATUS_FAILED, &err);
	return preload_list;
}

/* --exec. The library ends the profile, as it does without a launcher. */
static _Noreturn void become_program(struct options *options, char **command)
{
	struct program program;
	struct profile_file file;
	struct error err;
	const char *preload_list = check_program(&program, options, command[0]);

	if (!profile_file_create(&file, launch_output_path(options, command[0], getpid()), options,
				 command, 0, &err))
		give_up(STATUS_FAILED, &err);

	const int cause = child_become(&program, command, preload_list, &file.run);

	(void)unlink(file.run.path);
	give_up(program_failure(command[0], cause, &err), &err);
}

/* Forks the child and makes its profile, or ends the launcher. */
static void prepare(struct child *child, struct launch *launch, struct options *options,
		    char **command)
{
	struct program program;
	struct error err;
	AUTO(memory_release) char *preload_list = check_program(&program, options, command[0]);

	if (!child_fork(child, &program, command, preload_list, &err))
		give_up(STATUS_FAILED, &err);
	launch->output = launch_output_path(options, command[0], child->pid);
	if (!profile_file_create(&launch->file, launch->output, options, command, PROFILE_LAUNCHED,
				 &err)) {
		child_cancel(child);
		give_up(STATUS_FAILED, &err);
	}
}

int main(int argc, char **argv)
{
	struct options options;
	struct launch launch = {.options = &options};
	struct worker worker;
	struct child child = {0};
	struct error err;

	memory_failure_status = STATUS_FAILED;
	descriptors_fill_standard();

	char **command = read_arguments(&options, argc, argv);

	if (options.detach_pid != 0)
		_exit(attach_clean_up((pid_t)options.detach_pid));
	if (options.exec)
		become_program(&options, command);
	launch.report_command = report_command(argv[0]);
	if (options.pid_count > 0)
		_exit(attach_and_record(&launch, &options));
	prepare(&child, &launch, &options, command);
	monitor_prepare(&launch.file, &options);
	/* Before the program runs, since its first act may be to signal its group. */
	worker_start(&worker, &launch, child.pid, argv);

	const int cause = child.needs_image ? static_launch_release(&child, &launch, command[0])
					    : child_release(&child, &launch.file.run);

	if (cause != 0) {
		worker_cancel(&worker);
		(void)unlink(launch.file.run.path);
		if (cause == ECANCELED)
			_exit(STATUS_FAILED);
		give_up(program_failure(command[0], cause, &err), &err);
	}
	descriptors_close_others(launch.file.fd, worker.socket, options.list);

	const int status = supervise(child.pid, &worker);
	const bool is_recorded = worker_finish(&worker, &launch, WIFEXITED(status) ? child.pid : 0);

	if (options.list)
		(void)unlink(launch.file.run.path);
	if (!is_recorded && WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SUCCESS)
		_exit(STATUS_FAILED);
	supervise_end_as(status);
}
