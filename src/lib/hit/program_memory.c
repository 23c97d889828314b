#include "hit/program_memory.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "modules/module.h"
#include "os/syscall.h"
#include "os/vm.h"

#include "base/hit_path.h"

/* Most strings are short, and the kernel would copy a whole page. */
#define STRING_STEP 256U

static const char *is_single_threaded;
static bool kernel_may_copy;
/* A module's segment is readable if it has PF_R and none of these flags. */
static ElfW(Word) doubtful_flags = PF_W;
static uintptr_t heap_start;
static const uintptr_t *heap_end; /* NULL unless the heap is known to be readable */

void program_memory_prepare(const char *single_threaded)
{
	is_single_threaded = single_threaded;
	/* Sandboxes often forbid process_vm_readv, and some kill for it. */
	kernel_may_copy = SYS(prctl, PR_GET_SECCOMP) == 0;
}

void program_memory_trust(const uintptr_t *current_break)
{
	heap_start = (uintptr_t)SYS(brk, 0);
	heap_end = current_break;
	doubtful_flags = 0;
}

void program_memory_distrust(uintptr_t start, size_t size)
{
	const uintptr_t *end = LOAD_ACQUIRE(heap_end);

	if (end != NULL && start < LOAD_ACQUIRE(*end) &&
	    start + size > ROUND_DOWN(heap_start, PAGE_BYTES))
		STORE_RELEASE(heap_end, NULL);
	if (module_at(start) != NULL || module_at(start + size - 1) != NULL)
		STORE_RELEASE(doubtful_flags, PF_R);
}

static bool has_threads(void)
{
	return is_single_threaded == NULL || !LOAD_ACQUIRE(*is_single_threaded);
}

/* Another thread could trim the heap between this test and the read. */
ALWAYS_INLINE bool is_in_heap(uintptr_t address)
{
	const uintptr_t *end = LOAD_ACQUIRE(heap_end);

	return end != NULL && address >= heap_start && address < *end && !has_threads();
}

static bool is_in_module(uintptr_t address)
{
	const struct module *module = module_at(address);

	for (size_t i = 0; module != NULL && i < module->segment_count; i++) {
		const ElfW(Phdr) *segment = &module->segments[i];

		if (segment->p_type == PT_LOAD &&
		    address - module->bias - segment->p_vaddr < segment->p_memsz)
			return (segment->p_flags & PF_R) &&
			       !(segment->p_flags & LOAD_ACQUIRE(doubtful_flags));
	}
	return false;
}

/*
 * Where `size` bytes at `address`, all in one page, can be read: there, or in `copy`. NULL if they
 * cannot.
 */
ALWAYS_INLINE const char *view_of(const struct stack_memory *stack, uintptr_t address, char *copy,
				  size_t size)
{
	if (stack_memory_known(stack, address) || is_in_heap(address) || is_in_module(address))
		return (const char *)address;
	if (address < PAGE_BYTES)
		return NULL;
	if (kernel_may_copy && has_threads()) {
		const struct iovec to = {copy, size};
		const struct iovec from = {(void *)address, size};
		const long copied = SYS(process_vm_readv, SYS(gettid), &to, 1, &from, 1, 0);

		if (copied >= 0 || copied == -EFAULT)
			return copied == (long)size ? copy : NULL;
		kernel_may_copy = false;
	}
	return vm_is_readable(address) ? (const char *)address : NULL;
}

static size_t rest_of_page(uintptr_t address)
{
	return PAGE_BYTES - address % PAGE_BYTES;
}

bool program_memory_read(const struct stack_memory *stack, uintptr_t address, void *copy,
			 size_t size)
{
	for (size_t done = 0; done < size;) {
		char *to = (char *)copy + done;
		const size_t step = MIN_OF(size - done, rest_of_page(address + done));
		const char *from = view_of(stack, address + done, to, step);

		if (from == NULL)
			return false;
		for (size_t i = 0; i < step; i++)
			to[i] = from[i];
		done += step;
	}
	return true;
}

/* Copies up to a NUL, and perhaps a little more. Returns its offset, or `size` if there is none. */
ALWAYS_INLINE size_t copy_to_nul(char *to, const char *from, size_t size)
{
	const uint64_t ones = UINT64_MAX / UINT8_MAX;
	size_t i = 0;

	for (uint64_t word; i + sizeof(word) <= size; i += sizeof(word)) {
		__builtin_memcpy(&word, from + i, sizeof(word));
		__builtin_memcpy(to + i, &word, sizeof(word));

		/* The lowest bit that is set is in the first zero byte. */
		const uint64_t zeros = (word - ones) & ~word & ones << 7;

		if (zeros != 0)
			return i + ((uint32_t)zeros != 0
					    ? (size_t)__builtin_ctz((uint32_t)zeros)
					    : 32 + (size_t)__builtin_ctz((uint32_t)(zeros >> 32))) /
					   8;
	}
	while (i < size && (to[i] = from[i]) != '\0')
		i++;
	return i;
}

ptrdiff_t program_memory_read_string(const struct stack_memory *stack, uintptr_t address,
				     char *copy, size_t capacity)
{
	size_t length = 0;

	while (length < capacity - 1) {
		char *to = copy + length;
		const size_t room = MIN_OF(capacity - 1 - length, STRING_STEP + length);
		const size_t step = MIN_OF(room, rest_of_page(address + length));
		const char *from = view_of(stack, address + length, to, step);

		if (from == NULL)
			return -1;

		const size_t copied = copy_to_nul(to, from, step);

		if (copied < step)
			return (ptrdiff_t)(length + copied);
		length += step;
	}
	copy[length] = '\0';
	return (ptrdiff_t)length;
}

ptrdiff_t program_memory_string_length(const struct stack_memory *stack, uintptr_t address)
{
	char part[STRING_STEP + 1];

	for (size_t length = 0;; length += STRING_STEP) {
		const ptrdiff_t more =
			program_memory_read_string(stack, address + length, part, sizeof(part));

		if (more != STRING_STEP)
			return more < 0 ? -1 : (ptrdiff_t)length + more;
	}
}
