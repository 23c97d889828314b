/* Starts and ends the recording of a language. */
#include "script/mixed_stack.h"
#include "script/provisional_names.h"
#include "script/script_names.h"
#include "script/script_stack.h"
#include "thread/thread_current.h"

#include "base/hit_path.h"

void script_set_language(const struct script_language *language)
{
	if (language != NULL)
		script_names_forget();
	provisional_names_forget();
	script_session++;
	thread_recount_script = script_recount_pending;
	STORE_RELEASE(script_language, language);
	STORE_RELEASE(stack_mixer, language == NULL               ? NULL
				   : language->read_steps != NULL ? &mixed_stack_mixer
								  : &script_stack_mixer);
	/* Cached stacks lack the script's frames. */
	session_bump_generation();
}

void script_open_heap(const char *name, bool is_aligned)
{
	session.heaps[RUNTIME_HEAP] =
		(struct heap_plan){.name = name, .tracks_blocks = true, .is_standard = is_aligned};
}
