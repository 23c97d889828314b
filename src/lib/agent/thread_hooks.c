#include "agent/thread_hooks.h"

#include <string.h>
#include <sys/prctl.h>

#include "agent/signal_watch.h"
#include "hit/arguments.h"
#include "instrument/instrument.h"
#include "modules/glibc.h"
#include "modules/loaded.h"
#include "modules/symbols.h"
#include "os/syscall.h"
#include "os/vm.h"
#include "sampler/timer.h"
#include "session/session.h"
#include "thread/thread_record.h"
#include "thread/thread_registry.h"
#include "thread/thread_tls.h"
#include "writer/process_name.h"
#include "writer/shared_records.h"

static bool end_is_hooked, start_is_hooked;

static void on_thread_start(const struct registers *at_entry)
{
	(void)at_entry;
	timer_thread_began();
}

static void on_thread_end(const struct registers *at_entry)
{
	(void)at_entry;
	if (agent_current() == NULL)
		return;
	thread_refresh_name();
	timer_thread_ending();
}

/* sigfillset and sigaddset leave our signal out, but a set can be filled by hand. */
static bool has_timer_signal(uintptr_t set)
{
	uint64_t bits = 0;

	if (vm_is_readable(set))
		memcpy(&bits, (const void *)set, sizeof(bits));
	return (bits >> (TIMER_SIGNAL - 1) & 1) != 0;
}

static void on_sigtimedwait(const struct registers *at_entry)
{
	if (has_timer_signal(hit_argument(at_entry, 1)))
		timer_spare_thread();
}

/* Any thread may read the descriptor. */
static void on_signalfd(const struct registers *at_entry)
{
	const struct agent_state *agent = agent_current();

	if (agent == NULL || !options_use_timers(&agent->options) ||
	    !has_timer_signal(hit_argument(at_entry, 2)))
		return;
	timer_stop();
	record_note(PROFILE_NOTE_MISSING,
		    "a process is unsampled: it asked for the timers' signal with signalfd");
}

/* Copies a name as the kernel would, and returns its length: 16 if it was cut, -1 if unreadable. */
static int read_name(struct profile_thread *into, uintptr_t name)
{
	for (int i = 0; i < (int)sizeof(into->name); i++) {
		const uintptr_t at = name + (uintptr_t)i;

		if ((i == 0 || at % PAGE_BYTES == 0) && !vm_is_readable(ROUND_DOWN(at, WORD_BYTES)))
			return -1;
		if (*(const char *)at == '\0')
			return i;
		if (i + 1 < (int)sizeof(into->name))
			into->name[i] = *(const char *)at;
	}
	return sizeof(into->name);
}

/* NULL if the thread has had no hit in this process. It reads its name at its first. */
static struct thread_state *state_of(const struct thread_tls *tls)
{
	if (!vm_is_readable((uintptr_t)&tls->process) || !vm_is_readable((uintptr_t)&tls->own) ||
	    tls->process == NULL || tls->process != LOAD_ACQUIRE(session_page.process))
		return NULL;
	return tls->own;
}

static void rename_thread(const struct thread_tls *tls, const struct profile_thread *named)
{
	if (agent_current() == NULL || !LOAD_ACQUIRE(session.is_on))
		return;
	struct thread_state *thread = state_of(tls);
	bool is_main = tls == this_thread() && SYS(gettid) == SYS(getpid);

	if (thread != NULL && !thread->is_merged) {
		struct profile_thread *record = thread_item(thread, thread->cct.thread);

		memcpy(record->name, named->name, sizeof(record->name));
		is_main = record->tid == (uint32_t)SYS(getpid);
	} else if (thread != NULL) {
		thread_record_expect_name(thread);
	}
	if (is_main)
		process_name_set_comm(named->name);
}

static void on_prctl(const struct registers *at_entry)
{
	struct profile_thread named = {0};

	if ((int)hit_argument(at_entry, 1) == PR_SET_NAME &&
	    read_name(&named, hit_argument(at_entry, 2)) >= 0)
		rename_thread(this_thread(), &named);
}

/* A pthread_t is the thread's pointer, and our TLS is at one offset from that in every thread. */
static void on_pthread_setname(const struct registers *at_entry)
{
	const uintptr_t tls =
		hit_argument(at_entry, 1) + ((uintptr_t)this_thread() - cpu_thread_pointer());
	struct profile_thread named = {0};
	const int length = read_name(&named, hit_argument(at_entry, 2));

	/* For the calling thread itself, it calls prctl. */
	if (length >= 0 && length < (int)sizeof(named.name) && tls != (uintptr_t)this_thread())
		rename_thread((const struct thread_tls *)tls, &named);
}

void threads_watch(const struct options *options)
{
	end_is_hooked = instrument_hook(NULL, GLIBC_AT_THREAD_END, on_thread_end) == 0;
	process_name_watch(agent_command[0]);
	/* A thread may be named by another, and never be hit again. */
	instrument_hook(NULL, "prctl", on_prctl);
	instrument_hook(NULL, "pthread_setname_np", on_pthread_setname);
	if (!options_use_timers(options))
		return;
	start_is_hooked = instrument_hook(NULL, GLIBC_AT_THREAD_START, on_thread_start) == 0;
	instrument_hook(NULL, GLIBC_SIGTIMEDWAIT, on_sigtimedwait);
	instrument_hook(NULL, "signalfd", on_signalfd);
}

/* Without cgo, Go's runtime sets a handler of its own for the timers' signal as it starts. */
static bool go_will_take_signal(const struct agent_state *agent)
{
	const struct module *program = loaded_libc();

	return program != NULL && program->is_go &&
	       !(agent->store.header->flags & PROFILE_ATTACHED) &&
	       symbols_address(program, "__libc_start_main") == 0;
}

bool threads_sample(const struct agent_state *agent, uint32_t frequency)
{
	const struct timer_plan plan = {
		.wanted = {[TIMER_CPU] = agent->options.cpu, [TIMER_WALL] = agent->options.wall},
		.frequency = frequency,
		.told_of_threads = start_is_hooked && end_is_hooked,
		.gives_stacks = signals_hide_own_stacks(),
		.filter = agent->filter,
		.filter_argument = agent->filter_argument,
	};

	if (!options_use_timers(&agent->options))
		return true;
	if (go_will_take_signal(agent))
		record_note(PROFILE_NOTE_MISSING,
			    "nothing is sampled: Go without cgo takes the timers' signal as it "
			    "starts; attach with -p once it runs");
	return timer_start(&plan);
}
