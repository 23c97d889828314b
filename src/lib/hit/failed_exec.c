#include "hit/failed_exec.h"

#include "session/session.h"
#include "unwind/thunks.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

/* Of threads that call exec at once, the last one is watched. */
static struct {
	const uintptr_t *return_slot;
	profile_ref record;
	uint32_t session_number;
} watched;

void failed_exec_watch(const struct registers *at_entry, profile_ref exec)
{
	uintptr_t *slot = registers_return_slot(at_entry);

	if (thunks_hold(*slot))
		return;
	uintptr_t thunk = thunk_known(*slot);

	if (thunk == 0 && (thunk = thunk_of_frame(slot)) == 0 && (thunk = thunk_make(slot)) == 0)
		return;
	watched.record = exec;
	watched.session_number = session.number;
	STORE_RELEASE(watched.return_slot, slot);
	*slot = thunk;
}

COLD bool failed_exec_returned(const uintptr_t *return_slot)
{
	struct store *store = LOAD_ACQUIRE(record_store);

	if (!COMPARE_AND_SWAP(watched.return_slot, return_slot, NULL))
		return false;
	if (store == NULL || watched.session_number != session.number || record_process() == 0)
		return true;
	struct profile_process *process = store_item(store, record_process());

	if (watched.record != 0)
		STORE_RELEASE(((struct profile_exec *)store_item(store, watched.record))->failed,
			      1);
	if (COMPARE_AND_SWAP(process->state, PROFILE_PROCESS_EXECED, PROFILE_PROCESS_RUNNING))
		process->end_ns = 0;
	return true;
}
