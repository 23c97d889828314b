#include "unwind/stack_memory.h"

#include "os/syscall.h"
#include "os/vm.h"

#include "base/hit_path.h"

/* A stack pointer this far below the last one is on another stack. */
#define LARGEST_OWN_STEP ((uintptr_t)256 << 20)
#define LARGEST_FOREIGN_FRAME ((uintptr_t)1 << 20)

static uintptr_t main_stack_top;
static uintptr_t main_thread_pointer;

static bool leads_process(void)
{
	return SYS(gettid) == SYS(getpid);
}

void stack_memory_note_process(uintptr_t top_of_main_stack)
{
	main_stack_top = ROUND_DOWN(top_of_main_stack, WORD_BYTES);
	if (main_thread_pointer == 0 && leads_process())
		main_thread_pointer = cpu_thread_pointer();
}

void stack_memory_init(struct stack_memory *memory)
{
	/* Any thread can come to lead a process by forking, so its id is the lesser evidence. */
	const bool is_main = main_thread_pointer != 0 ? cpu_thread_pointer() == main_thread_pointer
						      : leads_process();
	/* glibc keeps a thread's control block at the top of its stack, but for the first thread's.
	 */
	const uintptr_t top = is_main ? main_stack_top : cpu_thread_pointer();

	*memory = (struct stack_memory){.low = ROUND_DOWN(top, PAGE_BYTES), .high = top};
}

/* The first page from `page` on that cannot be read, or else the first at or past `limit`. */
static uintptr_t first_hole(uintptr_t page, uintptr_t limit)
{
	while (page < limit && vm_is_readable(page))
		page += PAGE_BYTES;
	return page;
}

bool stack_memory_grow_to(struct stack_memory *memory, uintptr_t address)
{
	if (address >= memory->low || address < memory->floor ||
	    memory->low - address > LARGEST_OWN_STEP)
		return false;
	/* Upwards: reading below the main stack would make the kernel grow it. */
	const uintptr_t page = ROUND_DOWN(address, PAGE_BYTES);
	const uintptr_t hole = first_hole(page, memory->low);

	if (hole < memory->low) {
		memory->floor = hole + PAGE_BYTES;
		return false;
	}
	memory->low = page;
	return true;
}

uintptr_t stack_span_longer_end(uintptr_t end, uintptr_t wanted)
{
	if (wanted - end > LARGEST_FOREIGN_FRAME)
		return 0;
	const uintptr_t hole = first_hole(end, wanted);

	return hole >= wanted ? hole : 0;
}

bool stack_memory_read(const struct stack_memory *memory, uintptr_t *checked_page,
		       uintptr_t address, uintptr_t *value)
{
	const uintptr_t last = address + WORD_BYTES - 1;

	if (address < PAGE_BYTES || last < address)
		return false;
	const uintptr_t ends[] = {address, last};

	for (size_t i = 0; i < COUNT_OF(ends); i++) {
		const uintptr_t page = ROUND_DOWN(ends[i], PAGE_BYTES);

		if (stack_memory_known(memory, ends[i]) || page == *checked_page)
			continue;
		if (!vm_is_readable(page))
			return false;
		*checked_page = page;
	}
	__builtin_memcpy(value, (const void *)address, sizeof(*value));
	return true;
}
