/*
 * The names chunk. Numbers are ULEB128. A text is its number among the chunk's texts; the next
 * unused number is followed by the text itself and a NUL.
 *
 *   chunk:  version, dso count, dso...
 *   dso:    key, size of symbols, symbols (each with a NUL), lookup count, lookup...
 *   lookup: kind, address, is partial, inlined copies, frame count, frame...
 *   frame:  name, symbol, file, line
 */
#include "symbolize/symbol_cache.h"

#include "format/profile_append.h"
#include "reader/profile_index.h"
#include "symbolize/code_checks.h"
#include "symbolize/lookup.h"
#include "symbolize/source_path.h"
#include "util/xalloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAMES_VERSION 1

struct cache_writer {
	FILE *out;
	struct map texts;
};

static void put_number(struct cache_writer *writer, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		putc_unlocked((int)(number & 0x7f) | 0x80, writer->out);
	putc_unlocked((int)number, writer->out);
}

static void put_text(struct cache_writer *writer, const char *text)
{
	const uint32_t fresh = (uint32_t)writer->texts.count;
	const uint32_t number = map_intern(&writer->texts, (uintptr_t)text, 0, fresh);

	put_number(writer, number);
	if (number == fresh)
		fwrite(text, 1, strlen(text) + 1, writer->out);
}

static void put_lookup(struct cache_writer *writer, const struct lookup *lookup)
{
	put_number(writer, lookup->kind);
	put_number(writer, lookup->address);
	put_number(writer, lookup->is_partial);
	put_number(writer, lookup->inlined);
	put_number(writer, lookup->frame_count);
	for (size_t i = 0; i < lookup->frame_count; i++) {
		put_text(writer, lookup->frames[i].name);
		put_text(writer, lookup->frames[i].symbol);
		put_text(writer, lookup->frames[i].file);
		put_number(writer, lookup->frames[i].line);
	}
}

/* --budget must tell an idle function from a misspelt one, after a rebuild too. */
static void put_symbols(struct cache_writer *writer, struct dso *dso)
{
	const bool wanted = !dso_is_system(dso) && dso->stored_symbols == NULL && dso_open(dso);
	const size_t count = wanted ? dso_symbols(dso)->count : 0;
	const struct function_symbol *symbols = dso->symbols.symbols;
	size_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += strlen(symbols[i].name) + 1;
	put_number(writer, size);
	for (size_t i = 0; i < count; i++)
		fwrite(symbols[i].name, 1, strlen(symbols[i].name) + 1, writer->out);
}

/* Free the result. */
static char *encode(struct symbolizer *symbolizer, const struct profile *profile, size_t *size)
{
	size_t count = 0;
	AUTO(memory_release)
	struct dso **dsos = symbolizer_distinct_dsos(symbolizer, profile, &count);
	char *bytes = NULL;
	struct cache_writer writer = {.out = memory_checked(open_memstream(&bytes, size))};

	put_number(&writer, NAMES_VERSION);
	put_number(&writer, count);
	for (size_t i = 0; i < count; i++) {
		put_text(&writer, dsos[i]->key);
		put_symbols(&writer, dsos[i]);
		put_number(&writer, dsos[i]->lookup_count);
		for (size_t j = 0; j < dsos[i]->lookup_count; j++)
			put_lookup(&writer, &dsos[i]->lookups[j]);
	}
	map_deinit(&writer.texts);
	const bool whole = fclose(writer.out) == 0;

	return memory_checked(whole ? bytes : NULL);
}

bool symbol_cache_may_store(const struct profile *profile, struct error *err)
{
	/* Appending would fill the gap with zeros, and so hide the loss. */
	return profile->index->missing_bytes == 0 ||
	       fail(err, "cannot store names in %s: it is cut short", profile->path);
}

bool symbol_cache_store(struct symbolizer *symbolizer, const struct profile *profile,
			struct error *err)
{
	AUTO(profile_file_deinit) struct profile_file file = {.fd = -1};
	size_t size = 0;

	if (!symbol_cache_may_store(profile, err))
		return false;
	AUTO(memory_release) char *bytes = encode(symbolizer, profile, &size);

