#include "launch/worker.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/profile_append.h"
#include "launch/child.h"
#include "launch/descriptors.h"
#include "launch/duration.h"
#include "launch/file_holder.h"
#include "launch/finish.h"
#include "launch/messages.h"
#include "launch/rescue.h"
#include "launch/resident_poll.h"
#include "os/guarded_map.h"
#include "os/syscall.h"
#include "ptrace/proc.h"
#include "scan/monitor.h"
#include "symbolize/incremental.h"

#define MILLISECOND ((uint64_t)1000000)
#define SECOND (1000 * MILLISECOND)
#define NAMING_STEP_NS (2 * MILLISECOND)
#define SHORTEST_REST_NS (10 * MILLISECOND)
#define LONGEST_REST_NS (10 * SECOND)
#define GROWING_PERIOD_NS (100 * MILLISECOND)
#define STOPPED_POLL_MS 50
#define HANDLER_WAIT_NS (10 * SECOND)

/* Any other message is the number of a signal to ask about. */
enum message {
	MESSAGE_FINISH = -1,
	MESSAGE_STOPPED = -2,
	MESSAGE_EXITED = -3, /* rather than killed */
};

struct worker_state {
	int socket;
	pid_t launcher, program;
	pid_t exited; /* the program, once it has */
	sem_t program_ended;
};

static bool is_stopped(pid_t pid)
{
	const char state = proc_state(pid);

	return state == 'T' || state == 't';
}

static bool catches(pid_t pid, int number)
{
	return (proc_status_mask(pid, "SigCgt") & SIGNAL_BIT(number)) != 0;
}

/* Takes the signal if it is pending, and says whether it was, from someone but `ignored`. */
static bool take_pending(int number, pid_t ignored)
{
	const struct timespec now = {0};
	siginfo_t info;
	sigset_t set;

	(void)sigemptyset(&set);
	(void)sigaddset(&set, number);
	return sigtimedwait(&set, &info, &now) == number &&
	       (info.si_code != SI_USER || info.si_pid != ignored);
}

/* The launcher's next message says that it is running again. */
static void watch_stopped_program(const struct worker_state *self)
{
	struct pollfd next = {.fd = self->socket, .events = POLLIN};

	while (poll(&next, 1, STOPPED_POLL_MS) == 0)
		if (is_stopped(self->launcher) && !is_stopped(self->program))
			(void)kill(self->launcher, SIGCONT);
}

static void *answer_launcher(void *opaque)
{
	struct worker_state *self = opaque;
	int message;

	while (recv(self->socket, &message, sizeof(message), 0) > 0 && message != MESSAGE_FINISH) {
		if (message == MESSAGE_EXITED) {
			self->exited = self->program;
			continue;
		}
		if (message == MESSAGE_STOPPED) {
			watch_stopped_program(self);
			continue;
		}

		const bool saw = take_pending(message, self->launcher);

		(void)send(self->socket, &saw, sizeof(saw), MSG_NOSIGNAL);
	}
	(void)sem_post(&self->program_ended);
	return NULL;
}

/* Sleeps, and returns whether the program has ended. */
static bool has_ended(struct worker_state *self, uint64_t rest_ns)
{
	const uint64_t until = sys_clock_ns(CLOCK_MONOTONIC) + rest_ns;
	const struct timespec deadline = {(time_t)(until / SECOND), (long)(until % SECOND)};

	if (sem_clockwait(&self->program_ended, CLOCK_MONOTONIC, &deadline) != 0)
		return false;
	(void)sem_post(&self->program_ended);
	return true;
}

/* Not before the library has its handler: a script that read the line would kill the program. */
static void announce_signal(struct worker_state *self, const struct options *options)
{
	const char *name = sigabbrev_np(options->signal);
	char number[16];

	for (uint64_t waited = 0; waited < HANDLER_WAIT_NS; waited += MILLISECOND)
		if (catches(self->program, options->signal) || has_ended(self, MILLISECOND))
			break;
	(void)snprintf(number, sizeof(number), "%d", options->signal);
	print_message("recording is %s; turn it on and off with: kill -%s %d",
		      options->paused ? "off" : "on", name != NULL ? name : number, self->program);
}

/*
 * Naming gets rarer as the run goes on, so that a long one costs next to nothing. The file is grown
 * often, for a server that has dropped the right to do so itself.
 */
static void maintain_profile(struct worker_state *self, struct symbolizer *symbolizer,
			     const struct launch *launch)
{
	const struct profile_file *file = &launch->file;
	const uint64_t start_ns = sys_clock_ns(CLOCK_MONOTONIC);
	uint64_t rest_ns = SHORTEST_REST_NS;
	AUTO(incremental_deinit) struct incremental progress = {0};

	for (;;) {
		const uint64_t nap_ns = MIN_OF(rest_ns, GROWING_PERIOD_NS);

		const uint64_t left_ns = duration_left_ns(launch);

		if (has_ended(self, MIN_OF(nap_ns, left_ns)) || left_ns <= nap_ns)
			return;
		profile_file_grow(file);
		resident_poll(file);
		rest_ns -= nap_ns;
		if (rest_ns > 0 ||
		    incremental_step(&progress, symbolizer, file->run.path, NAMING_STEP_NS))
			continue;

		const uint64_t elapsed_ns = sys_clock_ns(CLOCK_MONOTONIC) - start_ns;

		rest_ns = MIN_OF(MAX_OF(elapsed_ns * 2, SHORTEST_REST_NS), LONGEST_REST_NS);
	}
}

