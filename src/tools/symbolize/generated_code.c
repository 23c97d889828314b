#include "symbolize/generated_code.h"

#include "format/profile_append.h"
#include "reader/profile_index.h"
#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

/* Lists the sites, and maps each one's ref to its place in that list. */
static void list_sites(struct generated_code *code, const struct profile *profile,
		       struct map *by_ref)
{
	for (uint32_t i = 0; i < profile->site_count; i++) {
		const struct site site = profile_site(profile, i);

		if (!site_is_generated(site))
			continue;
		(void)map_intern(by_ref, site.ref, 0, (uint32_t)code->count);
		APPEND(code->sites, code->count) = (struct generated_site){
			.address = site.address - (site.kind == PROFILE_SITE_RETURN),
			.site = i,
			.process = NO_INDEX};
	}
}

static void load_stored(struct generated_code *code, const struct profile *profile,
			const struct map *by_ref, struct string_table *strings)
{
	const struct chunk_list *list = &profile->index->code_names;

	for (size_t i = 0; i < list->count; i++) {
		struct cursor bytes = chunk_cursor(profile->index, &list->chunks[i]);

		while (cursor_left(&bytes) > 0 && !bytes.failed) {
			const uint32_t index = map_get(by_ref, cursor_u32(&bytes), 0);
			struct code_name name = {.line = cursor_u32(&bytes)};

			name.name = string_clean(strings, cursor_text(&bytes));
			name.file = string_clean(strings, cursor_text(&bytes));
			if (bytes.failed || index >= code->count || name.name[0] == '\0')
				continue;
			code->sites[index].name = name;
			code->sites[index].is_stored = true;
		}
	}
}

/* A site's item does not say whose it is. The threads whose stacks pass through it do. */
static void find_processes(struct generated_code *code, const struct profile *profile)
{
	AUTO(memory_release) bool *is_seen = NEW_ARRAY(bool, profile->node_count);
	AUTO(memory_release) uint32_t *owners = NEW_ARRAY(uint32_t, profile->site_count);
	struct entry_cursor cursor = {0};
	struct entry entry;

	memset(owners, 0xff, profile->site_count * sizeof(*owners));
	while (profile_next_entry(profile, &cursor, &entry)) {
		for (uint32_t at = entry.node;
		     entry.thread != NO_INDEX && at >= TOP_LIMIT && !is_seen[at];) {
			const struct stack_node node = profile_node(profile, at);

			if (node.site != NO_INDEX)
				owners[node.site] = MIN_OF(owners[node.site],
							   profile->threads[entry.thread].process);
			is_seen[at] = true;
			at = node.parent;
		}
	}
	for (size_t i = 0; i < code->count; i++)
		if (!code->sites[i].is_stored)
			code->sites[i].process = owners[code->sites[i].site];
}

static int by_process_and_address(const void *left, const void *right)
{
	const struct generated_site *a = left;
	const struct generated_site *b = right;

	return a->process != b->process ? ORDER_OF(a->process, b->process)
					: ORDER_OF(a->address, b->address);
}

static void apply_row(struct generated_site *sites, size_t count, struct perf_map_row row,
		      struct string_table *strings)
{
	struct code_name name = {0};

	for (size_t i = row.start != 0 ? memory_rank(sites, count, sizeof(*sites), row.start - 1)
				       : 0;
	     i < count && sites[i].address - row.start < row.size; i++) {
		const struct code_name before = sites[i].name;

		if (name.name == NULL)
			name = perf_map_name(row.label, strings);
		sites[i].is_reused |= before.name != NULL &&
				      (before.name != name.name || before.file != name.file);
		sites[i].name = name;
	}
}

/* Rows have no times, so where a JIT has reused memory, the hits may be any of its functions'. */
static void apply_map(struct generated_site *sites, size_t count, FILE *map,
		      struct string_table *strings)
{
	AUTO(memory_release) char *line = NULL;
	struct perf_map_row row;
	size_t capacity = 0;

	while (getline(&line, &capacity, map) > 0)
		if (perf_map_parse(line, &row))
			apply_row(sites, count, row, strings);
	for (size_t i = 0; i < count; i++)
		if (sites[i].is_reused)
			sites[i].name.name =
				string_format(strings, "%s [or earlier code]", sites[i].name.name);
}

static void read_maps(struct generated_code *code, const struct profile *profile, const char *root,
		      struct string_table *strings)
{
	memory_sort(code->sites, code->count, sizeof(*code->sites), by_process_and_address);
	for (size_t first = 0, end = 0; first < code->count; first = end) {
		const uint32_t process = code->sites[first].process;
		const char *refusal = NULL;

		if (process == NO_INDEX)
			break;
		while (end < code->count && code->sites[end].process == process)
			end++;
		FILE *map = perf_map_open(profile, &profile->processes[process], root, strings,
					  &refusal);

		if (refusal != NULL)
			APPEND(code->warnings, code->warning_count) = refusal;
		if (map == NULL)
			continue;
		apply_map(code->sites + first, end - first, map, strings);
		(void)fclose(map);
	}
}

void generated_code_init(struct generated_code *code, const struct profile *profile,
			 const char *root, struct string_table *strings)
{
	AUTO(map_deinit) struct map by_ref = {0};

	*code = (struct generated_code){0};
	list_sites(code, profile, &by_ref);
	if (code->count == 0)
		return;
	load_stored(code, profile, &by_ref, strings);
	find_processes(code, profile);
	read_maps(code, profile, root, strings);
	for (size_t i = 0; i < code->count; i++)
		code->unstored += !code->sites[i].is_stored && code->sites[i].name.name != NULL;
}

void generated_code_deinit(struct generated_code *code)
{
	free(code->sites);
	free((void *)code->warnings);
	*code = (struct generated_code){0};
}

bool generated_code_store(const struct generated_code *code, const struct profile *profile,
			  struct error *err)
{
	AUTO(profile_file_deinit) struct profile_file file = {.fd = -1};
	AUTO(memory_release) char *bytes = NULL;
	size_t size = 0;
	FILE *out = memory_checked(open_memstream(&bytes, &size));

	for (size_t i = 0; i < code->count; i++) {
		const struct generated_site *site = &code->sites[i];
		const uint32_t head[] = {profile_site(profile, site->site).ref, site->name.line};

		if (site->is_stored || site->name.name == NULL)
			continue;
		(void)fwrite(head, sizeof(head), 1, out);
		(void)fprintf(out, "%s%c%s%c", site->name.name, '\0', site->name.file, '\0');
	}
	(void)memory_checked(fclose(out) == 0 ? bytes : NULL);
	/* Appending to a file that is cut short would hide the loss. */
	return size == 0 || profile->index->missing_bytes > 0 ||
	       (profile_file_open(&file, profile->raw_path, err) &&
		profile_file_append(&file, PROFILE_CHUNK_CODE_NAMES, bytes, size, err));
}
