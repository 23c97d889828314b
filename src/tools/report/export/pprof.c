/*
 * --pprof: a gzipped Profile message of pprof's profile.proto, with every metric of the series.
 * pprof's flat is a stack's last frame, so stacks end at ours. The probe, key, process and thread
 * become labels.
 */
#include "report/export/export.h"
#include "report/export/protobuf.h"
#include "util/xalloc.h"

#include <string.h>
#include <zlib.h>

/* Field numbers, message by message. */
enum {
	PPROF_SAMPLE_TYPE = 1,
	PPROF_SAMPLE,
	PPROF_MAPPING,
	PPROF_LOCATION,
	PPROF_FUNCTION,
	PPROF_STRING,
	PPROF_TIME = 9,
	PPROF_DURATION,
	PPROF_PERIOD_TYPE,
	PPROF_PERIOD,
	PPROF_COMMENT,
	PPROF_DEFAULT_SAMPLE_TYPE,

	TYPE_NAME = 1,
	TYPE_UNIT,

	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL,

	LABEL_KEY = 1,
	LABEL_TEXT,

	MAPPING_ID = 1,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_INLINE_FRAMES = 10,

	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_LINE = 4,

	LINE_FUNCTION = 1,
	LINE_NUMBER,

	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SYMBOL,
	FUNCTION_FILE,
};

#define FLUSH_BYTES 65536
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

struct pprof {
	const struct selection *selection;
	FILE *out;
	z_stream gzip;
	/* The Profile's fields may come in any order, so it is written as it grows. */
	struct protobuf top, field, inner;
	struct string_table texts;
	struct map strings, mappings, functions;
	uint64_t *locations; /* by frame: its id, once it has been written */
	uint64_t location_count;
};

static void flush(struct pprof *pprof, int mode)
{
	unsigned char packed[16384];

	pprof->gzip.next_in = pprof->top.bytes;
	pprof->gzip.avail_in = (uInt)pprof->top.size;
	do {
		pprof->gzip.next_out = packed;
		pprof->gzip.avail_out = sizeof(packed);
		deflate(&pprof->gzip, mode);
		fwrite(packed, 1, sizeof(packed) - pprof->gzip.avail_out, pprof->out);
	} while (pprof->gzip.avail_out == 0);
	pprof->top.size = 0;
}

static uint32_t string_index(struct pprof *pprof, const char *text)
{
	uint32_t fresh = (uint32_t)pprof->strings.count;
	uintptr_t key = (uintptr_t)string_intern(&pprof->texts, text);
	uint32_t index = map_intern(&pprof->strings, key, 0, fresh);

	if (index == fresh)
		protobuf_text(&pprof->top, PPROF_STRING, text);
	return index;
}

static void add_string(struct pprof *pprof, struct protobuf *message, unsigned field,
		       const char *text)
{
	protobuf_number(message, field, string_index(pprof, text));
}

/* The names that Go and gperftools use, where they have one. */
static const char *type_name(const struct series *series, enum metric metric)
{
	static const char *const of_heap[METRIC_LIMIT] = {
		[METRIC_COUNT] = "alloc_objects",      [METRIC_BYTES] = "alloc_space",
		[METRIC_LIVE_COUNT] = "inuse_objects", [METRIC_LIVE] = "inuse_space",
		[METRIC_PEAK] = "peak_space",          [METRIC_TEMPORARY] = "temporary_objects",
	};

	if (series->kind == SERIES_HEAP && of_heap[metric] != NULL)
		return of_heap[metric];
	if (series->kind == SERIES_SAMPLES && metric == METRIC_TIME)
		return series->name;
	if (series->kind == SERIES_CALLS && metric == METRIC_COUNT)
		return "calls";
	return metric_name(metric);
}

static void write_type(struct pprof *pprof, unsigned field, const char *name, const char *unit)
{
	add_string(pprof, &pprof->field, TYPE_NAME, name);
	add_string(pprof, &pprof->field, TYPE_UNIT, unit);
	protobuf_nest(&pprof->top, field, &pprof->field);
}

