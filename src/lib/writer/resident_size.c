#include "writer/resident_size.h"

#include <sys/resource.h>

#include "format/resident_table.h"
#include "os/file_status.h"
#include "os/sigmask.h"
#include "os/thread_count.h"
#include "os/vm.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

/* The kernel gives the highest size so far. If that has just risen, it is the present one. */
uint64_t resident_size_if_highest(void)
{
	static long highest;
	struct rusage usage;

	if (sys_failed(SYS(getrusage, RUSAGE_SELF, &usage)))
		return 0;
	const long before = EXCHANGE(highest, usage.ru_maxrss);

	return before != 0 && usage.ru_maxrss > before ? (uint64_t)usage.ru_maxrss << 10 : 0;
}

static uint64_t ask_launcher(void)
{
	struct store *store = LOAD_ACQUIRE(record_store);
	struct profile_resident_table *table =
		store != NULL ? store_early_items(store, PROFILE_CHUNK_RESIDENT) : NULL;
	const uint32_t pid = (uint32_t)SYS(getpid);

	if (table == NULL ||
	    LOAD_ACQUIRE(table->updated_ns) + RESIDENT_STALE_NS < sys_clock_ns(CLOCK_MONOTONIC) ||
	    table->pid_namespace != namespace_number("/proc/self/ns/pid"))
		return 0;
	for (size_t i = 0; i < RESIDENT_SLOTS; i++)
		if (LOAD_ACQUIRE(table->slots[i].pid) == pid)
			return (uint64_t)LOAD_ACQUIRE(table->slots[i].pages) * PAGE_BYTES;
	for (size_t i = 0; i < RESIDENT_SLOTS; i++)
		if (COMPARE_AND_SWAP(table->slots[i].pid, 0, pid))
			break;
	return 0;
}

uint64_t resident_size(void)
{
	if (process_has_other_threads()) {
		const uint64_t reported = ask_launcher(), high = resident_size_if_highest();

		return high != 0 ? high : reported;
	}
	const uint64_t held = signals_hold();
	const uint64_t size = vm_resident_bytes();

	signals_release(held);
	return size;
}
