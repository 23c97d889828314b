/* Opens a profile and checks its header; then runs each stage of the reader. */
#include "os/guarded_map.h"
#include "reader/memory_records.h"
#include "reader/profile_index.h"
#include "util/xalloc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGE_PROFILE_BYTES (1 << 20)

static bool check_header(const struct profile *profile, size_t size, struct error *err)
{
	const struct profile_header *header = &profile->header;
	const char *path = profile->path;

	if (size == 0)
		return fail(err, "%s is empty, so it is not a trapprof profile", path);
	if (memcmp(header->magic, PROFILE_MAGIC, MIN_OF(size, sizeof(header->magic))) != 0)
		return fail(err, "%s is not a trapprof profile; record one with: trapprof PROGRAM",
			    path);
	if (size < sizeof(*header))
		return fail(err, "%s is cut short within its header; copy it again", path);
	if (header->version > PROFILE_VERSION)
		return fail(err,
			    "%s has format version %u, and this trapprof reads version %u; "
			    "use a newer trapprof",
			    path, header->version, PROFILE_VERSION);
	if (header->version == 0 || header->first_chunk % PROFILE_UNIT != 0 ||
	    header->cursor < header->first_chunk ||
	    sizeof(*header) + header->options_size + header->command_size > header->first_chunk)
		return fail(err, "%s has a damaged header", path);
	return true;
}

static bool map_file(struct profile *profile, int fd, struct error *err)
{
	struct profile_index *index = profile->index;
	const struct profile_header *header = &profile->header;
	/* The header comes first: a running file grows before its header says so. */
	const ssize_t got = pread(fd, &profile->header, sizeof(*header), 0);
	struct stat status;

	if (got < 0 && errno == ESPIPE)
		return fail(err, "%s is a pipe; save the profile to a file first", profile->path);
	if (got < 0 || fstat(fd, &status) != 0)
		return fail(err, "cannot read %s: %s", profile->path, strerror(errno));
	if (!check_header(profile, (size_t)got, err))
		return false;
	/* A running profile ends in a long hole, for which ulimit -v may leave no room. */
	const uint64_t used =
		MIN_OF(MAX_OF(header->cursor, header->first_chunk), PROFILE_LARGEST_LIMIT);
	const uint64_t size = MIN_OF(MIN_OF((uint64_t)status.st_size, used + PROFILE_WINDOW),
				     PROFILE_LARGEST_LIMIT);
	const uint64_t expected = MIN_OF(header->cursor, header->file_size);

	if (size < sizeof(*header) + header->options_size + header->command_size)
		return fail(err, "%s is cut short within its header; copy it again", profile->path);
	const void *bytes = guarded_map(fd, size, PROT_READ);

	if (bytes == NULL)
		return fail(err, "cannot map %s: %s", profile->path, strerror(errno));
	index->bytes = bytes;
	index->size = size;
	index->missing_bytes = expected > size ? expected - size : 0;
	return true;
}

static void read_options_and_command(struct profile *profile)
{
	const struct profile_header *header = &profile->header;
	const char *options = (const char *)profile->index->bytes + sizeof(*header);
	struct error why;

	profile->command = records_command(
		profile, cursor_over(options + header->options_size, header->command_size));
	if (options_decode(&profile->options, options, header->options_size, &why))
		return;
	options_deinit(&profile->options);
	options_init(&profile->options);
	profile_add_note(profile, PROFILE_NOTE_WARNING,
			 "the recording's options are unreadable, so its wrappers are unknown: %s",
			 why.text);
}

static bool read_profile(struct profile *profile, const char *path, bool counters,
			 struct error *err)
{
	*profile = (struct profile){.index = NEW_ARRAY(struct profile_index, 1)};
	options_init(&profile->options);
	profile->raw_path = string_intern(&profile->texts, path);
	profile->path = string_clean(&profile->texts, path);
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return fail(err, "cannot open %s: %s", profile->path, strerror(errno));
	const bool mapped = map_file(profile, fd, err);

	if (mapped) {
		if (profile->header.cursor > LARGE_PROFILE_BYTES)
			memory_use_huge_pages();
		chunks_find(profile, counters);
		records_read(profile);
	}
	if (mapped && counters) {
		read_options_and_command(profile);
		nodes_check(profile);
		memory_records_read(profile);
		series_find(profile);
		entries_prepare(profile);
		series_sum(profile);
		losses_explain(profile, fd);
	}
	/* The pages that were cut off meanwhile have read as zeros. */
	const bool is_whole =
		mapped &&
		(lseek(fd, 0, SEEK_END) >=
			 (off_t)MIN_OF(profile->index->size, profile->header.cursor) ||
		 fail(err, "%s was cut short while it was read; try again", profile->path));

	close(fd);
	return is_whole;
}

bool profile_init(struct profile *profile, const char *path, struct error *err)
{
	return read_profile(profile, path, true, err);
}

bool profile_init_outline(struct profile *profile, const char *path, struct error *err)
{
	return read_profile(profile, path, false, err);
}

static void free_index(struct profile_index *index)
{
	struct chunk_list *const lists[] = {&index->memory,     &index->counters, &index->nodes,
					    &index->sites,      &index->records,  &index->names,
					    &index->code_names, &index->durations};

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		free(lists[i]->chunks);
		free(lists[i]->strides);
	}
	if (index->bytes != NULL)
		guarded_unmap((void *)index->bytes, index->size);
	map_deinit(&index->records_by_ref);
	map_deinit(&index->heaps_by_name);
	map_deinit(&index->notes_by_text);
	map_deinit(&index->matched_rules);
	map_deinit(&index->foreign_by_ref);
	free(index->chunk_at);
	free(index->tops);
	free(index->labels);
	free(index->foreign);
	free(index->execs);
	free(index->spec_faults);
	inheritance_deinit(&index->inheritance);
	free(index);
}

void profile_deinit(struct profile *profile)
{
	if (profile->index == NULL)
		return;
	free_index(profile->index);
	memory_records_free(profile->memory);
	options_deinit(&profile->options);
	free(profile->processes);
	free(profile->threads);
	free(profile->modules);
	free(profile->script_frames);
	free(profile->probes);
	free(profile->heaps);
	free(profile->series);
	free(profile->notes);
	free(profile->counts);
	free((void *)profile->shared_code);
	free((void *)profile->keys);
	string_table_deinit(&profile->texts);
	*profile = (struct profile){0};
}
