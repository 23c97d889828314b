#include "agent/cancel.h"

#include <errno.h>

#include "agent/x86/signal_frame.h"
#include "instrument/instrument.h"
#include "modules/glibc.h"
#include "modules/loaded.h"
#include "unwind/dwarf_walk.h"

/* glibc's handler is this close to the function that finds the unwinder. */
#define HANDLER_REACH 8
#define MAX_FRAMES 64
#define MAX_PUSHED_BYTES 64

static bool is_cancellation(struct dwarf_walk *walk, uintptr_t frame)
{
	uintptr_t number;

	return frame_state_read(&walk->state, frame + INFO_OFFSET, &number) &&
	       (int)number == GLIBC_CANCEL_SIGNAL;
}

/* The walk knows which original instruction an interrupted one stands for. */
static void correct_context(struct dwarf_walk *walk, uintptr_t frame)
{
	ucontext_t *context = (ucontext_t *)(frame + CONTEXT_OFFSET);
	greg_t *saved_sp = context_register(context, CPU_SP);
	const uintptr_t sp = walk->state.registers.value[CPU_SP];
	uintptr_t old_sp;

	/* A frame of another layout has something else there. */
	if (!walk->is_exact || !frame_state_read(&walk->state, (uintptr_t)saved_sp, &old_sp) ||
	    sp - old_sp > MAX_PUSHED_BYTES)
		return;
	*saved_sp = (greg_t)sp;
	*context_register(context, CPU_PC) = (greg_t)dwarf_walk_pc(walk);
}

/* No handler returns once a cancellation has begun, so their contexts serve only the unwinder. */
static void on_unwinder_wanted(const struct registers *at_entry)
{
	struct stack_memory memory;
	struct dwarf_walk walk;
	bool is_cancelled = false;

	stack_memory_init(&memory);

	enum walk_result result = dwarf_walk_start(&walk, &memory, at_entry, true);

	for (size_t i = 0; result == WALK_ON && i < (is_cancelled ? MAX_FRAMES : HANDLER_REACH);
	     i++) {
		const bool is_signal =
			walk.frame.kind == FRAME_DESCRIBED && walk.frame.fde.is_signal_frame;
		const uintptr_t frame = walk.state.registers.value[CPU_SP];

		is_cancelled |= is_signal && is_cancellation(&walk, frame);
		result = dwarf_walk_step(&walk);
		if (result == WALK_ON && is_signal && is_cancelled)
			correct_context(&walk, frame);
	}
}

void cancel_watch(void)
{
	if (instrument_hook(NULL, GLIBC_BEFORE_FORCED_UNWIND, on_unwinder_wanted) == -ENOENT)
		(void)instrument_hook(loaded_libpthread(), GLIBC_UNWINDS_THREAD,
				      on_unwinder_wanted);
}
