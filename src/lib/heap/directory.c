#include "heap/directory.h"

#include "writer/shared_records.h"

#include "base/hit_path.h"

struct scan_directory scan_directory;

void directory_publish(size_t heap, const struct shadow *shadow)
{
	scan_directory.process = record_process();
	if (heap < COUNT_OF(scan_directory.heaps))
		scan_directory.heaps[heap].blocks = (uintptr_t)&shadow->roots;
}