static void write_description(struct pprof *pprof)
{
	const struct selection *selection = pprof->selection;
	const struct series *series = selection->series;
	const struct inputs *inputs = selection->inputs;

	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		if (selection_holds_metric(selection, metric))
			write_type(pprof, PPROF_SAMPLE_TYPE, type_name(series, metric),
				   export_unit_name(metric));
	}
	add_string(pprof, &pprof->top, PPROF_DEFAULT_SAMPLE_TYPE,
		   type_name(series, selection->metric));
	/* pprof refuses to merge unlike period types: this keeps it from adding heaps together. */
	write_type(pprof, PPROF_PERIOD_TYPE, series->name,
		   series->period_ns != 0 ? "nanoseconds" : "count");
	protobuf_number(&pprof->top, PPROF_PERIOD, MAX_OF(series->period_ns, 1));
	protobuf_number(&pprof->top, PPROF_TIME, inputs->files[0].profile.header.start_epoch_ns);
	protobuf_number(&pprof->top, PPROF_DURATION, inputs->duration_ns);
	add_string(pprof, &pprof->top, PPROF_COMMENT,
		   string_format(&pprof->texts, "trapprof: %s", inputs->command));
	if (selection->estimated)
		add_string(pprof, &pprof->top, PPROF_COMMENT,
			   "Figures are estimates from sampling.");
	for (size_t i = 0; i < inputs->warning_count; i++)
		add_string(pprof, &pprof->top, PPROF_COMMENT, inputs->warnings[i].text);
}

static void add_build_id(struct pprof *pprof, const char *path)
{
	const struct profile *profile = &pprof->selection->inputs->files[0].profile;
	struct build_id id = {0};

	for (size_t i = 0; i < profile->module_count && id.size == 0; i++)
		if (strcmp(profile->modules[i].path, path) == 0)
			id = module_build_id(&profile->modules[i].record);
	add_string(pprof, &pprof->field, MAPPING_BUILD_ID, build_id_text(id).text);
}

static uint32_t mapping_id(struct pprof *pprof, const char *path)
{
	uint32_t file = string_index(pprof, path);
	uint32_t fresh = (uint32_t)pprof->mappings.count + 1;
	uint32_t id = map_intern(&pprof->mappings, file, 0, fresh);

	if (id != fresh)
		return id;
	protobuf_number(&pprof->field, MAPPING_ID, id);
	protobuf_number(&pprof->field, MAPPING_FILE, file);
	add_build_id(pprof, path);
	/* Without these, pprof goes looking for the binaries. */
	for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINE_FRAMES; flag++)
		protobuf_number(&pprof->field, flag, true);
	protobuf_nest(&pprof->top, PPROF_MAPPING, &pprof->field);
	return id;
}

/* pprof takes the first mapping for the program. */
static void write_first_mapping(struct pprof *pprof)
{
	const struct profile *profile = &pprof->selection->inputs->files[0].profile;

	for (size_t i = 0; i < profile->module_count; i++) {
		if (profile->modules[i].record.is_executable) {
			mapping_id(pprof, profile->modules[i].path);
			return;
		}
	}
}

static uint32_t function_id(struct pprof *pprof, const struct frame *frame)
{
	const struct function *function = &pprof->selection->functions[frame->function];
	uint32_t file = string_index(pprof, frame->file);
	uint32_t fresh = (uint32_t)pprof->functions.count + 1;
	uint32_t id = map_intern(&pprof->functions, frame->function, file, fresh);

	if (id != fresh)
		return id;
	protobuf_number(&pprof->field, FUNCTION_ID, id);
	add_string(pprof, &pprof->field, FUNCTION_NAME, function->name);
	/* pprof cuts what is between brackets out of a name that equals its symbol. */
	if (strcmp(function->symbol, function->name) != 0)
		add_string(pprof, &pprof->field, FUNCTION_SYMBOL, function->symbol);
	protobuf_number(&pprof->field, FUNCTION_FILE, file);
	protobuf_nest(&pprof->top, PPROF_FUNCTION, &pprof->field);
	return id;
}

