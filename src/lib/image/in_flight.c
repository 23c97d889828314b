#include "image/in_flight.h"

#include <errno.h>
#include <string.h>

#include "image/edits.h"
#include "image/replacements.h"
#include "instrument/x86/code_traits.h"
#include "modules/functions.h"
#include "os/syscall.h"
#include "os/vm.h"
#include "os/x86/resume_transfer.h"
#include "thread/pending_returns.h"
#include "thread/thread_registry.h"
#include "unwind/dwarf_walk.h"

#define MAX_FRAMES 65536
/* An IFUNC resolver and its helper, below the loader. */
#define LOADER_REACH 3
/* From the lookup of a frame's rules up to _Unwind_RaiseException. */
#define UNWINDER_REACH 8

struct thread_walk {
	struct stack_memory memory;
	struct dwarf_walk walk;
};

static enum walk_result start_walk(struct thread_walk *thread, const struct image_frame *frame)
{
	struct registers registers = {{0}};

	registers.value[CPU_PC] = (uintptr_t)frame->pc;
	registers.value[CPU_SP] = (uintptr_t)frame->sp;
	registers.value[CPU_BP] = (uintptr_t)frame->frame_pointer;
	thread->memory = (struct stack_memory){.low = (uintptr_t)frame->sp,
					       .high = (uintptr_t)frame->stack_end,
					       .floor = UINTPTR_MAX};
	return dwarf_walk_start(&thread->walk, &thread->memory, &registers, true);
}

/* Programs call __tls_get_addr all the time. musl's loader tells all that it does by its state. */
static bool is_loading(const struct dwarf_walk *walk)
{
	const struct module *module = walk->frame.module;

	if (module == NULL || !module->is_loader || module->is_libc)
		return false;
	const uintptr_t tls = symbols_exported_address(module, WORD_BYTES == 8 ? "__tls_get_addr"
									       : "___tls_get_addr");

	return walk->frame.kind != FRAME_DESCRIBED || walk->frame.fde.start != tls;
}

bool in_flight_in_loader(const struct image_frame *frames, size_t count, bool is_overdue)
{
	struct thread_walk thread;

	for (const struct image_frame *frame = frames; frame < frames + count; frame++) {
		enum walk_result result = frame->is_signal ? WALK_DONE : start_walk(&thread, frame);

		for (size_t depth = 0; result == WALK_ON && depth < (is_overdue ? 1 : LOADER_REACH);
		     depth++) {
			if (is_loading(&thread.walk))
				return true;
			result = dwarf_walk_step(&thread.walk);
		}
	}
	return false;
}

static bool is_thunk(uintptr_t word)
{
	return thunks_hold(word) && word == thunk_return_point(word) &&
	       thunk_return_address(word) != 0;
}

static bool is_unwinding(const struct frame *frame)
{
	return frame->module != NULL &&
	       (strstr(frame->module->soname, "libunwind") != NULL ||
		(frame->kind == FRAME_DESCRIBED &&
		 code_reads_return_address(frame->module, frame->fde.start)));
}

/* Whether the walk has reached this frame by a return address that is a thunk's. */
static bool came_through_thunk(struct dwarf_walk *walk)
{
	uintptr_t word = 0;

	return !walk->is_exact &&
	       frame_state_read(&walk->state, walk->state.registers.value[CPU_SP] - WORD_BYTES,
				&word) &&
	       is_thunk(word);
}

static bool is_in_unwinder(const struct image_frame *frame)
{
	struct thread_walk thread;
	enum walk_result result = start_walk(&thread, frame);

	for (size_t depth = 0; result == WALK_ON && depth < UNWINDER_REACH; depth++) {
		if (is_unwinding(&thread.walk.frame))
			return true;
		result = dwarf_walk_step(&thread.walk);
	}
	return false;
}

/*
 * An exception's first phase notes where its handler's frame is, and a thunk below that changes the
 * answer. Destructors run before the second phase gets there, so no stack shows it for certain.
 */
