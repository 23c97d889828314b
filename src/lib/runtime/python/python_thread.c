/*
 * Python keeps the pointer under a pthread key. Its function for reading that may be probed, so it
 * must be called with hits ignored, which would also hide those of a signal handler. But glibc
 * keeps the first 32 keys' values in the thread's control block: once the place is known, every
 * thread reads it there.
 */
#include "runtime/python/python_thread.h"

#include "arch/cpu.h"
#include "runtime/python/libpython.h"
#include "thread/ignore.h"

#include "base/hit_path.h"

/* The part of glibc's struct pthread that holds specific_1stblock. */
#define SEARCH_START 512
#define SEARCH_END 1536

static bool may_search;
static size_t offset_in_control_block;

void python_thread_reset(bool is_running_on_glibc)
{
	STORE_RELEASE(may_search, is_running_on_glibc);
	STORE_RELEASE(offset_in_control_block, 0);
}

/* An extension may keep the same pointer under a key of its own. Another thread will tell then. */
static void search_control_block(uintptr_t state)
{
	size_t matches = 0;
	size_t found = 0;

	for (size_t offset = SEARCH_START; offset < SEARCH_END; offset += WORD_BYTES) {
		if (python_word(cpu_thread_pointer(), offset) == state) {
			matches++;
			found = offset;
		}
	}
	if (matches == 1)
		STORE_RELEASE(offset_in_control_block, found);
}

NOINLINE static uintptr_t ask_python(void)
{
	thread_ignore_begin();

	const uintptr_t state = python.PyGILState_GetThisThreadState();

	thread_ignore_end();
	if (state != 0 && LOAD_ACQUIRE(may_search))
		search_control_block(state);
	return state;
}

uintptr_t python_thread_state(void)
{
	const size_t offset = LOAD_ACQUIRE(offset_in_control_block);

	return LIKELY(offset != 0) ? python_word(cpu_thread_pointer(), offset) : ask_python();
}
