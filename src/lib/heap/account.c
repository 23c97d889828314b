#include "heap/account.h"

#include "base/hit_path.h"

void record_alloc_slow(struct thread_state *thread, const struct action *action,
		       const struct new_block *new, const struct stack_source *source)
{
	(void)record_alloc(thread, action, *new, *source, ACCOUNT_SLOW);
}
