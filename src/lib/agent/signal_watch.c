#include "agent/signal_watch.h"

#include "agent/signal_hooks.h"
#include "instrument/instrument.h"
#include "modules/host_program.h"
#include "modules/loaded.h"
#include "os/signal_stack.h"
#include "writer/bus_actions.h"
#include "writer/bus_error.h"

static bool hides_own_stacks;

static bool has_go(void)
{
	for (size_t i = 0; i < loaded_count(); i++)
		if (loaded_get(i)->is_go)
			return true;
	return false;
}

static bool hook_lightly(const char *name, hit_hook *hook)
{
	hit_declare_light_hook(hook);
	return instrument_hook(NULL, name, hook) == 0;
}

void signals_watch(struct agent_state *agent)
{
	signal_hook_settings = (struct signal_hook_settings){
		.frame_bytes = getauxval(AT_MINSIGSTKSZ),
		.uses_timers = options_use_timers(&agent->options),
		.has_go = has_go(),
	};
	const bool sees_actions = hook_lightly("sigaction", signal_hook_sigaction);

	/* Without the hook, a program that has yet to set its handlers would find ours. */
	if (!sees_actions && !signal_hook_settings.has_go &&
	    !(agent->store.header->flags & PROFILE_ATTACHED)) {
		bus_error_stop();
	} else if (hook_lightly("pthread_sigmask", signal_hook_sigmask)) {
		bus_error_allow_unblocking();
		if (sees_actions && !signal_hook_settings.has_go)
			bus_actions_start();
	}
	if (loaded_libpthread() != NULL)
		(void)instrument_hook(loaded_libpthread(), "sigaction", signal_hook_sigaction);
	/* A detach could not take a thread's alternate stack back. */
	hides_own_stacks =
		hook_lightly("sigaltstack", signal_hook_sigaltstack) && !host_program.has_image;

	const stack_t present = signal_stack_present();

	signal_hook_note_stack(&present);
}

bool signals_hide_own_stacks(void)
{
	return hides_own_stacks;
}
