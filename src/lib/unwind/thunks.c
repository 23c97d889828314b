#include "unwind/thunks.h"

#include <errno.h>
#include <sys/mman.h>

#include "os/address_reservation.h"
#include "os/ledger.h"
#include "os/syscall.h"
#include "os/vm.h"
#include "unwind/frame_thunks.h"
#include "unwind/x86/thunk_code.h"

#include "base/hit_path.h"

#define BLOCK_BYTES ((size_t)64 << 10)
#define FIRST_BUCKETS 2048U

extern HIDDEN char thunk_bank_libgcc[], thunk_bank_libunwind[];

struct thunks thunks;
static uintptr_t return_hook;
static bool are_per_frame;
/* Thunk 0 stands for an empty bucket, and keeps "return address - 1" within the FDE. */
static uint32_t taken = 1;

static struct thunk_index *new_index(uint32_t buckets)
{
	struct thunk_index *index = vm_map(sizeof(*index) + buckets * sizeof(*index->buckets));

	if (index != NULL)
		index->mask = buckets - 1;
	return index;
}

bool thunks_init(enum thunk_dialect dialect, void (*on_return)(void))
{
	const bool libgcc = dialect == THUNKS_FOR_LIBGCC;

	if (thunks.by_address != NULL)
		return true;
	thunks.by_address = new_index(FIRST_BUCKETS);
	if (thunks.by_address == NULL)
		return false;
	return_hook = (uintptr_t)on_return;
	are_per_frame = dialect == THUNKS_FOR_LIBUNWIND;
	thunks.code = (uintptr_t)(libgcc ? thunk_bank_libgcc : thunk_bank_libunwind);
	thunks.addresses = (uintptr_t)(libgcc ? thunk_bank_libunwind : thunk_bank_libgcc);
	/* The banks are most of the library's size, and few programs need more than a block. */
	reservation_make(thunk_bank_libgcc, 2 * THUNK_BANK_BYTES);
	return true;
}

static bool write_thunks(struct thunk_code *code, size_t block)
{
	for (size_t i = 0; i < BLOCK_BYTES / THUNK_BYTES; i++) {
		const size_t offset = block * BLOCK_BYTES + i * THUNK_BYTES;

		code[i] = thunk_assemble(thunks.code + offset, thunks.addresses + offset,
					 return_hook);
	}
	return !sys_failed(SYS(mprotect, code, BLOCK_BYTES, PROT_READ | PROT_EXEC));
}

/* Built aside and moved into place whole, so two threads may do it at once. */
static long move_block_in(size_t block)
{
	struct thunk_code *code = vm_map(BLOCK_BYTES);
	long result = -ENOMEM;

	if (code != NULL && write_thunks(code, block)) {
		ledger_mark_ours(code, BLOCK_BYTES, false);
		result = SYS(mremap, code, BLOCK_BYTES, BLOCK_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED,
			     thunks.code + block * BLOCK_BYTES);
	}
	if (sys_failed(result))
		vm_unmap(code, BLOCK_BYTES);
	return result;
}

static bool write_block(size_t block)
{
	static bool is_claimed[THUNK_BANK_BYTES / BLOCK_BYTES];
	const size_t offset = block * BLOCK_BYTES;

	if (!reservation_commit((char *)thunks.addresses, offset, BLOCK_BYTES))
		return false;
	const long result = move_block_in(block);

	/* Where a filter forbids mremap for all threads, the first of them writes in place. */
	return !sys_failed(result) ||
	       ((result == -EPERM || result == -ENOSYS) && !EXCHANGE(is_claimed[block], true) &&
		LOAD_ACQUIRE(thunks.size) == offset &&
		reservation_commit((char *)thunks.code, offset, BLOCK_BYTES) &&
		write_thunks((struct thunk_code *)(thunks.code + offset), block));
}

static bool map_up_to(size_t offset)
{
	for (uintptr_t size; (size = LOAD_ACQUIRE(thunks.size)) <= offset;) {
		if (!write_block(size / BLOCK_BYTES))
			return false;
		(void)COMPARE_AND_SWAP(thunks.size, size, size + BLOCK_BYTES);
	}
	return true;
}

/* After a lost race the thunk serves only the call that made it. */
static void add_to_index(struct thunk_index *index, uint32_t number)
{
	const uintptr_t return_address = thunk_return_address(thunks.code + number * THUNK_BYTES);
	uint32_t *bucket;

	if (return_address != 0 && thunk_search(index, return_address, &bucket) == 0)
		(void)COMPARE_AND_SWAP(*bucket, 0, number);
}

/* An index with room for thunk `number`, or NULL. An old one stays mapped, for threads that read
 * it. */
static struct thunk_index *index_for(uint32_t number)
{
	struct thunk_index *old = LOAD_ACQUIRE(thunks.by_address);

	if (number <= old->mask / 2)
		return old;
	struct thunk_index *index = new_index(4 * (old->mask + 1));

	if (index == NULL)
		return NULL;
	for (uint32_t i = 0; i <= old->mask; i++)
		if (LOAD_ACQUIRE(old->buckets[i]) != 0)
			add_to_index(index, old->buckets[i]);
	if (!COMPARE_AND_SWAP(thunks.by_address, old, index))
		vm_unmap(index,
			 sizeof(*index) + ((size_t)index->mask + 1) * sizeof(*index->buckets));
	return index_for(number);
}

static uintptr_t aim_thunk(uint32_t number, uintptr_t return_address)
{
	const size_t offset = (size_t)number * THUNK_BYTES;

	*(uintptr_t *)(thunks.addresses + offset) = return_address;
	return thunk_return_point(thunks.code + offset);
}

uintptr_t thunk_of_frame(const uintptr_t *return_slot)
{
	const uint32_t number = frame_thunks_find(return_slot);

	return number != 0 ? aim_thunk(number, *return_slot) : 0;
}

COLD uintptr_t thunk_make(const uintptr_t *return_slot)
{
	if (LOAD_ACQUIRE(taken) >= THUNK_COUNT)
		return 0;
	const uint32_t number = FETCH_ADD(taken, 1);

	if (number >= THUNK_COUNT || !map_up_to((size_t)number * THUNK_BYTES))
		return 0;
	const uintptr_t thunk = aim_thunk(number, *return_slot);

	if (are_per_frame) {
		frame_thunks_add(return_slot, number);
		return thunk;
	}
	struct thunk_index *index = index_for(number);

	if (index == NULL)
		return 0;
	add_to_index(index, number);
	return thunk;
}
