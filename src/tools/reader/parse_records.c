/* Reads a profile's records: processes, threads, modules, probes, heaps and notes. */
#include "format/merge_format.h"
#include "format/process_name_format.h"
#include "reader/heap_checks.h"
#include "reader/labels.h"
#include "util/xalloc.h"

#include <string.h>

union any_record {
	struct profile_process process;
	struct profile_process_name process_name;
	struct profile_thread thread;
	struct profile_module module;
	struct profile_probe probe;
	struct profile_heap heap;
	struct profile_note note;
	struct profile_exec exec;
	struct profile_script_frame script_frame;
	struct profile_counter counter;
	struct profile_spec_faults spec_faults;
	struct profile_inherited_frees inherited_frees;
	struct profile_key key;
	struct profile_merged merged;
};

struct record_parser {
	struct profile *profile;
	struct map threads, execs, counts;
	size_t probe_room; /* how many probe records the first pass met */
	profile_ref ref;
	union any_record record;
	struct cursor texts;
};

static const char *raw_text(struct record_parser *parser)
{
	return string_intern(&parser->profile->texts, cursor_text(&parser->texts));
}

static const char *clean_text(struct record_parser *parser)
{
	return string_clean(&parser->profile->texts, cursor_text(&parser->texts));
}

const char *records_command(struct profile *profile, struct cursor words)
{
	size_t size = cursor_left(&words);
	AUTO(memory_release) char *line = NEW_ARRAY(char, size + 1);

	while (size > 0 && words.at[size - 1] == '\0')
		size--;
	for (size_t i = 0; i < size; i++)
		line[i] = (char)(words.at[i] != '\0' ? words.at[i] : ' ');
	return string_clean(&profile->texts, line);
}

void profile_add_note(struct profile *profile, enum profile_note_kind kind, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO(memory_release) char *raw = memory_vformat(format, arguments);
	va_end(arguments);
	const char *text = string_clean(&profile->texts, raw);
	const uint32_t fresh = (uint32_t)profile->note_count;

	if (map_intern(&profile->index->notes_by_text, (uintptr_t)text, 0, fresh) == fresh)
		APPEND(profile->notes, profile->note_count) = (struct note){kind, text};
}

/* Each of these returns the index under which other items find the record, or NO_INDEX. */

static size_t read_process(struct record_parser *parser)
{
	struct profile *profile = parser->profile;
	const struct profile_process *record = &parser->record.process;
	struct process process = {
		.ref = parser->ref,
		.pid = record->pid,
		.runs = 1,
		.parent_pid = record->parent_pid,
		.start_ns = record->start_ns,
		.end_ns = record->end_ns,
		.state = record->state <= PROFILE_PROCESS_EXECED ? record->state
								 : PROFILE_PROCESS_RUNNING,
	};

	process.name = clean_text(parser);
	process.first_name = process.comm = process.name;
	process.command = clean_text(parser);
	APPEND(profile->processes, profile->process_count) = process;
	return profile->process_count - 1;
}

/* A text of fixed size, or `otherwise` if it is empty. */
static const char *fixed_text(struct record_parser *parser, const char *text, size_t size,
			      const char *otherwise)
{
	return text[0] != '\0' ? string_format(&parser->profile->texts, "%.*s", (int)size, text)
			       : otherwise;
}

static size_t read_process_name(struct record_parser *parser)
{
	const struct profile_process_name *record = &parser->record.process_name;
	const uint32_t index =
		record_index(parser->profile->index, PROFILE_RECORD_PROCESS, record->process);

	/* Merged processes share only the name that they started with. */
	if (index == NO_INDEX || parser->profile->processes[index].runs > 1)
		return NO_INDEX;
	struct process *process = &parser->profile->processes[index];

	process->comm = fixed_text(parser, record->comm, sizeof(record->comm), process->comm);
	process->name = fixed_text(parser, record->title, sizeof(record->title), process->comm);
	return NO_INDEX;
}