static enum in_flight examine_thread(const struct image_frame *frame)
{
	struct thread_walk thread;
	enum walk_result result = start_walk(&thread, frame);
	bool has_thunk = false;

	/* That code may wait for long, and needs nothing of the session's. */
	if (result == WALK_ON && frame->pc - (uintptr_t)resume_transfer < RESUME_TRANSFER_BYTES)
		result = dwarf_walk_step(&thread.walk);
	if (thunks_hold((uintptr_t)frame->pc) || (result == WALK_ON && thread.walk.is_ours))
		return IN_FLIGHT_HIT;
	for (size_t depth = 0; result == WALK_ON && depth < MAX_FRAMES; depth++) {
		if (thread.walk.is_ours)
			return IN_FLIGHT_FRAME;
		has_thunk = has_thunk || came_through_thunk(&thread.walk);
		result = dwarf_walk_step(&thread.walk);
	}
	return has_thunk && (replacements_were_asked() || is_in_unwinder(frame))
		       ? IN_FLIGHT_FRAME
		       : IN_FLIGHT_NOTHING;
}

static bool is_on_running_stack(const struct thread_state *thread, const uintptr_t *slot,
				const struct image_frame *frames, size_t count)
{
	if (!stack_memory_known(&thread->walker.memory, (uintptr_t)slot))
		return false;
	for (size_t i = 0; i < count; i++)
		if (!frames[i].is_signal &&
		    stack_memory_known(&thread->walker.memory, (uintptr_t)frames[i].sp))
			return true;
	return thread->tid != 0 && SYS(tkill, thread->tid, 0) == -ESRCH;
}

/* Calls `visit` with each slot of a suspended fiber that holds a thunk, until that returns false.
 */
static bool visit_suspended_thunks(const struct image_frame *frames, size_t count,
				   bool (*visit)(const uintptr_t *slot))
{
	for (size_t i = 0; i < thread_registry_count(); i++) {
		const struct thread_state *thread = thread_registry_at(i);

		for (size_t k = 0; thread != NULL && k < thread->pending_count; k++) {
			const struct call_mark mark = thread->pending[k].mark;

			if (is_thunk(mark.value) &&
			    !is_on_running_stack(thread, mark.return_slot, frames, count) &&
			    vm_is_readable((uintptr_t)mark.return_slot) &&
			    *mark.return_slot == mark.value && !visit(mark.return_slot))
				return false;
		}
	}
	return true;
}

static bool cannot_be_in_a_throw(const uintptr_t *slot)
{
	(void)slot;
	return !replacements_were_asked();
}

enum in_flight in_flight_find(const struct image_frame *frames, size_t count)
{
	enum in_flight worst = IN_FLIGHT_NOTHING;

	for (size_t i = 0; i < count && worst != IN_FLIGHT_HIT; i++) {
		const enum in_flight found =
			frames[i].is_signal ? IN_FLIGHT_NOTHING : examine_thread(&frames[i]);

		worst = MAX_OF(worst, found);
	}
	if (worst == IN_FLIGHT_NOTHING &&
	    !visit_suspended_thunks(frames, count, cannot_be_in_a_throw))
		return IN_FLIGHT_FRAME;
	return worst;
}

static bool undo_thunk(const uintptr_t *slot)
{
	const uintptr_t real = thunk_return_address(*slot);

	return edits_add((uintptr_t)slot, &real, sizeof(real));
}

/* A thunk only leads on to the real address by now, so even a stale copy of one may be replaced. */
bool in_flight_undo_thunks(const struct image_frame *frames, size_t count)
{
	for (const struct image_frame *frame = frames; frame < frames + count; frame++)
		for (const uintptr_t *slot =
			     (const uintptr_t *)ROUND_UP((uintptr_t)frame->sp, WORD_BYTES);
		     (uintptr_t)(slot + 1) <= frame->stack_end; slot++)
			if (is_thunk(*slot) && !undo_thunk(slot))
				return false;
	return visit_suspended_thunks(frames, count, undo_thunk);
}
