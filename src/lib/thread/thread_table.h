/*
 * Thread-local storage for the image, which no dynamic loader has given any. Each thread has an
 * entry in a hash table, keyed by its thread pointer and by the thread id that its runtime keeps
 * near that. The id is needed since a new thread can get the control block of an ended one.
 * Include thread_tls.h. Hit path.
 */
#pragma once

#include "arch/cpu.h"
#include "thread/thread_table_layout.h"

struct thread_table_entry {
	uintptr_t pointer; /* 0 if no thread may find it */
	struct thread_table_entry *next;
	uint32_t id;
	_Alignas(THREAD_TABLE_TLS) char tls[8 * CACHE_LINE_BYTES - THREAD_TABLE_TLS];
};

extern HIDDEN struct thread_table_entry *thread_table[1U << THREAD_TABLE_BITS];
/* Set it before the first lookup. */
extern HIDDEN intptr_t thread_table_id_offset;

static inline struct thread_table_entry **thread_table_bucket(uintptr_t pointer)
{
	return &thread_table[(uint32_t)pointer * THREAD_TABLE_MULTIPLIER >>
			     (32 - THREAD_TABLE_BITS)];
}

/* Supplied by the user of the table, for a thread that can get no entry. */
void *thread_table_without_memory(void);

/* Finds or adds the calling thread's entry, and returns its `tls`. Never NULL. */
void *thread_table_find_slow(void);

/* The calling thread's `tls`, or NULL if it has no entry yet. It calls nothing. */
ALWAYS_INLINE void *thread_table_find(void)
{
	const uintptr_t pointer = cpu_thread_pointer();
	const uint32_t id = cpu_thread_word(thread_table_id_offset);

	for (struct thread_table_entry *entry = LOAD_ACQUIRE(*thread_table_bucket(pointer));
	     LIKELY(entry != NULL); entry = entry->next)
		if (LIKELY(entry->pointer == pointer && entry->id == id))
			return entry->tls;
	return NULL;
}

/* Keeps a later thread with this id and the same control block from finding an ended one's entry.
 */
void thread_table_forget(uint32_t tid);
