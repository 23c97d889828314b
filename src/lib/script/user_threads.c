#include "script/user_threads.h"

#include "thread/ignore.h"
#include "thread/thread_registry.h"
#include "thread/thread_tls.h"

#include "base/hit_path.h"

/* The kernel's ids stay below 2^22. */
#define FIRST_ID 5000001U
#define IDS 1000000000U

void user_thread_start_anew(void)
{
	thread_ignore_begin();
	this_thread()->process = NULL;
	thread_ignore_end();
}

uint32_t user_thread_new_id(void)
{
	static uint32_t count;

	return FIRST_ID + FETCH_ADD(count, 1) % IDS;
}

void user_thread_resume(uint32_t id, struct thread_state *parked)
{
	struct thread_tls *tls = this_thread();

	user_thread_end(user_thread_suspend());
	thread_ignore_begin();
	tls->native = (struct native_thread){tls->own, tls->process, tls->tid};
	tls->user_thread_id = id;
	tls->own = parked;
	tls->process = parked != NULL ? parked->process : NULL;
	tls->tid = 0;
	if (parked != NULL && parked->walker.memory.high != cpu_thread_pointer()) {
		stack_memory_init(&parked->walker.memory);
		stack_walker_forget(&parked->walker);
	}
	thread_ignore_end();
}

struct thread_state *user_thread_suspend(void)
{
	struct thread_tls *tls = this_thread();
	struct thread_state *parked = tls->own;

	if (tls->user_thread_id == 0)
		return NULL;
	thread_ignore_begin();
	/* It must outlive this native thread. */
	if (parked != NULL)
		STORE_RELEASE(parked->tid, 0);
	tls->user_thread_id = 0;
	tls->own = tls->native.own;
	tls->process = tls->native.process;
	tls->tid = tls->native.tid;
	thread_ignore_end();
	return parked;
}

void user_thread_end(struct thread_state *parked)
{
	if (parked != NULL)
		STORE_RELEASE(parked->tid, FIRST_ID);
}

void user_thread_name(struct thread_state *thread, const char *name)
{
	if (thread == NULL || thread->is_merged || thread->process == NULL ||
	    thread->process != LOAD_ACQUIRE(session_page.process))
		return;
	struct profile_thread *record = thread_item(thread, thread->cct.thread);

	for (size_t i = 0; i < sizeof(record->name); i++, name += *name != '\0')
		record->name[i] = *name;
}
