#include "runtime/python/python_frames.h"

#include "runtime/python/code_objects.h"
#include "runtime/python/python_thread.h"

#include "base/hit_path.h"

#define THREAD_STATE_BYTES 80
#define CFRAME_BYTES 24
/* From 3.14 on, a frame's reference to its code has tags in these bits. */
#define REFERENCE_TAGS ((uintptr_t)3)

struct python_api python;

/* A place in the list of frames. */
struct frame_list {
	uintptr_t frame;
	uintptr_t cframe; /* of the call of the bytecode loop that runs `frame`; readable, or 0 */
	size_t count;
};

ALWAYS_INLINE bool can_read(const struct script_reading *reading, uintptr_t object, size_t size)
{
	return object % WORD_BYTES == 0 && pages_hold(reading->pages, object, size);
}

ALWAYS_INLINE uint8_t byte_at(uintptr_t object, size_t offset)
{
	return *(const volatile uint8_t *)(object + offset);
}

ALWAYS_INLINE uintptr_t cframe_at(const struct script_reading *reading, uintptr_t holder,
				  size_t offset)
{
	const uintptr_t cframe = python_word(holder, offset);

	return cframe != 0 && can_read(reading, cframe, CFRAME_BYTES) ? cframe : 0;
}

ALWAYS_INLINE uintptr_t code_in(const struct python_layout *layout, uintptr_t frame)
{
	return python_word(frame, layout->frame.code) & ~REFERENCE_TAGS;
}

ALWAYS_INLINE uintptr_t position_in(const struct python_layout *layout, uintptr_t frame)
{
	if (layout->minor <= 10) {
		/* 3.9 counts bytes, and 3.10 instructions of two bytes. */
		const intptr_t index = python_int(frame, layout->frame.position);

		return (uintptr_t)(layout->minor == 9 ? index & ~1 : index * 2);
	}
	const bool is_generator = byte_at(frame, layout->frame.owner) == PYTHON_OWNED_BY_GENERATOR;

	return python_word(frame, layout->frame.position) | (is_generator ? CODE_IN_GENERATOR : 0);
}

/*
 * Whether the last reading still holds, as it does for every hit of one call of a C function. The
 * addresses are known, so no load waits for another, and a frame is read only if the list has it.
 */
ALWAYS_INLINE bool is_unchanged(const struct script_reading *reading,
				const struct python_layout *layout, struct frame_list list)
{
	for (const struct script_step *step = reading->steps, *end = step + reading->last_count;
	     step < end; step++) {
		if (list.frame != step->address ||
		    position_in(layout, step->address) != step->id.second ||
		    code_in(layout, step->address) != code_of(step->id) ||
		    (layout->minor == 11 &&
		     (byte_at(step->address, layout->frame.is_entry) != 0) != (step->anchor != 0)))
			return false;
		list.frame = python_word(step->address, layout->frame.previous);
		if (step->anchor <= SCRIPT_ANCHOR_UNKNOWN)
			continue;
		if (step->anchor != (layout->minor >= 12 ? list.frame : list.cframe))
			return false;
		if (layout->minor >= 12)
			list.frame = python_word(step->anchor, layout->frame.previous);
		else
			list.cframe = python_word(step->anchor, layout->cframe.previous);
	}
	return list.frame == 0 && reading->last_count != 0;
}

/*
 * Adds the frame to the steps. If it is the outermost that its call of the bytecode loop runs,
 * returns the anchor of that call.
 */
ALWAYS_INLINE uintptr_t add_frame(const struct script_reading *reading,
				  const struct python_layout *layout, struct frame_list *list)
{
	if (layout->minor >= 12 && byte_at(list->frame, layout->frame.owner) >= PYTHON_OWNED_BY_C)
		return list->frame;
	reading->steps[list->count++] = (struct script_step){
		code_id(code_in(layout, list->frame), position_in(layout, list->frame)), 0,
		list->frame};
	if (layout->minor >= 12 ||
	    (layout->minor == 11 && byte_at(list->frame, layout->frame.is_entry) == 0))
		return 0;
	return list->cframe != 0 ? list->cframe : SCRIPT_ANCHOR_UNKNOWN;
}

