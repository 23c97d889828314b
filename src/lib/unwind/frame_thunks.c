#include "unwind/frame_thunks.h"

#include "base/compiler.h"
#include "base/hash.h"
#include "os/vm.h"
#include "unwind/thunk_layout.h"

#include "base/hit_path.h"

#define BUCKETS 32768U
#define BLOCK_FRAMES 4096U

struct thunk_owner {
	const uintptr_t *return_slot;
	uintptr_t return_address;
	uint32_t next;
};

/* A hash table with chains. A thunk's number is also that of its frame. */
static void *buckets;
static void *blocks[THUNK_BANK_BYTES / THUNK_BYTES / BLOCK_FRAMES];

static bool map_once(void **place, size_t bytes)
{
	if (LOAD_ACQUIRE(*place) != NULL)
		return true;
	void *memory = vm_map(bytes);

	if (memory != NULL && !COMPARE_AND_SWAP(*place, NULL, memory))
		vm_unmap(memory, bytes);
	return memory != NULL;
}

static uint32_t *bucket_of(const uintptr_t *return_slot)
{
	const uint32_t key = (uint32_t)((uintptr_t)return_slot + *return_slot * 257);

	return (uint32_t *)LOAD_ACQUIRE(buckets) + hash32_bucket(key, BUCKETS);
}

static struct thunk_owner *owner_of(uint32_t number)
{
	return (struct thunk_owner *)LOAD_ACQUIRE(blocks[number / BLOCK_FRAMES]) +
	       number % BLOCK_FRAMES;
}

uint32_t frame_thunks_find(const uintptr_t *return_slot)
{
	uint32_t number = LOAD_ACQUIRE(buckets) != NULL ? LOAD_ACQUIRE(*bucket_of(return_slot)) : 0;

	while (number != 0 && (owner_of(number)->return_slot != return_slot ||
			       owner_of(number)->return_address != *return_slot))
		number = owner_of(number)->next;
	return number;
}

void frame_thunks_add(const uintptr_t *return_slot, uint32_t number)
{
	if (!map_once(&buckets, BUCKETS * sizeof(uint32_t)) ||
	    !map_once(&blocks[number / BLOCK_FRAMES], BLOCK_FRAMES * sizeof(struct thunk_owner)))
		return;
	uint32_t *bucket = bucket_of(return_slot);
	struct thunk_owner *owner = owner_of(number);

	owner->return_slot = return_slot;
	owner->return_address = *return_slot;
	do
		owner->next = LOAD_ACQUIRE(*bucket);
	while (!COMPARE_AND_SWAP(*bucket, owner->next, number));
}
