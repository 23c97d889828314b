#include "os/signal_stack.h"

#include <sys/mman.h>

#include "os/vm.h"

#include "base/hit_path.h"

/* The program's SA_ONSTACK handlers come to run on it too. */
#define OWN_STACK_BYTES ((size_t)128 << 10)
/* With AVX-512. Kernels that make larger frames say so. */
#define USUAL_FRAME_BYTES 3584U
#define OUR_HANDLER_BYTES 6144U
#define PROGRAM_HANDLER_BYTES 16384U

static bool is_small, is_tight;

unsigned long signal_stack_flag(void)
{
	return LOAD_ACQUIRE(is_small) ? 0 : SA_ONSTACK;
}

void signal_stack_note_size(size_t size, size_t frame_bytes)
{
	const size_t frame = frame_bytes != 0 ? frame_bytes : USUAL_FRAME_BYTES;

	if (size < frame + OUR_HANDLER_BYTES)
		STORE_RELEASE(is_small, true);
	if (size < 2 * frame + OUR_HANDLER_BYTES + PROGRAM_HANDLER_BYTES)
		STORE_RELEASE(is_tight, true);
}

bool signal_stack_is_tight(void)
{
	return LOAD_ACQUIRE(is_tight);
}

stack_t *signal_stack_new(void)
{
	char *memory = vm_map(OWN_STACK_BYTES);

	if (memory == NULL)
		return NULL;
	stack_t *stack = (stack_t *)(memory + OWN_STACK_BYTES) - 1;

	SYS(mprotect, memory, PAGE_BYTES, PROT_NONE);
	*stack = (stack_t){.ss_sp = memory + PAGE_BYTES,
			   .ss_size = OWN_STACK_BYTES - PAGE_BYTES - sizeof(*stack)};
	return stack;
}

bool signal_stack_has_room(const ucontext_t *context, size_t bytes)
{
	const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
	const uintptr_t above_bottom = here - (uintptr_t)context->uc_stack.ss_sp;

	if (above_bottom < context->uc_stack.ss_size)
		return above_bottom >= bytes;
	return vm_is_readable(here - bytes);
}