/* In 3.11 and 3.12 the outer call of the loop says too which frame comes next. */
ALWAYS_INLINE bool cframe_agrees(const struct python_layout *layout, const struct frame_list *list)
{
	return (layout->minor != 11 && layout->minor != 12) ||
	       (list->cframe != 0 &&
		python_word(list->cframe, layout->cframe.frame) == list->frame);
}

/* An interrupted interpreter may have published a frame, or a cframe, that it has not filled in. */
ALWAYS_INLINE size_t read_list(const struct script_reading *reading,
			       const struct python_layout *layout, struct frame_list list,
			       const bool is_interrupted)
{
	uintptr_t anchor = SCRIPT_ANCHOR_UNKNOWN;
	uintptr_t seen = 0;
	uintptr_t readable_page = 0;

	for (size_t read = 1; list.frame != 0 && list.count < reading->capacity; read++) {
		/* Most frames lie wholly in the page of the one before. */
		const bool is_known = read > 1 && list.frame % WORD_BYTES == 0 &&
				      list.frame - readable_page <= PAGE_BYTES - PYTHON_FRAME_BYTES;

		if (UNLIKELY(list.frame == seen) ||
		    (!is_known && !can_read(reading, list.frame, PYTHON_FRAME_BYTES)))
			return SCRIPT_NO_STEPS;
		readable_page = ROUND_DOWN(list.frame, PAGE_BYTES);
		/* Brent's way to notice a cycle. */
		if ((read & (read - 1)) == 0)
			seen = list.frame;
		anchor = add_frame(reading, layout, &list);
		list.frame = python_word(list.frame, layout->frame.previous);
		if (anchor == 0)
			continue;
		if (list.count > 0 && reading->steps[list.count - 1].anchor == 0)
			reading->steps[list.count - 1].anchor = anchor;
		if (list.cframe != 0)
			list.cframe = cframe_at(reading, list.cframe, layout->cframe.previous);
		if (is_interrupted && list.frame != 0 && !cframe_agrees(layout, &list))
			return SCRIPT_NO_STEPS;
	}
	if (is_interrupted && list.frame == 0 && (anchor == 0 || !cframe_agrees(layout, &list)))
		return SCRIPT_NO_STEPS;
	for (size_t i = 0; is_interrupted && i < list.count; i++)
		if (!code_is_sound(reading->steps[i].id, reading->pages))
			return SCRIPT_NO_STEPS;
	return list.count;
}

NOINLINE static size_t read_interrupted(const struct script_reading *reading,
					struct frame_list list)
{
	const struct python_layout *layout = &python.layout;
	const size_t count = read_list(reading, layout, list, true);

	if (layout->thread.frame != 0 || list.cframe == 0 ||
	    (count != SCRIPT_NO_STEPS && count != 0))
		return count;
	/* The innermost call of the loop is starting. Its caller's frames are whole. */
	list.cframe = cframe_at(reading, list.cframe, layout->cframe.previous);
	if (list.cframe == 0)
		return count;
	list.frame = python_word(list.cframe, layout->cframe.frame);
	return read_list(reading, layout, list, true);
}

NOINLINE static size_t read_at_call(const struct script_reading *reading, struct frame_list list)
{
	/* Copies, which the compiler can keep in registers while it stores the steps. */
	const struct script_reading own_reading = *reading;
	const struct python_layout layout = python.layout;

	return read_list(&own_reading, &layout, list, false);
}

size_t python_read_frames(const struct script_reading *reading)
{
	const struct python_layout *layout = &python.layout;
	const uintptr_t thread = UNLIKELY(python.module->is_unloaded) ? 0 : python_thread_state();
	struct frame_list list = {0};

	if (thread == 0 || !can_read(reading, thread, THREAD_STATE_BYTES))
		return 0;
	if (layout->thread.cframe != 0)
		list.cframe = cframe_at(reading, thread, layout->thread.cframe);
	if (layout->thread.frame != 0)
		list.frame = python_word(thread, layout->thread.frame);
	else if (list.cframe != 0)
		list.frame = python_word(list.cframe, layout->cframe.frame);

	const uint32_t deaths = LOAD_ACQUIRE(code_death_total);

	if (*reading->stamp == deaths && !reading->is_interrupted &&
	    is_unchanged(reading, layout, list))
		return SCRIPT_SAME_STEPS;
	*reading->stamp = deaths;
	return reading->is_interrupted ? read_interrupted(reading, list)
				       : read_at_call(reading, list);
}