	return profile_file_open(&file, profile->raw_path, err) &&
	       profile_file_append(&file, PROFILE_CHUNK_NAMES, bytes, size, err) &&
	       code_checks_store(symbolizer, profile, &file, err);
}

struct cache_reader {
	struct symbolizer *symbolizer;
	struct cursor bytes;
	const char **texts;
	size_t text_count;
};

static const char *get_text(struct cache_reader *reader)
{
	const uint64_t number = cursor_uleb(&reader->bytes);

	if (number == reader->text_count)
		APPEND(reader->texts, reader->text_count) =
			string_clean(&reader->symbolizer->strings, cursor_text(&reader->bytes));
	if (number < reader->text_count)
		return reader->texts[number];
	cursor_fail(&reader->bytes);
	return "";
}

/* Version 0.1 stored paths as the compiler wrote them. */
static const char *get_path(struct cache_reader *reader)
{
	const char *path = get_text(reader);

	if (strstr(path, "./") == NULL)
		return path;
	AUTO(memory_release) char *normal = source_path_join(NULL, NULL, path);

	return string_clean(&reader->symbolizer->strings, normal);
}

static uint32_t get_number(struct cache_reader *reader, uint32_t least, uint32_t most)
{
	const uint64_t number = cursor_uleb(&reader->bytes);

	if (number >= least && number <= most)
		return (uint32_t)number;
	cursor_fail(&reader->bytes);
	return least;
}

static void get_lookup(struct cache_reader *reader, struct dso *dso)
{
	struct named_frame frames[MAX_INLINED];
	struct lookup lookup = {.frames = frames};

	lookup.kind = get_number(reader, LOOKUP_SITE, LOOKUP_PROBE);
	lookup.address = cursor_uleb(&reader->bytes);
	lookup.is_partial = get_number(reader, 0, 1);
	lookup.inlined = get_number(reader, INLINED_UNKNOWN, INLINED_SOME);
	lookup.frame_count = get_number(reader, 1, MAX_INLINED);
	for (size_t i = 0; i < lookup.frame_count; i++) {
		frames[i].name = get_text(reader);
		frames[i].symbol = get_text(reader);
		frames[i].file = get_path(reader);
		frames[i].line = get_number(reader, 0, UINT32_MAX);
		frames[i].is_wrapper = false;
	}
	if (dso == NULL || reader->bytes.failed)
		return;
	dso->has_stored_lines |= frames[0].file[0] != '\0';
	lookup_cache_add(reader->symbolizer, dso, lookup);
}

static void get_dso(struct cache_reader *reader)
{
	const struct symbolizer *symbolizer = reader->symbolizer;
	const uint32_t index = map_get(&symbolizer->dsos_by_key, (uintptr_t)get_text(reader), 0);
	struct dso *dso = index != MAP_ABSENT ? symbolizer->dsos[index] : NULL;
	const uint64_t size = cursor_uleb(&reader->bytes);
	const void *symbols = cursor_take(&reader->bytes, size);

	if (dso != NULL && dso->stored_symbols == NULL && symbols != NULL && size > 0) {
		dso->stored_symbols = memcpy(NEW_ARRAY(char, size + 1), symbols, size);
		dso->stored_symbols_size = size;
	}
	for (uint64_t left = cursor_uleb(&reader->bytes); left > 0 && !reader->bytes.failed; left--)
		get_lookup(reader, dso);
}

bool symbol_cache_load(struct symbolizer *symbolizer, const struct profile *profile)
{
	const struct chunk_list *list = &profile->index->names;
	bool whole = true;

	/* The newest first, since the first of equally detailed lookups is kept. */
	for (size_t i = list->count; i-- > 0;) {
		struct cache_reader reader = {
			symbolizer, chunk_cursor(profile->index, &list->chunks[i]), NULL, 0};

		get_number(&reader, NAMES_VERSION, NAMES_VERSION);
		for (uint64_t left = cursor_uleb(&reader.bytes); left > 0 && !reader.bytes.failed;
		     left--)
			get_dso(&reader);
		whole &= !reader.bytes.failed;
		free((void *)reader.texts);
	}
	return whole;
}
