#include "thread/thread_table.h"

#include <errno.h>

#include "os/sigmask.h"
#include "os/vm.h"

#include "base/hit_path.h"

#define CHUNK_ENTRIES 128U
#define MAX_CHUNKS 2048U

_Static_assert(WORD_BYTES == 4 || (offsetof(struct thread_table_entry, next) == THREAD_TABLE_NEXT &&
				   offsetof(struct thread_table_entry, id) == THREAD_TABLE_ID),
	       "assembly relies on these");

struct thread_table_entry *thread_table[1U << THREAD_TABLE_BITS];
intptr_t thread_table_id_offset;

static struct thread_table_entry *new_entry(void)
{
	static struct thread_table_entry *chunks[MAX_CHUNKS];
	static uint32_t taken;

	if (LOAD_ACQUIRE(taken) >= MAX_CHUNKS * CHUNK_ENTRIES)
		return NULL;
	const uint32_t index = FETCH_ADD(taken, 1) % (MAX_CHUNKS * CHUNK_ENTRIES);
	struct thread_table_entry **chunk = &chunks[index / CHUNK_ENTRIES];

	if (LOAD_ACQUIRE(*chunk) == NULL) {
		struct thread_table_entry *entries = vm_map(CHUNK_ENTRIES * sizeof(*entries));

		if (entries != NULL && !COMPARE_AND_SWAP(*chunk, NULL, entries))
			vm_unmap(entries, CHUNK_ENTRIES * sizeof(*entries));
	}
	return LOAD_ACQUIRE(*chunk) != NULL ? *chunk + index % CHUNK_ENTRIES : NULL;
}

static struct thread_table_entry *search(uintptr_t pointer, uint32_t id)
{
	struct thread_table_entry *entry = LOAD_ACQUIRE(*thread_table_bucket(pointer));

	while (entry != NULL && (entry->pointer != pointer || entry->id != id))
		entry = entry->next;
	return entry;
}

/* An entry in the bucket whose thread has ended, or else a new one. */
static struct thread_table_entry *claim(struct thread_table_entry **bucket, uint32_t id)
{
	struct thread_table_entry *entry;

	for (entry = LOAD_ACQUIRE(*bucket); entry != NULL; entry = entry->next) {
		const uint32_t owner = LOAD_ACQUIRE(entry->id);

		if (owner != 0 && SYS(tkill, owner, 0) == -ESRCH &&
		    COMPARE_AND_SWAP(entry->id, owner, id))
			return entry;
	}
	entry = new_entry();
	if (entry == NULL)
		return NULL;
	entry->id = id;
	do
		entry->next = LOAD_ACQUIRE(*bucket);
	while (!COMPARE_AND_SWAP(*bucket, entry->next, entry));
	return entry;
}

static struct thread_table_entry *add(uintptr_t pointer, uint32_t id)
{
	struct thread_table_entry **bucket = thread_table_bucket(pointer);
	/* fork changes the id of the thread that calls it, and that keeps its variables. */
	const bool may_have_forked = SYS(gettid) == SYS(getpid);
	char tls[sizeof((*bucket)->tls)] = {0};

	for (struct thread_table_entry *old = LOAD_ACQUIRE(*bucket); old != NULL; old = old->next)
		if (COMPARE_AND_SWAP(old->pointer, pointer, 0) && may_have_forked)
			__builtin_memcpy(tls, old->tls, sizeof(tls));

	struct thread_table_entry *entry = claim(bucket, id);

	if (entry == NULL)
		return NULL;
	__builtin_memcpy(entry->tls, tls, sizeof(tls));
	STORE_RELEASE(entry->pointer, pointer);
	return entry;
}

/*
 * Without libc, Go points a thread at six words of which it uses only the one before the pointer.
 * Two of the others become the key. The launcher admits no other program that lacks a pointer.
 */
static uintptr_t give_go_thread_a_key(void)
{
	const uint32_t tid = (uint32_t)SYS(gettid);

	cpu_set_thread_word(thread_table_id_offset, tid);
	cpu_set_thread_word(0, tid);
	return tid;
}

COLD static void *add_this_thread(void)
{
	const uint64_t held = signals_hold();
	const uintptr_t pointer =
		cpu_thread_pointer() != 0 ? cpu_thread_pointer() : give_go_thread_a_key();
	const uint32_t id = cpu_thread_word(thread_table_id_offset);
	/* A signal handler may have added it meanwhile. */
	struct thread_table_entry *entry = search(pointer, id);

	if (entry == NULL)
		entry = add(pointer, id);
	signals_release(held);
	return entry != NULL ? entry->tls : thread_table_without_memory();
}

void *thread_table_find_slow(void)
{
	const uintptr_t pointer = cpu_thread_pointer();
	struct thread_table_entry *entry =
		pointer != 0 ? search(pointer, cpu_thread_word(thread_table_id_offset)) : NULL;

	return LIKELY(entry != NULL) ? entry->tls : add_this_thread();
}

void thread_table_forget(uint32_t tid)
{
	for (size_t i = 0; i < COUNT_OF(thread_table); i++)
		for (struct thread_table_entry *entry = LOAD_ACQUIRE(thread_table[i]);
		     entry != NULL; entry = entry->next) {
			const uintptr_t pointer = LOAD_ACQUIRE(entry->pointer);

			if (LOAD_ACQUIRE(entry->id) == tid)
				COMPARE_AND_SWAP(entry->pointer, pointer, 0);
		}
}
