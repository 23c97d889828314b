#include "scan/monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/mailbox.h"
#include "format/profile_append.h"
#include "os/guarded_map.h"
#include "os/syscall.h"
#include "reader/memory_records.h"
#include "scan/history_recorder.h"
#include "scan/snapshot_writer.h"
#include "util/xalloc.h"

/* A sender that has claimed the mailbox for this long was killed. */
#define LONGEST_CLAIM_NS ((uint64_t)1000000000)
/* Room for the chunks that the launcher adds first. */
#define FIRST_CHUNKS_BYTES ((size_t)256 << 10)
/* A scanner exits with this when the profile says why it took no snapshot. */
#define STATUS_EXPLAINED 3

struct mapped_mailbox {
	struct profile_header *header;
	size_t size;
	struct profile_mailbox *mailbox; /* NULL if the profile has none */
};

struct monitor {
	const struct profile_file *file;
	const struct options *options;
	struct mapped_mailbox mapped;
	struct history_recorder history;
	pthread_t thread;
	uint32_t turn; /* the one that is being served */
	bool is_stopping;
};

static struct mapped_mailbox map_mailbox(int fd)
{
	struct mapped_mailbox mapped = {0};
	struct profile_header header;
	struct stat status;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) || fstat(fd, &status) != 0)
		return mapped;
	mapped.size = MIN_OF(header.first_chunk + FIRST_CHUNKS_BYTES, (size_t)status.st_size);
	mapped.header = guarded_map(fd, mapped.size, PROT_READ | PROT_WRITE);
	if (mapped.header != NULL)
		mapped.mailbox = mailbox_find(mapped.header, mapped.size);
	return mapped;
}

static void unmap_mailbox(struct mapped_mailbox *mapped)
{
	if (mapped->header != NULL)
		guarded_unmap(mapped->header, mapped->size);
}

void monitor_prepare(const struct profile_file *file, const struct options *options)
{
	const struct profile_mailbox mailbox = {.is_open = 1, .failed_turn = UINT32_MAX};
	struct error ignored;

	if (options->heap_count > 0 && !options->list)
		(void)profile_file_append(file, PROFILE_CHUNK_MAILBOX, &mailbox, sizeof(mailbox),
					  &ignored);
}

static void release_sender(void *context)
{
	const struct monitor *monitor = context;

	mailbox_answer(monitor->mapped.mailbox, monitor->turn, false);
}

static void beat(struct profile_mailbox *mailbox)
{
	FETCH_ADD(mailbox->heartbeat, 1);
	STORE_RELEASE(mailbox->is_open, 1);
}

static _Noreturn void be_scanner(const struct snapshot_order *order, pid_t parent)
{
	const int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	struct error ignored;

	(void)prctl(PR_SET_PDEATHSIG, SIGKILL);
	(void)prctl(PR_SET_NAME, "tprof-scan");
	/* If memory runs out, the kernel is to kill this process and not the program. */
	(void)dprintf(score, "1000");
	if (getppid() != parent)
		_exit(EXIT_FAILURE);
	_exit(snapshots_take(order, &ignored) ? EXIT_SUCCESS : STATUS_EXPLAINED);
}

/* Beats until the scanner has ended, which closes its end of the pipe. Returns its status. */
static int await_scanner(struct profile_mailbox *mailbox, pid_t scanner, int pipe_end)
{
	struct pollfd end = {.fd = pipe_end, .events = POLLIN};
	int status = 0;

	while (poll(&end, 1, MAILBOX_BEAT_NS / 1000000) <= 0)
		beat(mailbox);
	while (waitpid(scanner, &status, 0) < 0 && errno == EINTR)
		continue;
	return status;
}

static bool scan_in_child(struct monitor *monitor, const struct profile_request *request)
{
	struct snapshot_order order = {monitor->file, monitor->options, *request, release_sender,
				       monitor};
	const pid_t parent = getpid();
	int ends[2] = {-1, -1};
	struct error why;

	if (order.request.asked_ns == 0)
		order.request.asked_ns = sys_clock_ns(CLOCK_MONOTONIC);
	const pid_t scanner = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;

	if (scanner == 0)
		be_scanner(&order, parent);
	fail(&why, "the scanner could not be started: %s", strerror(errno));
	close(ends[1]);

	const int status =
		scanner > 0 ? await_scanner(monitor->mapped.mailbox, scanner, ends[0]) : -1;

	close(ends[0]);
	if (scanner > 0 && WIFSIGNALED(status))
		fail(&why, "the scanner was killed by signal %d", WTERMSIG(status));
	else if (scanner > 0)
		fail(&why, "the scanner ran out of memory");
	if (status != 0 && !(WIFEXITED(status) && WEXITSTATUS(status) == STATUS_EXPLAINED))
		snapshots_record_failure(&order, why.text);
	return status == 0;
}

static void serve(struct monitor *monitor, uint32_t turn)
{
	struct profile_mailbox *mailbox = monitor->mapped.mailbox;
	const struct profile_request request = mailbox->request;

	monitor->turn = turn;
	mailbox_answer(mailbox, turn, !scan_in_child(monitor, &request));
}

