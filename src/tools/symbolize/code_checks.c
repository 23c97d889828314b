#include "symbolize/code_checks.h"

#include "format/profile_append.h"
#include "reader/profile_index.h"
#include "symbolize/moved_arguments.h"
#include "symbolize/shared_code.h"

#include <stdlib.h>
#include <string.h>

static void findings_deinit(struct findings *findings)
{
	free((void *)findings->dsos);
	free(findings->notes);
	map_deinit(&findings->seen);
}

static struct findings find_all(struct symbolizer *symbolizer, const struct profile *profile)
{
	struct findings findings = {.symbolizer = symbolizer,
				    .profile = profile,
				    .dsos = symbolizer_dsos(symbolizer, profile)};

	moved_arguments_find(&findings);
	shared_code_find(&findings);
	return findings;
}

void code_checks_add_notes(struct symbolizer *symbolizer, struct profile *profile)
{
	if (profile->index->names.count > 0)
		return;
	AUTO(findings_deinit) struct findings findings = find_all(symbolizer, profile);

	for (size_t i = 0; i < findings.count; i++) {
		const struct note *note = &findings.notes[i];

		if (note->kind == PROFILE_NOTE_SHARED_CODE)
			APPEND(profile->shared_code, profile->shared_code_count) =
				string_intern(&profile->texts, note->text);
		else
			profile_add_note(profile, note->kind, "%s", note->text);
	}
}

static size_t record_size(const struct note *note)
{
	return ROUND_UP(sizeof(struct profile_note) + strlen(note->text) + 1, PROFILE_REF_BYTES);
}

bool code_checks_store(struct symbolizer *symbolizer, const struct profile *profile,
		       const struct profile_file *file, struct error *err)
{
	AUTO(findings_deinit) struct findings findings = find_all(symbolizer, profile);
	size_t size = 0;

	if (findings.count == 0)
		return true;
	for (size_t i = 0; i < findings.count; i++)
		size += record_size(&findings.notes[i]);
	AUTO(memory_release) char *records = NEW_ARRAY(char, size);
	char *at = records;

	for (size_t i = 0; i < findings.count; i++) {
		const struct note *note = &findings.notes[i];
		const struct profile_note fields = {
			.record = {PROFILE_RECORD_NOTE, (uint32_t)record_size(note)},
			.kind = note->kind};

		memcpy(at, &fields, sizeof(fields));
		memcpy(at + sizeof(fields), note->text, strlen(note->text) + 1);
		at += fields.record.size;
	}
	return profile_file_append(file, PROFILE_CHUNK_RECORDS, records, size, err);
}
