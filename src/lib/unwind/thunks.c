#include "unwind/thunks.h"

#include <errno.h>
#include <sys/mman.h>

#include "os/syscall.h"
#include "os/vm.h"
#include "unwind/x86/thunk_code.h"

#include "base/hit_path.h"

#define BLOCK_BYTES ((size_t)64 << 10)

extern HIDDEN char thunk_bank_libgcc[], thunk_bank_libunwind[];

struct thunks thunks;
static uintptr_t return_hook;
/* Thunk 0 stands for an empty bucket, and keeps "return address - 1" within the FDE. */
static uint32_t taken = 1;
static bool block_written[THUNK_BANK_BYTES / BLOCK_BYTES];

bool thunks_init(enum thunk_dialect dialect, void (*on_return)(void))
{
	const bool libgcc = dialect == THUNKS_FOR_LIBGCC;

	if (thunks.size != 0)
		return true;
	thunks.by_address = vm_map(THUNK_BUCKETS * sizeof(*thunks.by_address));
	if (thunks.by_address == NULL)
		return false;
	return_hook = (uintptr_t)on_return;
	thunks.code = (uintptr_t)(libgcc ? thunk_bank_libgcc : thunk_bank_libunwind);
	thunks.addresses = (uintptr_t)(libgcc ? thunk_bank_libunwind : thunk_bank_libgcc);
	STORE_RELEASE(thunks.size, THUNK_BANK_BYTES);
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

	if (code != NULL && write_thunks(code, block))
		result = SYS(mremap, code, BLOCK_BYTES, BLOCK_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED,
			     thunks.code + block * BLOCK_BYTES);
	if (sys_failed(result))
		vm_unmap(code, BLOCK_BYTES);
	return result;
}

static bool write_block(size_t block)
{
	static bool is_claimed[COUNT_OF(block_written)];
	const long result = move_block_in(block);

	/* Where a filter forbids mremap for all threads, the first of them writes in place. */
	if (sys_failed(result) &&
	    ((result != -EPERM && result != -ENOSYS) || EXCHANGE(is_claimed[block], true) ||
	     LOAD_ACQUIRE(block_written[block]) ||
	     !write_thunks((struct thunk_code *)(thunks.code + block * BLOCK_BYTES), block)))
		return false;
	STORE_RELEASE(block_written[block], true);
	return true;
}

COLD uintptr_t thunk_make(uintptr_t return_address)
{
	if (LOAD_ACQUIRE(taken) >= THUNK_COUNT)
		return 0;
	const uint32_t index = FETCH_ADD(taken, 1);
	const size_t offset = (size_t)index * THUNK_BYTES;

	if (index >= THUNK_COUNT || (!LOAD_ACQUIRE(block_written[offset / BLOCK_BYTES]) &&
				     !write_block(offset / BLOCK_BYTES)))
		return 0;
	*(uintptr_t *)(thunks.addresses + offset) = return_address;
	/* After a lost race the thunk serves this one call. */
	uint32_t *bucket;

	(void)thunk_search(return_address, &bucket);
	(void)COMPARE_AND_SWAP(*bucket, 0, index);
	return thunk_return_point(thunks.code + offset);
}
