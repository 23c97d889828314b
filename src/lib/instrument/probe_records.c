#include "instrument/probe_records.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "os/syscall.h"
#include "writer/shared_records.h"

_Static_assert(MODULE_BUILD_ID_BYTES == PROFILE_BUILD_ID_BYTES, "a build id is copied whole");

void probe_records_add_module(struct module *module)
{
	struct profile_module fields = {
		.bias = module->bias,
		.start = module->start,
		.end = module->end,
		.load_ns = record_now_ns(),
		.file_size = module->file_size,
		.file_mtime_ns = module->file_mtime_ns,
		.is_executable = module->is_executable,
		.build_id_size = (uint32_t)module->build_id_size,
	};

	memcpy(fields.build_id, module->build_id, sizeof(fields.build_id));
	module->state->recording_process = SYS(getpid);
	STORE_RELEASE(module->record,
		      record_add(PROFILE_RECORD_MODULE, &fields, sizeof(fields),
				 (const char *[]){module->path, module->loaded_name, NULL}));
}

void probe_records_end_module(const struct module *module)
{
	record_expect_reload();
	/* A forked child uses its parent's record, and the parent still has the module. */
	if (module->record == 0 || module->state->recording_process != SYS(getpid))
		return;
	struct profile_module *fields = store_item(record_store, module->record);

	fields->unload_ns = record_now_ns();
}

profile_ref probe_records_add(const struct instrument_pass *pass, const struct module *module,
			      const struct applied_rule *applied, struct profile_probe *fields,
			      const char *name, const char *refusal)
{
	static const uint8_t roles[] = {
		[RULE_FUNC] = PROFILE_ROLE_FUNC,     [RULE_CALLS] = PROFILE_ROLE_CALLS,
		[RULE_ALLOC] = PROFILE_ROLE_ALLOC,   [RULE_REALLOC] = PROFILE_ROLE_REALLOC,
		[RULE_FREE] = PROFILE_ROLE_FREE,     [RULE_RESET] = PROFILE_ROLE_RESET,
		[RULE_WITHIN] = PROFILE_ROLE_WINDOW, [RULE_START_AT] = PROFILE_ROLE_WINDOW,
	};
	const struct rule *rule = applied->rule;
	const char *heap = rule_has_heap(rule->kind) ? pass->options->heaps[rule->heap].name : "";
	const char *clauses = rule_clauses_text(rule);

	fields->module = module->record;
	fields->role = roles[rule->kind];
	fields->address = applied->address - module->bias;
	if (clauses[0] != '\0')
		fields->flags |= PROFILE_PROBE_HAS_CLAUSES;
	if (rule->clauses != NULL && rule->clauses->key_kind != KEY_NONE &&
	    (rule_counts_calls(rule->kind) || rule_allocates(rule->kind)))
		fields->flags |= PROFILE_PROBE_KEYED;
	if (rule->clauses != NULL && rule->clauses->sum.kind != OPERAND_NONE &&
	    rule_counts_calls(rule->kind))
		fields->flags |= PROFILE_PROBE_SUMS;
	return record_add(PROFILE_RECORD_PROBE, fields, sizeof(*fields),
			  (const char *[]){name, heap, refusal != NULL ? refusal : "",
					   clauses[0] != '\0' ? clauses : NULL, NULL});
}

void probe_records_mark_became_trap(profile_ref probe)
{
	struct profile_probe *fields = store_item(record_store, probe);

	fields->flags |= PROFILE_PROBE_BECAME_TRAP;
}

void probe_records_note_match(size_t rule)
{
	const struct profile_note fields = {.kind = PROFILE_NOTE_MATCHED, .number = (uint32_t)rule};

	record_add(PROFILE_RECORD_NOTE, &fields, sizeof(fields), (const char *[]){"", NULL});
}

void records_note(enum profile_note_kind kind, const char *format, ...)
{
	struct error message;
	va_list arguments;

	if (record_store == NULL)
		return;
	va_start(arguments, format);
	(void)vsnprintf(message.text, sizeof(message.text), format, arguments);
	va_end(arguments);
	record_note(kind, message.text);
}
