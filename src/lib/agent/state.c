#include "agent/state.h"

#include "os/vm.h"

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
