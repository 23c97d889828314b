#include "thread/thread_record.h"

#include <sys/prctl.h>

#include "os/syscall.h"
#include "thread/thread_tls.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

/* A merged thread that lives this long gets figures of its own, unless too many have. */
#define LONG_LIFE_NS ((uint64_t)1000000000)
#define LONG_THREADS_KEPT 256U
/* A process that adds more names than this merges the rest under no name. */
#define MERGED_NAMES 64U

static uint32_t merged_names;

static struct profile_thread *record_of(const struct thread_state *thread)
{
	return thread_item(thread, thread->cct.thread);
}

void thread_read_name(struct thread_state *thread)
{
	/* A vfork child runs on its parent's state, but has the same name until it execs. */
	if (!thread->is_merged && thread->outer == NULL && this_thread()->user_thread_id == 0)
		SYS(prctl, PR_GET_NAME, record_of(thread)->name);
}

/* With `is_afresh`, nothing may hold a node id of the state. */
static bool switch_to(struct thread_state *thread, profile_ref record, bool is_merged,
		      bool is_afresh)
{
	struct store *store = LOAD_ACQUIRE(record_store);
	const struct item_owner owner = {record, is_merged ? thread->number : 0};

	if (store == NULL || record == 0)
		return false;
	if (!is_afresh)
		cct_hand_over(&thread->cct, owner);
	else if (!cct_init(&thread->cct, store, owner))
		return false;
	for (size_t i = 0; i < thread->action_capacity; i++)
		thread->actions[i].stackless = NULL;
	__builtin_memset(thread->standard_counters, 0, sizeof(thread->standard_counters));
	stack_walker_forget(&thread->walker);
	latency_table_start(&thread->latency, store, owner);
	thread->is_merged = is_merged;
	thread_read_name(thread);
	return true;
}

static profile_ref add_own_record(const struct thread_state *thread)
{
	const struct profile_thread fields = {
		.process = record_process(),
		.tid = this_thread()->user_thread_id != 0 ? this_thread()->user_thread_id
							  : (uint32_t)SYS(gettid),
		.start_ns = thread->start_ns,
	};

	return fields.process != 0
		       ? record_add(PROFILE_RECORD_THREAD, &fields, sizeof(fields), NULL)
		       : 0;
}

/* Pools number their threads: worker-17 becomes worker-*. */
static void hide_last_number(char name[16])
{
	size_t end = 0;

	while (end < 15 && name[end] != '\0')
		end++;
	size_t start = end;

	while (start > 0 && name[start - 1] >= '0' && name[start - 1] <= '9')
		name[--start] = '\0';
	if (start < end)
		name[start] = '*';
}

static struct profile_index_key key_of(const struct profile_thread *fields)
{
	struct digest name = {0};

	digest_add(&name, fields->name, sizeof(fields->name));
	return index_key_of_record(PROFILE_RECORD_THREAD, fields->process, name.first);
}

static profile_ref merged_record(const struct thread_state *thread)
{
	struct profile_thread fields = {.process = record_process(), .start_ns = thread->start_ns};

	if (fields.process == 0)
		return 0;
	if (this_thread()->user_thread_id == 0)
		SYS(prctl, PR_GET_NAME, fields.name);
	hide_last_number(fields.name);
	profile_ref ref = index_find(key_of(&fields));

	if (ref == 0 && FETCH_ADD(merged_names, 1) >= MERGED_NAMES) {
		__builtin_memset(fields.name, 0, sizeof(fields.name));
		ref = index_find(key_of(&fields));
	}
	if (ref == 0)
		(void)index_add(key_of(&fields), ref = record_add(PROFILE_RECORD_THREAD, &fields,
								  sizeof(fields), NULL));
	return ref;
}

bool thread_record_begin(struct thread_state *thread, bool may_merge)
{
	/* The stacks of an earlier thread of this process serve this one too. */
	const bool has_stacks = thread->process != NULL;
	const bool is_afresh = !has_stacks || (thread->outer == NULL && thread->cct.writer != 0 &&
					       thread->cct.dead_nodes > thread->cct.count / 2);
	const bool is_merged =
		thread->outer != NULL ? thread->outer->is_merged : may_merge || record_is_merged();
	const profile_ref record = thread->outer != NULL ? thread->outer->cct.thread
				   : is_merged           ? merged_record(thread)
							 : add_own_record(thread);

	/* In a full profile, counting under the last thread's record is better than not counting.
	 */
	if (has_stacks && (record == thread->cct.thread || (record == 0 && is_merged))) {
		thread->is_merged = is_merged;
		return true;
	}
	return switch_to(thread, record, is_merged, is_afresh);
}

static bool may_keep_long_thread(void)
{
	struct profile_index_root *root = index_root();

	return root != NULL && LOAD_ACQUIRE(root->long_threads) < LONG_THREADS_KEPT &&
	       FETCH_ADD(root->long_threads, 1) < LONG_THREADS_KEPT;
}

void thread_record_update(struct thread_state *thread, uint64_t now)
{
	if (thread->outer != NULL)
		return;
	if (!thread->is_merged) {
		thread_read_name(thread);
	} else if (now - thread->start_ns > LONG_LIFE_NS && may_keep_long_thread()) {
		(void)switch_to(thread, add_own_record(thread), false, false);
	} else {
		const profile_ref record = merged_record(thread);

		if (record != thread->cct.thread)
			(void)switch_to(thread, record, true, false);
	}
}

void thread_record_expect_name(struct thread_state *thread)
{
	STORE_RELEASE(thread->named_ns, 0);
	STORE_RELEASE(thread->ticker, 0);
}