/* Otherwise `pkill trapprof` would reach the worker too, and look like a signal to the group. */
static void change_name(char **argv)
{
	static const char name[] = "tprof-names";
	const size_t room = strlen(argv[0]);

	(void)prctl(PR_SET_NAME, name);
	for (char **word = argv; *word != NULL; word++)
		memset(*word, 0, strlen(*word));
	memcpy(argv[0], name, MIN_OF(room, strlen(name)));
}

/* After --duration the program is still running, and the launcher still has questions for us. */
static bool finish(struct worker_state *self, const struct launch *started,
		   struct symbolizer *symbolizer, bool has_thread)
{
	struct launch launch = *started;
	struct error err;

	if (!has_thread || has_ended(self, 0))
		return finish_run(&launch, symbolizer, self->exited);
	if (!duration_freeze_profile(&launch.file, &err))
		print_message("warning: %s", err.text);

	const bool is_recorded = finish_run(&launch, symbolizer, 0);

	while (sem_wait(&self->program_ended) != 0)
		continue;
	return is_recorded;
}

static _Noreturn void work(struct worker_state *self, const struct launch *launch, char **argv)
{
	const struct search_options search = {.held = held_files_new(self->launcher)};
	struct symbolizer *symbolizer = symbolizer_new(SYMBOLIZE_QUICK, &search);
	pthread_t thread;

	die_with_parent(self->launcher);
	descriptors_close_others(launch->file.fd, self->socket, launch->options->list);
	change_name(argv);
	guarded_map_unblock();
	(void)sem_init(&self->program_ended, false, 0);

	const bool has_thread = pthread_create(&thread, NULL, answer_launcher, self) == 0;

	file_holder_start(&launch->file, search.held);
	struct monitor *monitor = monitor_start(&launch->file, launch->options);

	if (launch->options->signal != 0)
		announce_signal(self, launch->options);
	if (has_thread)
		maintain_profile(self, symbolizer, launch);
	else
		(void)answer_launcher(self);
	file_holder_withdraw(&launch->file);
	monitor_stop(monitor, has_thread && !has_ended(self, 0));
	_exit(finish(self, launch, symbolizer, has_thread) ? EXIT_SUCCESS : EXIT_FAILURE);
}

void worker_start(struct worker *worker, const struct launch *launch, pid_t program, char **argv)
{
	struct worker_state self = {.launcher = getpid(), .program = program};
	int ends[2];

	*worker = (struct worker){.pid = -1, .socket = -1};
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return;
	resident_poll_begin(&launch->file);
	file_holder_offer(&launch->file);
	*worker = (struct worker){.pid = fork(), .socket = ends[0]};
	if (worker->pid == 0) {
		self.socket = ends[1];
		work(&self, launch, argv);
	}
	if (worker->pid < 0)
		file_holder_withdraw(&launch->file);
	close(ends[1]);
}

void worker_cancel(const struct worker *worker)
{
	if (worker->pid > 0 && kill(worker->pid, SIGKILL) == 0)
		(void)waitpid(worker->pid, NULL, 0);
}

static bool tell(const struct worker *worker, int message)
{
	return send(worker->socket, &message, sizeof(message), MSG_NOSIGNAL) > 0;
}

/* SIGSTOP to the group stops the worker too, and SIGCONT may then come to the launcher alone. */
static void continue_if_stopped(const struct worker *worker)
{
	siginfo_t info = {0};

	if (waitid(P_PID, (id_t)worker->pid, &info, WSTOPPED | WNOHANG) == 0 && info.si_pid != 0)
		(void)kill(worker->pid, SIGCONT);
}

void worker_note_status(struct worker *worker, int status)
{
	if (WIFSTOPPED(status))
		(void)kill(worker->pid, SIGCONT);
	else
		worker->has_died = true;
}

bool worker_saw_signal(const struct worker *worker, int number)
{
	struct pollfd answer = {.fd = worker->socket, .events = POLLIN};
	bool saw = false;

	if (!tell(worker, number))
		return false;
	while (poll(&answer, 1, STOPPED_POLL_MS) == 0)
		continue_if_stopped(worker);
	return recv(worker->socket, &saw, sizeof(saw), 0) > 0 && saw;
}

void worker_watch_stopped_program(const struct worker *worker)
{
	(void)tell(worker, MESSAGE_STOPPED);
}

bool worker_finish(const struct worker *worker, const struct launch *launch, pid_t exited)
{
	static const int awaited[] = {SIGCHLD, SIGINT, SIGTERM, SIGQUIT};
	int status = 0;
	sigset_t set;

	if (worker->pid < 0)
		return finish_run(launch, symbolizer_new(SYMBOLIZE_QUICK, NULL), exited);
	(void)sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(awaited); i++) {
		/* One that came with the program's end was meant for the program. */
		(void)take_pending(awaited[i], 0);
		(void)sigaddset(&set, awaited[i]);
	}
	if (exited != 0)
		(void)tell(worker, MESSAGE_EXITED);
	(void)tell(worker, MESSAGE_FINISH);
	while (!worker->has_died && waitpid(worker->pid, &status, WNOHANG) == 0) {
		continue_if_stopped(worker);

		const int number = sigwaitinfo(&set, NULL);

		if (number > 0 && number != SIGCHLD)
			(void)kill(worker->pid, SIGKILL);
	}
	if (!worker->has_died && WIFEXITED(status) && WEXITSTATUS(status) <= EXIT_FAILURE)
		return WEXITSTATUS(status) == EXIT_SUCCESS;

	/* The worker reads the profile, so it may have died because that was overwritten. */
	struct launch rescued = *launch;

	if (!rescue_profile(&rescued))
		return true;
	print_message("the summary was cut short; the counts are in %s", rescued.output);
	return WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS;
}