/* The kernel keeps 15 bytes of it, and a merged thread's has a star in place of its last number. */
static bool has_process_name(const struct process *process, const char *name)
{
	const size_t length = strcspn(name, "*");

	return strncmp(process->name, name, length) == 0 &&
	       (length == 15 ||
		process->name[length + strspn(process->name + length, "0123456789")] == '\0');
}

static size_t read_merged(struct record_parser *parser)
{
	const struct profile_merged *record = &parser->record.merged;
	const uint32_t index =
		record_index(parser->profile->index, PROFILE_RECORD_PROCESS, record->process);

	if (index != NO_INDEX && record->runs > 1) {
		struct process *process = &parser->profile->processes[index];

		process->runs = record->runs;
		process->unfinished = record->unfinished;
		process->command = process->name;
	}
	return NO_INDEX;
}

static size_t read_thread(struct record_parser *parser)
{
	struct profile *profile = parser->profile;
	const struct profile_thread *record = &parser->record.thread;
	const uint32_t process =
		record_index(profile->index, PROFILE_RECORD_PROCESS, record->process);
	const uint32_t fresh = (uint32_t)profile->thread_count;
	char name[sizeof(record->name) + 1] = "";

	if (process == NO_INDEX)
		return NO_INDEX;
	/* In version 1, a merged record has the name of just one of its threads. */
	if (record->tid != 0 || profile->header.version > 1)
		memcpy(name, record->name, sizeof(record->name));
	const char *own_name = string_clean(&profile->texts, name);
	const bool is_unnamed =
		name[0] == '\0' ||
		(record->tid == 0 && has_process_name(&profile->processes[process], own_name));
	const uint64_t merged_name = is_unnamed ? 0 : (uintptr_t)own_name;
	const uint32_t index = map_intern(&parser->threads, (uint64_t)process << 32 | record->tid,
					  record->tid != 0 ? record->start_ns : merged_name, fresh);

	if (index >= fresh)
		APPEND(profile->threads, profile->thread_count) = (struct thread){
			profile->processes[process].name, process, record->tid, record->start_ns};
	if (!is_unnamed)
		profile->threads[index].name = own_name;
	else if (record->tid == 0)
		profile->threads[index].name = ENDED_THREADS_NAME;
	return index;
}

static size_t read_module(struct record_parser *parser)
{
	struct profile *profile = parser->profile;
	struct loaded_file module = {.record = parser->record.module};

	module.record.build_id_size = MIN_OF(module.record.build_id_size, PROFILE_BUILD_ID_BYTES);
	module.raw_path = raw_text(parser);
	module.raw_loaded_as = raw_text(parser);
	module.path = string_clean(&profile->texts, module.raw_path);
	module.name = basename(module.path);
	APPEND(profile->modules, profile->module_count) = module;
	return profile->module_count - 1;
}

static size_t read_probe(struct record_parser *parser)
{
	struct profile *profile = parser->profile;
	const struct profile_probe *record = &parser->record.probe;
	struct probe probe = {
		.ref = parser->ref,
		.module = record_index(profile->index, PROFILE_RECORD_MODULE, record->module),
		.script_frame =
			record_index(profile->index, PROFILE_RECORD_SCRIPT_FRAME, record->module),
		.series = NO_INDEX,
		.role = record->role,
		.engine = record->engine,
		.flags = record->flags,
		.address = record->address,
		.interrupted = record->interrupted,
		.dropped = record->dropped,
	};

	if (record->role > PROFILE_ROLE_MANUAL || profile->probe_count == parser->probe_room) {
		profile->index->damaged++;
		return NO_INDEX;
	}
	probe.raw_symbol = cursor_text(&parser->texts);
	probe.heap = clean_text(parser);
	probe.refused = clean_text(parser);
	if (probe.refused[0] == '\0')
		probe.refused = NULL;
	probe.clauses = probe.flags & PROFILE_PROBE_HAS_CLAUSES ? clean_text(parser) : "";
	profile->probes[profile->probe_count] = probe;
	return profile->probe_count++;
}

