#include "runtime/runtime.h"

#include "modules/loaded.h"
#include "runtime/ruby/ruby.h"
#include "writer/shared_records.h"

static const struct runtime *const runtimes[] = {&ruby_runtime};
static const struct runtime *active;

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

void runtime_consider(const struct module *module, struct options *options)
{
	if (active != NULL || options->runtime == RUNTIME_NONE || !module->in_main_namespace)
		return;
	active = start_in(module, options);
	if (active != NULL && active->is_the_program())
		cancel_native_calls(options);
}

void runtime_start(struct options *options)
{
	active = NULL;
	for (size_t i = 0; i < loaded_count(); i++)
		runtime_consider(loaded_get(i), options);
}

void runtime_stop(void)
{
	if (active != NULL)
		active->stop();
	active = NULL;
}

bool runtime_is_active(void)
{
	return active != NULL;
}
