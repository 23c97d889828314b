#include "agent/state.h"

#include "os/vm.h"
#include "session/session.h"

char *const *agent_command;
static struct agent_state *current;

struct agent_state *agent_current(void)
{
	return LOAD_ACQUIRE(current);
}

void agent_set_current(struct agent_state *agent)
{
	STORE_RELEASE(current, agent);
}

struct agent_state *agent_new(void)
{
	struct agent_state *agent = vm_map_staggered(sizeof(*agent));

	if (agent != NULL)
		options_init(&agent->options);
	return agent;
}

void agent_discard(struct agent_state *agent)
{
	options_deinit(&agent->options);
	vm_unmap(agent, sizeof(*agent));
}

void agent_retire_earlier(struct agent_state *agent)
{
	static struct agent_state *recent[SESSIONS_KEPT + 1];
	static size_t started;
	struct agent_state **oldest = &recent[started % COUNT_OF(recent)];

	/* If a hit of the last session was still at work, its state is kept for good. */
	if (started > 0 && !session.was_last_idle)
		recent[(started - 1) % COUNT_OF(recent)] = NULL;
	if (*oldest != NULL) {
		store_unmap(&(*oldest)->store);
		agent_discard(*oldest);
	}
	*oldest = agent;
	started++;
}