static uint64_t location_id(struct pprof *pprof, uint32_t frame_index)
{
	if (pprof->locations[frame_index] != 0)
		return pprof->locations[frame_index];
	const struct frame *frame = &pprof->selection->frames[frame_index];
	uint32_t mapping = mapping_id(pprof, pprof->selection->functions[frame->function].module);
	uint32_t function = function_id(pprof, frame);

	pprof->locations[frame_index] = ++pprof->location_count;
	protobuf_number(&pprof->field, LOCATION_ID, pprof->location_count);
	protobuf_number(&pprof->field, LOCATION_MAPPING, mapping);
	protobuf_number(&pprof->inner, LINE_FUNCTION, function);
	protobuf_number(&pprof->inner, LINE_NUMBER, frame->line);
	protobuf_nest(&pprof->field, LOCATION_LINE, &pprof->inner);
	protobuf_nest(&pprof->top, PPROF_LOCATION, &pprof->field);
	return pprof->location_count;
}

static void add_label(struct pprof *pprof, const char *name, const char *text)
{
	add_string(pprof, &pprof->inner, LABEL_KEY, name);
	add_string(pprof, &pprof->inner, LABEL_TEXT, text);
	protobuf_nest(&pprof->field, SAMPLE_LABEL, &pprof->inner);
}

/* Ids are texts, since pprof would show numbers with units, as in 4.71k. */
static void add_thread_labels(struct pprof *pprof, const struct named_thread *thread)
{
	add_label(pprof, "process", thread->process_name);
	add_label(pprof, "thread", thread->name);
	if (thread->pid != 0)
		add_label(pprof, "pid", figure_count(thread->pid).text);
	if (thread->tid != 0)
		add_label(pprof, "tid", figure_count(thread->tid).text);
}

/* `list` is scratch space that location_id leaves alone. */
static void write_sample(struct pprof *pprof, uint32_t index, struct protobuf *list)
{
	const struct selection *selection = pprof->selection;
	const struct stack *stack = &selection->stacks[index];

	for (uint32_t at = stack->end[END_AT_FLAT]; at != ROOT_NODE;
	     at = selection->nodes[at].parent)
		protobuf_append(list, location_id(pprof, selection->nodes[at].frame));
	protobuf_nest(&pprof->field, SAMPLE_LOCATIONS, list);
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		if (selection_holds_metric(selection, metric))
			protobuf_append(list, (uint64_t)selection->values[metric][index]);
	}
	protobuf_nest(&pprof->field, SAMPLE_VALUES, list);
	if (stack->probe != NO_INDEX && !selection->series->every_function)
		add_label(pprof, "probe", selection->functions[stack->probe].name);
	if (stack->key != NULL)
		add_label(pprof, "key", stack->key);
	if (stack->thread != NO_INDEX)
		add_thread_labels(pprof, &selection->threads[stack->thread]);
	protobuf_nest(&pprof->top, PPROF_SAMPLE, &pprof->field);
}

static void pprof_deinit(struct pprof *pprof)
{
	deflateEnd(&pprof->gzip);
	protobuf_deinit(&pprof->top);
	protobuf_deinit(&pprof->field);
	protobuf_deinit(&pprof->inner);
	map_deinit(&pprof->strings);
	map_deinit(&pprof->mappings);
	map_deinit(&pprof->functions);
	string_table_deinit(&pprof->texts);
	memory_release(&pprof->locations);
}

static bool write_pprof(const struct view_call *call, struct error *err)
{
	AUTO(pprof_deinit) struct pprof pprof = {.selection = call->selection, .out = call->out};
	AUTO(protobuf_deinit) struct protobuf list = {0};

	if (deflateInit2(&pprof.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		return fail(err, "zlib cannot start compressing: out of memory");
	pprof.locations = NEW_ARRAY(uint64_t, call->selection->frame_count);
	string_index(&pprof, "");
	write_description(&pprof);
	write_first_mapping(&pprof);
	for (uint32_t i = 0; i < call->selection->stack_count; i++) {
		write_sample(&pprof, i, &list);
		if (pprof.top.size > FLUSH_BYTES)
			flush(&pprof, Z_NO_FLUSH);
	}
	flush(&pprof, Z_FINISH);
	return true;
}

const struct view pprof_view = {
	.name = "pprof",
	.flags = VIEW_BINARY | VIEW_LINES | VIEW_THREADS,
	.write = write_pprof,
};
