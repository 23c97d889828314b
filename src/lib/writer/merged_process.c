#include "writer/merged_process.h"

#include <errno.h>

#include "os/file_status.h"
#include "os/syscall.h"

#include "base/hit_path.h"

/* How many records a new process looks at, for one whose process has ended. */
#define CANDIDATES 32U
/* A reusable exec record has this size, with its texts. */
#define EXEC_BYTES 256U

static bool is_gone(uint32_t pid)
{
	return SYS(tkill, pid, 0) == -ESRCH;
}

static struct profile_merged *find_merged(uint64_t name, uint32_t number)
{
	const profile_ref ref =
		index_find(index_key_of_record(PROFILE_RECORD_MERGED, name, number));

	return ref != 0 ? store_item(record_store, ref) : NULL;
}

static bool take_over(struct profile_merged *merged, const struct profile_process *fields,
		      uint64_t holder)
{
	struct profile_process *process = store_map_item(record_store, merged->process);
	const uint64_t last = LOAD_ACQUIRE(merged->holder);

	/* Without /proc the pid may be another namespace's, so the process must have said that it
	 * ends. */
	if (process == NULL || last >> 32 != holder >> 32 ||
	    (holder >> 32 == 0 && LOAD_ACQUIRE(process->state) == PROFILE_PROCESS_RUNNING) ||
	    !is_gone((uint32_t)last) || !COMPARE_AND_SWAP(merged->holder, last, holder))
		return false;
	merged->runs++;
	merged->unfinished +=
		EXCHANGE(process->state, PROFILE_PROCESS_RUNNING) == PROFILE_PROCESS_RUNNING;
	process->end_ns = 0;
	process->pid = fields->pid;
	process->parent_pid = fields->parent_pid;
	return true;
}

profile_ref merged_process_begin(struct shared_item fresh)
{
	const struct profile_process *fields = fresh.fields;
	const uint64_t holder = index_pair(namespace_number("/proc/self/ns/pid"), fields->pid);
	struct digest name = {fields->word_bytes, 0};

	digest_add(&name, fresh.texts[0], shared_text_size(fresh.texts[0]));
	struct profile_merged *first = find_merged(name.first, 0);
	const uint32_t siblings = first != NULL ? LOAD_ACQUIRE(first->siblings) : 0;

	for (uint32_t i = 0; i < MIN_OF(siblings, CANDIDATES); i++) {
		struct profile_merged *merged =
			find_merged(name.first, FETCH_ADD(first->next, 1) % siblings);

		if (merged != NULL && take_over(merged, fields, holder))
			return merged->process;
	}
	const struct profile_merged merged = {
		.holder = holder,
		.process = shared_append(PROFILE_CHUNK_RECORDS, PROFILE_RECORD_PROCESS, fresh),
		.runs = 1,
		.siblings = 1,
	};

	if (merged.process != 0)
		(void)index_add(
			index_key_of_record(PROFILE_RECORD_MERGED, name.first,
					    first != NULL ? FETCH_ADD(first->siblings, 1) : 0),
			shared_append(PROFILE_CHUNK_RECORDS, PROFILE_RECORD_MERGED,
				      (struct shared_item){&merged, sizeof(merged), sizeof(merged),
							   NULL}));
	return merged.process;
}

struct reusable_exec {
	struct profile_exec fields;
	char texts[EXEC_BYTES - sizeof(struct profile_exec)];
};

static struct reusable_exec *exec_at(profile_ref ref)
{
	return ref != 0 ? store_map_item(record_store, ref) : NULL;
}

/* False if the texts do not fit. */
static bool pack_exec(struct reusable_exec *packed, struct shared_item exec)
{
	size_t used = 0;

	__builtin_memset(packed, 0, sizeof(*packed));
	packed->fields = *(const struct profile_exec *)exec.fields;
	packed->fields.record = (struct profile_record){PROFILE_RECORD_EXEC, EXEC_BYTES};
	for (size_t i = 0; exec.texts[i] != NULL; i++) {
		const size_t size = shared_text_size(exec.texts[i]);

		if (used + size > sizeof(packed->texts))
			return false;
		__builtin_memcpy(packed->texts + used, exec.texts[i], size);
		used += size;
	}
	return true;
}

/* Of the programs that ran unprofiled, one record of each stays, for the report to name it. */
static bool is_repeated(const struct reusable_exec *exec, profile_ref ref)
{
	struct digest texts = {0};

	digest_add(&texts, exec->texts, sizeof(exec->texts));
	const profile_ref kept =
		index_add(index_key_of_record(PROFILE_RECORD_EXEC, texts.first, texts.second), ref);

	return kept != 0 && kept != ref;
}

/* Takes a record out of the list, so that no one else uses it. 0 if none can be used again. */
static profile_ref take_exec(struct profile_index_root *root)
{
	for (size_t i = 0; i < PROFILE_RECENT_EXECS; i++) {
		const profile_ref ref = LOAD_ACQUIRE(root->recent_execs[i]);
		struct reusable_exec *exec = exec_at(ref);

		if (exec != NULL && LOAD_ACQUIRE(exec->fields.failed) &&
		    exec->fields.record.size == EXEC_BYTES &&
		    COMPARE_AND_SWAP(root->recent_execs[i], ref, 0)) {
			/* It may have been taken, used and put back since the first look. */
			if (LOAD_ACQUIRE(exec->fields.failed))
				return ref;
			(void)COMPARE_AND_SWAP(root->recent_execs[i], 0, ref);
		}
	}
	for (uint32_t i = 0; i < CANDIDATES; i++) {
		profile_ref *place =
			&root->recent_execs[FETCH_ADD(root->next_exec, 1) % PROFILE_RECENT_EXECS];
		const profile_ref ref = LOAD_ACQUIRE(*place);
		const struct reusable_exec *exec = exec_at(ref);

		if (exec == NULL)
			return 0;
		if (is_gone(exec->fields.pid) && COMPARE_AND_SWAP(*place, ref, 0))
			return exec->fields.record.size == EXEC_BYTES &&
					       (exec->fields.failed || is_repeated(exec, ref))
				       ? ref
				       : 0;
	}
	return 0;
}

profile_ref merged_exec_add(struct shared_item exec)
{
	struct profile_index_root *root = index_root();
	struct reusable_exec packed;
	const bool fits = pack_exec(&packed, exec);
	profile_ref ref = root != NULL && fits ? take_exec(root) : 0;

	if (ref != 0)
		__builtin_memcpy(store_item(record_store, ref), &packed, sizeof(packed));
	else
		ref = shared_append(
			PROFILE_CHUNK_RECORDS, PROFILE_RECORD_EXEC,
			fits ? (struct shared_item){&packed, sizeof(packed), sizeof(packed), NULL}
			     : exec);
	for (size_t i = 0; root != NULL && i < PROFILE_RECENT_EXECS; i++)
		if (LOAD_ACQUIRE(root->recent_execs[i]) == 0 &&
		    COMPARE_AND_SWAP(root->recent_execs[i], 0, ref))
			break;
	return ref;
}

void merged_exec_succeeded(uint32_t pid)
{
	struct profile_index_root *root = index_root();

	for (size_t i = 0; root != NULL && i < PROFILE_RECENT_EXECS; i++) {
		struct reusable_exec *exec = exec_at(LOAD_ACQUIRE(root->recent_execs[i]));

		if (exec != NULL && exec->fields.pid == pid)
			STORE_RELEASE(exec->fields.failed, 1);
	}
}
