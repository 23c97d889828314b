#include "inject/resume_points.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "inject/x86/abi.h"
#include "util/xalloc.h"

/* A fiber's or a signal stack may lie anywhere in a large heap. */
#define MAX_FOREIGN_STACK_BYTES ((uint64_t)256 << 10)
#define MAX_STACK_BYTES ((uint64_t)256 << 20)

/* libc puts a thread's control block right above its stack. */
static uint64_t stack_end(const struct proc_maps *maps, uint64_t sp, uint64_t thread_pointer)
{
	const struct proc_mapping *mapping = proc_maps_find(maps, sp);

	if (mapping == NULL || !(mapping->protection & PROT_WRITE))
		return sp;
	if (thread_pointer > sp && thread_pointer < MIN_OF(mapping->end, sp + MAX_STACK_BYTES))
		return thread_pointer;
	return MIN_OF(mapping->end,
		      sp + (strcmp(mapping->path, "[stack]") == 0 ? MAX_STACK_BYTES
								  : MAX_FOREIGN_STACK_BYTES));
}

/* Goroutines' stacks lie in one large mapping, and are far smaller than other foreign ones. */
static uint64_t present_stack_end(const struct proc_maps *maps, const struct tracee *thread)
{
	const uint64_t end = stack_end(maps, tracee_sp(thread), tracee_thread_pointer(thread));
	uint64_t goroutine[2];

	return tracee_goroutine_stack(thread, goroutine) ? MIN_OF(end, goroutine[1]) : end;
}

static void add_frame(struct resume_points *points, struct image_frame frame, uint64_t pc_address)
{
	size_t count = points->count;

	APPEND(points->pc_addresses, count) = pc_address;
	APPEND(points->frames, points->count) = frame;
}

/* Adds the signal frames in a range. Returns the sp of the first that leads out of it, or 0. */
static uint64_t search(struct resume_points *points, const struct stopped_process *process,
		       uint64_t start, uint64_t end)
{
	const size_t size = end - MIN_OF(start, end);
	AUTO(memory_release) uint8_t *bytes = memory_resize(NULL, size + 1, 1);
	struct signal_context context;
	uint64_t elsewhere = 0;

	if (!stopped_process_read(process, start, bytes, size))
		return 0;
	for (size_t at = -start % process->word_bytes; at < size; at += process->word_bytes) {
		if (!abi_read_signal_context(bytes + at, size - at, start + at, process->word_bytes,
					     &context))
			continue;
		add_frame(points,
			  (struct image_frame){context.pc, context.sp, context.frame_pointer,
					       context.sp, true},
			  start + at + context.pc_offset);
		if (elsewhere == 0 && context.sp - start >= size)
			elsewhere = context.sp;
	}
	return elsewhere;
}

static void search_thread(struct resume_points *points, const struct stopped_process *process,
			  const struct proc_maps *maps, size_t index)
{
	const size_t first = points->count;
	const uint64_t sp =
		search(points, process, points->frames[index].sp, points->frames[index].stack_end);

	if (sp == 0)
		return;
	/* A handler is running on an alternate stack. The stack that it interrupted may have more.
	 */
	const uint64_t end = stack_end(maps, sp, tracee_thread_pointer(&process->threads[index]));

	for (size_t i = first; i < points->count; i++)
		if (points->frames[i].sp == sp)
			points->frames[i].stack_end = end;
	(void)search(points, process, sp, end);
}

void resume_points_init(struct resume_points *points, const struct stopped_process *process,
			const struct proc_maps *maps)
{
	*points = (struct resume_points){0};
	for (size_t i = 0; i < process->thread_count; i++) {
		const struct tracee *thread = &process->threads[i];

		add_frame(points,
			  (struct image_frame){tracee_pc(thread), tracee_sp(thread),
					       tracee_frame_pointer(thread),
					       present_stack_end(maps, thread), false},
			  0);
	}
	for (size_t i = 0; i < process->thread_count && points->count <= IMAGE_MAX_FRAMES; i++)
		search_thread(points, process, maps, i);
}

void resume_points_deinit(struct resume_points *points)
{
	free(points->frames);
	free(points->pc_addresses);
	*points = (struct resume_points){0};
}

bool resume_points_move(const struct resume_points *points, struct stopped_process *process,
			const struct image_frame *moved)
{
	for (size_t i = 0; i < points->count; i++) {
		if (moved[i].pc == points->frames[i].pc)
			continue;
		if (i < process->thread_count)
			tracee_set_pc(&process->threads[i], moved[i].pc);
		if (!(i < process->thread_count
			      ? tracee_write_registers(&process->threads[i])
			      : stopped_process_write(process, points->pc_addresses[i],
						      &moved[i].pc, process->word_bytes)))
			return false;
	}
	return true;
}
