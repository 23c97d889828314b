#include "runtime/runtime.h"

#include "instrument/instrument.h"
#include "modules/loaded.h"
#include "runtime/python/python.h"
#include "runtime/ruby/ruby.h"
#include "writer/shared_records.h"

static const struct runtime *const runtimes[] = {&ruby_runtime, &python_runtime};
static const struct runtime *active;
static const struct module *active_module;
static struct options *session_options;

static const struct runtime *start_in(const struct module *module, const struct options *options)
{
	for (size_t i = 0; i < COUNT_OF(runtimes); i++)
		if (runtimes[i]->start(module, options))
			return runtimes[i];
	return NULL;
}

/* In an interpreter's own executable, --calls without a module means the script's methods alone. */
static void cancel_native_calls(struct options *options)
{
	for (size_t i = 0; i < options->rule_count; i++) {
		struct rule *rule = &options->rules[i];
		const struct profile_note note = {.kind = PROFILE_NOTE_MATCHED,
						  .number = (uint32_t)i};

		if (rule->kind != RULE_CALLS || rule->pattern.module != NULL)
			continue;
		rule->is_disabled = true;
		(void)record_add(PROFILE_RECORD_NOTE, &note, sizeof(note),
				 (const char *[]){"", NULL});
	}
}

static void consider(const struct module *module)
{
	if (active != NULL && active_module->is_unloaded) {
		active->stop();
		active = NULL;
	}
	if (active != NULL || !module->in_main_namespace)
		return;
	active = start_in(module, session_options);
	active_module = module;
	if (active != NULL && active->is_the_program != NULL && active->is_the_program())
		cancel_native_calls(session_options);
}

void runtime_start(struct options *options)
{
	active = NULL;
	session_options = options;
	if (options->runtime == RUNTIME_NONE)
		return;
	for (size_t i = 0; i < loaded_count(); i++)
		consider(loaded_get(i));
	instrument_watch_loads(consider);
}

void runtime_stop(void)
{
	instrument_watch_loads(NULL);
	if (active != NULL)
		active->stop();
	active = NULL;
}

bool runtime_is_active(void)
{
	return active != NULL && active->needs_no_patch();
}
