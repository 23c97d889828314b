#include "scan/remote_table.h"

#include "scan/process_memory.h"

/* The process may have overwritten its table with anything. */
#define MOST_NODES ((size_t)1 << 22)

struct table_level {
	uint64_t entries[PAGE_TABLE_WIDTH];
	size_t next, count;
};

bool remote_table_visit(pid_t tid, uint64_t address, table_visitor *visit, void *context)
{
	struct table_level levels[PAGE_TABLE_LEVELS + 1];
	unsigned level = PAGE_TABLE_LEVELS;
	uint64_t key = 0;
	size_t nodes = 0;

	levels[level].next = 0;
	levels[level].count = 1;
	if (!process_read(tid, address, levels[level].entries, sizeof(page_entry)))
		return false;
	while (level <= PAGE_TABLE_LEVELS) {
		struct table_level *at = &levels[level];

		if (at->next == at->count) {
			level++;
			continue;
		}
		const uint64_t value = at->entries[at->next++];
		const uint64_t count = (uint64_t)1 << (level * PAGE_TABLE_BITS);

		if (level == 0 || !(value & PAGE_TABLE_NODE)) {
			if (value != 0)
				visit(context, key, count, value);
			key += count;
			continue;
		}
		at = &levels[--level];
		at->next = 0;
		at->count = PAGE_TABLE_WIDTH;
		if (++nodes > MOST_NODES ||
		    !process_read(tid, value - PAGE_TABLE_NODE, at->entries, sizeof(at->entries)))
			return false;
	}
	return true;
}