static size_t read_heap(struct record_parser *parser)
{
	struct profile *profile = parser->profile;
	struct process_heap heap = {.name = clean_text(parser), .record = parser->record.heap};

	heap.process = record_index(profile->index, PROFILE_RECORD_PROCESS, heap.record.process);
	heap.record.moment_count = MIN_OF(heap.record.moment_count, PROFILE_MOMENTS);
	if (heap.process == NO_INDEX)
		return NO_INDEX;
	map_intern(&profile->index->heaps_by_name, heap.process, (uintptr_t)heap.name,
		   (uint32_t)profile->heap_count);
	APPEND(profile->heaps, profile->heap_count) = heap;
	return NO_INDEX;
}

static size_t read_note(struct record_parser *parser)
{
	const struct profile_note *note = &parser->record.note;

	if (note->kind == PROFILE_NOTE_MATCHED)
		map_intern(&parser->profile->index->matched_rules, note->number, 0, 0);
	else if (note->kind == PROFILE_NOTE_SHARED_CODE)
		APPEND(parser->profile->shared_code, parser->profile->shared_code_count) =
			clean_text(parser);
	else
		profile_add_note(parser->profile,
				 note->kind <= PROFILE_NOTE_HINT ? note->kind
								 : PROFILE_NOTE_WARNING,
				 "%s", cursor_text(&parser->texts));
	return NO_INDEX;
}

static size_t read_exec(struct record_parser *parser)
{
	struct profile_index *index = parser->profile->index;
	const char *program = clean_text(parser);
	const struct exec_attempt exec = {program, parser->record.exec,
					  cursor_left(&parser->texts) > 0 ? clean_text(parser)
									  : ""};
	const uint32_t fresh = (uint32_t)index->exec_count;
	const uint32_t known = map_intern(&parser->execs, exec.record.pid, 0, fresh);

	if (known >= fresh)
		APPEND(index->execs, index->exec_count) = exec;
	else if (exec.record.ns >= index->execs[known].record.ns)
		index->execs[known] = exec;
	return NO_INDEX;
}

static size_t read_script_frame(struct record_parser *parser)
{
	struct profile *profile = parser->profile;
	struct script_frame frame = {
		.first_line = parser->record.script_frame.first_line,
		.renamed = parser->record.script_frame.renamed,
	};

	frame.name = clean_text(parser);
	frame.file = clean_text(parser);
	APPEND(profile->script_frames, profile->script_frame_count) = frame;
	return profile->script_frame_count - 1;
}

static size_t read_counter(struct record_parser *parser)
{
	struct profile *profile = parser->profile;
	const char *name = clean_text(parser);
	const uint32_t fresh = (uint32_t)profile->count_count;
	const uint32_t index = map_intern(&parser->counts, (uintptr_t)name, 0, fresh);

	if (index >= fresh)
		APPEND(profile->counts, profile->count_count) = (struct named_count){name, 0};
	profile->counts[index].value =
		value_add(profile->counts[index].value, (int64_t)parser->record.counter.value);
	return NO_INDEX;
}

static size_t read_key(struct record_parser *parser)
{
	return labels_add_key(parser->profile, &parser->record.key, cursor_text(&parser->texts));
}

static size_t read_spec_faults(struct record_parser *parser)
{
	heap_checks_add(parser->profile, &parser->record.spec_faults);
	return NO_INDEX;
}

static size_t read_inherited_frees(struct record_parser *parser)
{
	const struct profile_inherited_frees *record = &parser->record.inherited_frees;
	struct profile_index *index = parser->profile->index;

	inheritance_add(&index->inheritance,
			record_index(index, PROFILE_RECORD_PROCESS, record->process), record);
	return NO_INDEX;
}

