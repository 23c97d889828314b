#include "os/shared_arena.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "os/syscall.h"
#include "os/vm.h"

#include "base/hit_path.h"

#define SMALLEST_SLAB ((size_t)64 << 10)
/* A slab adds one part in this many to its arena. */
#define GROWTH_DIVISOR 4
/* All arenas together take at most one part in this many of `ulimit -v` or `-d`. */
#define LIMIT_DIVISOR 16
#define REFUSALS_AFTER_FAILURE 4096

struct slab {
	struct slab *older;
	size_t size, used;
	size_t arena_size; /* with the older slabs */
};

static size_t total_bytes;
/* After a failure this many requests are refused without a system call. */
static int32_t refusals_left;

static uint64_t limit_on(int resource)
{
	struct rlimit64 limit = {RLIM64_INFINITY, RLIM64_INFINITY};

	SYS(prlimit64, 0, resource, NULL, &limit);
	return limit.rlim_cur;
}

static size_t room_left(void)
{
	const uint64_t address_space = limit_on(RLIMIT_AS), data = limit_on(RLIMIT_DATA);
	const size_t share = (size_t)MIN_OF(MIN_OF(address_space, data), SIZE_MAX) / LIMIT_DIVISOR;
	const size_t total = LOAD_ACQUIRE(total_bytes);

	return share > total ? ROUND_DOWN(share - total, PAGE_BYTES) : 0;
}

static size_t next_slab_size(size_t arena_size, size_t least)
{
	const size_t size =
		ROUND_UP(MAX_OF(arena_size / GROWTH_DIVISOR, SMALLEST_SLAB), PAGE_BYTES);
	const size_t room = room_left();

	if (room < least)
		return 0;
	/* A slab is filled in order, so huge pages waste at most one, and save faults and misses.
	 */
	return MIN_OF(arena_size < HUGE_PAGE_BYTES ? MAX_OF(size, least)
						   : ROUND_UP(MAX_OF(size, least), HUGE_PAGE_BYTES),
		      room);
}

static bool add_slab(struct shared_arena *arena, struct slab *full, size_t size, size_t alignment)
{
	const size_t head = ROUND_UP(sizeof(struct slab), alignment);
	const size_t arena_size = full != NULL ? full->arena_size : 0;

	if (LOAD_ACQUIRE(refusals_left) > 0 && FETCH_ADD(refusals_left, -1) > 0)
		return false;
	const size_t bytes = next_slab_size(arena_size, ROUND_UP(head + size, PAGE_BYTES));
	struct slab *slab = bytes != 0 ? vm_map_dense(bytes) : NULL;

	if (slab == NULL) {
		STORE_RELEASE(refusals_left, REFUSALS_AFTER_FAILURE);
		return false;
	}
	/* After mlockall(MCL_FUTURE), the slab would count against the program's `ulimit -l`. */
	SYS(munlock, slab, bytes);
	*slab = (struct slab){full, bytes, head, arena_size + bytes};
	if (COMPARE_AND_SWAP(arena->newest, full, slab))
		FETCH_ADD(total_bytes, bytes);
	else
		vm_unmap(slab, bytes);
	return true;
}

void *shared_arena_alloc(struct shared_arena *arena, size_t size, size_t alignment)
{
	for (;;) {
		struct slab *slab = LOAD_ACQUIRE(arena->newest);
		const size_t used = slab != NULL ? LOAD_ACQUIRE(slab->used) : 0;

		if (slab == NULL || slab->size - used < size) {
			if (!add_slab(arena, slab, size, alignment))
				return NULL;
		} else if (COMPARE_AND_SWAP(slab->used, used, used + size)) {
			return (char *)slab + used;
		}
	}
}

void shared_arena_deinit(struct shared_arena *arena)
{
	while (arena->newest != NULL) {
		struct slab *slab = arena->newest;

		arena->newest = slab->older;
		FETCH_ADD(total_bytes, -slab->size);
		vm_unmap(slab, slab->size);
	}
	STORE_RELEASE(refusals_left, 0);
}
