#include "thread/thread_tls.h"

#include "writer/shared_records.h"

#include "base/hit_path.h"

#ifdef MAPPED_IMAGE
/*
 * If the linker finds a "TLS reference" that mismatches this definition, a file that the image
 * needs calls this_thread, and belongs in mapped_sources.
 */
HIDDEN const char thread_tls = 0;

/* Threads for which there is no memory share one entry, in which all hits are ignored. */
void *thread_table_without_memory(void)
{
	static struct thread_tls shared = {.ignoring = INT32_MAX};
	static bool is_noted;

	if (!EXCHANGE(is_noted, true))
		record_note(PROFILE_NOTE_MISSING,
			    "some threads are not counted: the process is out of memory");
	return &shared;
}
#else
THREAD_LOCAL struct thread_tls thread_tls;
#endif