static const struct record_kind {
	size_t size;
	size_t (*read)(struct record_parser *parser);
	bool refers; /* to other records, which may lie later in the file */
} kinds[] = {
	[PROFILE_RECORD_PROCESS] = {sizeof(struct profile_process), read_process, false},
	[PROFILE_RECORD_PROCESS_NAME] = {sizeof(struct profile_process_name), read_process_name,
					 true},
	[PROFILE_RECORD_THREAD] = {sizeof(struct profile_thread), read_thread, true},
	[PROFILE_RECORD_MODULE] = {sizeof(struct profile_module), read_module, false},
	[PROFILE_RECORD_PROBE] = {sizeof(struct profile_probe), read_probe, true},
	[PROFILE_RECORD_HEAP] = {sizeof(struct profile_heap), read_heap, true},
	[PROFILE_RECORD_NOTE] = {sizeof(struct profile_note), read_note, false},
	[PROFILE_RECORD_EXEC] = {sizeof(struct profile_exec), read_exec, false},
	[PROFILE_RECORD_SCRIPT_FRAME] = {sizeof(struct profile_script_frame), read_script_frame,
					 false},
	[PROFILE_RECORD_COUNTER] = {sizeof(struct profile_counter), read_counter, false},
	[PROFILE_RECORD_MERGED] = {sizeof(struct profile_merged), read_merged, true},
	[PROFILE_RECORD_KEY] = {sizeof(struct profile_key), read_key, false},
	[PROFILE_RECORD_SPEC_FAULTS] = {sizeof(struct profile_spec_faults), read_spec_faults,
					false},
	[PROFILE_RECORD_INHERITED_FREES] = {sizeof(struct profile_inherited_frees),
					    read_inherited_frees, true},
};

static void read_record(struct record_parser *parser, uint32_t type, struct cursor bytes)
{
	struct profile_index *index = parser->profile->index;
	const void *fields = cursor_take(&bytes, kinds[type].size);

	if (fields != NULL) {
		memcpy(&parser->record, fields, kinds[type].size);
		parser->texts = bytes;
		const size_t number = kinds[type].read(parser);

		if (number != NO_INDEX)
			map_intern(&index->records_by_ref, type, parser->ref, (uint32_t)number);
	}
	index->damaged += fields == NULL || parser->texts.failed;
}

static void read_chunk(struct record_parser *parser, const struct chunk *chunk, bool referring)
{
	struct profile_index *index = parser->profile->index;
	struct cursor rest = chunk_cursor(index, chunk);

	while (cursor_left(&rest) > 0) {
		struct cursor head = rest;
		const uint32_t type = cursor_u32(&head);
		const uint32_t size = cursor_u32(&head);

		if (size == 0 || size % PROFILE_REF_BYTES != 0 || size > cursor_left(&rest)) {
			index->damaged++;
			return;
		}
		parser->ref = (profile_ref)((size_t)(rest.at - index->bytes) / PROFILE_REF_BYTES);
		const struct cursor record = cursor_split(&rest, size);

		parser->probe_room += !referring && type == PROFILE_RECORD_PROBE &&
				      size >= sizeof(struct profile_probe);
		if (type < COUNT_OF(kinds) && kinds[type].read != NULL &&
		    kinds[type].refers == referring)
			read_record(parser, type, record);
	}
}

static void take_full_names(struct profile *profile)
{
	for (size_t i = profile->script_frame_count; i-- > 0;) {
		struct script_frame *frame = &profile->script_frames[i];
		const uint32_t renamed =
			record_index(profile->index, PROFILE_RECORD_SCRIPT_FRAME, frame->renamed);

		if (renamed != NO_INDEX)
			*frame = profile->script_frames[renamed];
	}
}

void records_read(struct profile *profile)
{
	const struct chunk_list *list = &profile->index->records;
	struct record_parser parser = {.profile = profile};

	for (size_t i = 0; i < list->count; i++)
		read_chunk(&parser, &list->chunks[i], false);
	profile->probes = NEW_ARRAY(struct probe, parser.probe_room);
	for (size_t i = 0; i < list->count; i++)
		read_chunk(&parser, &list->chunks[i], true);
	take_full_names(profile);
	map_deinit(&parser.threads);
	map_deinit(&parser.execs);
	map_deinit(&parser.counts);
}

bool profile_rule_matched(const struct profile *profile, size_t rule)
{
	return map_get(&profile->index->matched_rules, rule, 0) != MAP_ABSENT;
}