static void *watch(void *opaque)
{
	struct monitor *monitor = opaque;
	struct profile_mailbox *mailbox = monitor->mapped.mailbox;
	uint32_t last_turn = 0;
	uint64_t changed_ns = 0;

	history_recorder_init(&monitor->history, monitor->file);
	while (!LOAD_ACQUIRE(monitor->is_stopping)) {
		const uint32_t turn = LOAD_ACQUIRE(mailbox->turn);
		const uint32_t phase = turn % PROFILE_MAILBOX_PHASES;
		const uint64_t now = sys_clock_ns(CLOCK_MONOTONIC);

		beat(mailbox);
		changed_ns = turn != last_turn ? now : changed_ns;
		last_turn = turn;
		if (phase == PROFILE_MAILBOX_POSTED)
			serve(monitor, turn);
		else if (phase != PROFILE_MAILBOX_FREE && now - changed_ns > LONGEST_CLAIM_NS)
			mailbox_answer(mailbox, turn, true);
		mailbox_wait(mailbox, turn, history_recorder_poll(&monitor->history));
	}
	history_recorder_deinit(&monitor->history);
	return NULL;
}

/* Under Yama's usual setting, a process may be traced only by its ancestors and by one it names. */
static void offer_as_ptracer(struct profile_mailbox *mailbox)
{
	char scope[8];
	struct stat status;

	if (!sys_read_text("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof(scope)) ||
	    scope[0] != '1' || stat("/proc/self/ns/pid", &status) != 0)
		return;
	mailbox->pid_namespace = status.st_ino;
	STORE_RELEASE(mailbox->ptracer, (uint32_t)getpid());
}

struct monitor *monitor_start(const struct profile_file *file, const struct options *options)
{
	if (options->heap_count == 0 || options->list)
		return NULL;
	struct monitor *monitor = NEW_ARRAY(struct monitor, 1);

	*monitor =
		(struct monitor){.file = file, .options = options, .mapped = map_mailbox(file->fd)};
	if (monitor->mapped.mailbox != NULL) {
		offer_as_ptracer(monitor->mapped.mailbox);
		if (pthread_create(&monitor->thread, NULL, watch, monitor) == 0)
			return monitor;
		STORE_RELEASE(monitor->mapped.mailbox->is_open, 0);
	}
	unmap_mailbox(&monitor->mapped);
	free(monitor);
	return NULL;
}

void monitor_stop(struct monitor *monitor, bool is_detach)
{
	if (monitor == NULL)
		return;
	struct profile_mailbox *mailbox = monitor->mapped.mailbox;

	if (is_detach && monitor->options->scan)
		(void)mailbox_ask(mailbox,
				  &(struct profile_request){.cause = PROFILE_SNAPSHOT_DETACH});
	STORE_RELEASE(monitor->is_stopping, true);
	/* Skips a turn, so that the thread cannot miss the wake-up. */
	const uint32_t turn = LOAD_ACQUIRE(mailbox->turn);

	if (turn % PROFILE_MAILBOX_PHASES == PROFILE_MAILBOX_FREE)
		mailbox_answer(mailbox, turn, false);
	(void)pthread_join(monitor->thread, NULL);
	STORE_RELEASE(mailbox->is_open, 0);
	mailbox_wake(mailbox);
	unmap_mailbox(&monitor->mapped);
	free(monitor);
}

/* The launcher has left the reason in the profile. */
static bool fail_as_recorded(const char *path, uint64_t asked_ns, struct error *err)
{
	AUTO(profile_deinit) struct profile profile = {0};

	if (!profile_init(&profile, path, err))
		return false;
	for (size_t i = 0; i < profile.memory->snapshot_count; i++) {
		const struct snapshot *snapshot = &profile.memory->snapshots[i];

		if (snapshot->head.asked_ns == asked_ns && snapshot->failure != NULL)
			return fail(err, "no snapshot was taken: %.900s", snapshot->failure);
	}
	return fail(err, "no process of this run is running");
}

bool monitor_ask(const char *path, const char *label, struct error *err)
{
	AUTO(profile_deinit) struct profile profile = {0};
	AUTO(profile_file_deinit) struct profile_file file = {.fd = -1};
	struct snapshot_order order = {.file = &file, .options = &profile.options};

	if (strlen(label) >= PROFILE_LABEL_BYTES)
		return fail(err, "a snapshot's label has at most %d bytes",
			    PROFILE_LABEL_BYTES - 1);
	if (!profile_init(&profile, path, err))
		return false;
	if (!profile.running)
		return fail(err,
			    "the run that wrote %s has ended; record with --scan for a snapshot at "
			    "the end",
			    profile.path);
	if (!profile_file_open(&file, path, err))
		return false;
	AUTO(unmap_mailbox) struct mapped_mailbox mapped = map_mailbox(file.fd);

	memcpy(order.request.label, label, strlen(label));
	order.request.asked_ns = sys_clock_ns(CLOCK_MONOTONIC);
	const enum mailbox_answer answer = mailbox_ask(mapped.mailbox, &order.request);

	if (answer == MAILBOX_CLOSED)
		return snapshots_take(&order, err);
	return answer == MAILBOX_TAKEN || fail_as_recorded(path, order.request.asked_ns, err);
}
