/* A session that records into a profile, with two tracked heaps and no patched function. */
#pragma once

#include "profile_fixture.h"

#include "heap/account.h"
#include "hit/control.h"
#include "thread/thread_current.h"
#include "writer/shared_records.h"

static struct store store;

static void start_session(const char *words)
{
	static char *const command[] = {"app", NULL};

	options_init(&options);
	ck_assert_msg(options_parse_text(&options, words, &err) && options_finish(&options, &err) &&
			      create(PATH) &&
			      store_init(&store, file.run.path, file.run.id, &err) &&
			      record_begin(&store, command) && hit_start(&options, &err),
		      "%s", err.text);
	session.heaps[1] = session.heaps[0];
}

static inline struct action new_action(enum rule_kind kind, uint8_t heap)
{
	static const struct profile_probe fields;

	return (struct action){
		.kind = kind,
		.record = record_add(PROFILE_RECORD_PROBE, &fields, sizeof(fields),
				     (const char *[]){"", "", "", NULL}),
		.index = session_next_action_index(),
		.heap = heap,
		.takes_stack = true,
		.sampling = action_sampling(kind),
	};
}

static inline struct thread_state *current_state(void)
{
	enum drop_reason why;
	struct thread_state *thread = thread_current((struct frame_cursor){0}, &why);

	if (thread == NULL)
		abort();
	return thread;
}

static inline uint32_t draw(uint64_t *state, uint32_t limit)
{
	return (uint32_t)sampling_draw(state, limit);
}

/*
 * Without the library's linker script the thunks' banks lie in .bss. A session unmaps them, and
 * LeakSanitizer would fault on reading that gap.
 */
int __lsan_is_turned_off(void);

int __lsan_is_turned_off(void) /* NOLINT: the sanitizer's name for it */
{
	return 1;
}
