/*
 *   file:   stamp, entry...
 *   entry:  address (8 bytes), question, inlined copies, frame count (1 byte each), frame...
 *   frame:  line (4 bytes), symbol, name, file (each with a NUL; empty for none)
 */
#include "symbolize/dwarf_cache.h"

#include "util/xalloc.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A larger file is dropped, and filled again: every report reads all of it. */
#define MAX_FILE_BYTES (4 << 20)

/* Another debug file or another build of this program might give other answers. */
struct cache_stamp {
	uint64_t debug_size, debug_modified_ns;
	int64_t own_size, own_modified_s;
};

struct dwarf_cache {
	char *path;
	struct cache_stamp stamp;
	char *old_bytes;
	size_t old_size; /* of the whole entries among them */
	struct map offsets;
	FILE *added;
	char *added_bytes;
	size_t added_size;
};

/* Under sudo, HOME may be another user's. Free the result. */
static char *make_directory(void)
{
	const char *cache = getenv("XDG_CACHE_HOME");
	const bool is_set = cache != NULL && cache[0] == '/';
	const char *base = is_set ? cache : getenv("HOME");
	struct stat status;

	if (base == NULL || base[0] != '/')
		return NULL;
	if (is_set)
		(void)mkdir(base, 0700);
	if (stat(base, &status) != 0 || status.st_uid != geteuid())
		return NULL;
	char *path = memory_format("%s%s/trapprof/names/", base, is_set ? "" : "/.cache");

	for (char *slash = path + strlen(base); (slash = strchr(slash + 1, '/')) != NULL;) {
		*slash = '\0';
		(void)mkdir(path, 0700);
		*slash = '/';
	}
	return path;
}

static const char *get_text(struct cursor *bytes)
{
	const char *text = cursor_text(bytes);

	return text[0] != '\0' ? text : NULL;
}

static bool get_answer(struct cursor *bytes, struct dwarf_answer *answer)
{
	answer->inlined = cursor_u8(bytes);
	answer->frame_count = cursor_u8(bytes);
	if (answer->inlined > INLINED_SOME || answer->frame_count > MAX_INLINED)
		return false;
	for (struct source_frame *frame = answer->frames;
	     frame != NULL && frame < answer->frames + answer->frame_count; frame++) {
		frame->line = cursor_u32(bytes);
		frame->symbol = get_text(bytes);
		frame->name = get_text(bytes);
		frame->file = get_text(bytes);
	}
	return !bytes->failed;
}

static void index_entries(struct dwarf_cache *cache, size_t size)
{
	struct cursor bytes = cursor_over(cache->old_bytes, size);
	struct dwarf_answer answer;

	for (;;) {
		const uint64_t address = cursor_u64(&bytes);
		const uint8_t question = cursor_u8(&bytes);
		const size_t offset = size - cursor_left(&bytes);

		if (!get_answer(&bytes, &answer))
			return;
		map_intern(&cache->offsets, address, question, (uint32_t)offset);
		cache->old_size = size - cursor_left(&bytes);
	}
}

static void load(struct dwarf_cache *cache)
{
	const int fd = open(cache->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct cache_stamp stamp;
	struct stat status;

	if (fd < 0)
		return;
	if (fstat(fd, &status) == 0 && status.st_size <= MAX_FILE_BYTES &&
	    read(fd, &stamp, sizeof(stamp)) == sizeof(stamp) &&
	    memcmp(&stamp, &cache->stamp, sizeof(stamp)) == 0) {
		cache->old_bytes = NEW_ARRAY(char, (size_t)status.st_size);
		const ssize_t size = read(fd, cache->old_bytes, (size_t)status.st_size);

		index_entries(cache, size > 0 ? (size_t)size : 0);
	}
	close(fd);
}

struct dwarf_cache *dwarf_cache_new(const struct elf_image *debug_file)
{
	const struct build_id id = image_build_id(debug_file);
	AUTO(memory_release) char *directory = id.size > 0 ? make_directory() : NULL;
	struct stat own;

	if (directory == NULL || stat("/proc/self/exe", &own) != 0)
		return NULL;
	struct dwarf_cache *cache = NEW_ARRAY(struct dwarf_cache, 1);

	cache->path = memory_format("%s%s", directory, build_id_text(id).text);
	cache->stamp = (struct cache_stamp){debug_file->size, debug_file->modified_ns, own.st_size,
					    own.st_mtime};
	cache->added = memory_checked(open_memstream(&cache->added_bytes, &cache->added_size));
	load(cache);
	return cache;
}

void dwarf_cache_free(struct dwarf_cache *cache)
{
	if (cache == NULL)
		return;
	fclose(cache->added);
	free(cache->added_bytes);
	free(cache->old_bytes);
	free(cache->path);
	map_deinit(&cache->offsets);
	free(cache);
}

bool dwarf_cache_get(const struct dwarf_cache *cache, enum dwarf_question question,
		     uint64_t address, struct dwarf_answer *answer)
{
	const uint32_t offset = map_get(&cache->offsets, address, question);

	if (offset == MAP_ABSENT)
		return false;
	struct cursor bytes = cursor_over(cache->old_bytes + offset, cache->old_size - offset);

	return get_answer(&bytes, answer);
}

static void put_text(FILE *out, const char *text)
{
	fputs(text != NULL ? text : "", out);
	putc('\0', out);
}

void dwarf_cache_put(struct dwarf_cache *cache, enum dwarf_question question, uint64_t address,
		     const struct dwarf_answer *answer)
{
	const uint8_t head[] = {(uint8_t)question, (uint8_t)answer->inlined,
				(uint8_t)answer->frame_count};

	fwrite(&address, sizeof(address), 1, cache->added);
	fwrite(head, sizeof(head), 1, cache->added);
	for (size_t i = 0; i < answer->frame_count; i++) {
		fwrite(&answer->frames[i].line, sizeof(uint32_t), 1, cache->added);
		put_text(cache->added, answer->frames[i].symbol);
		put_text(cache->added, answer->frames[i].name);
		put_text(cache->added, answer->frames[i].file);
	}
}

static bool write_all(int fd, const void *bytes, size_t size)
{
	return size == 0 || write(fd, bytes, size) == (ssize_t)size;
}

void dwarf_cache_save(struct dwarf_cache *cache)
{
	const size_t saved = cache->added_size;

	if (fflush(cache->added) != 0 || cache->added_size == saved)
		return;
	AUTO(memory_release) char *temporary = memory_format("%s.XXXXXX", cache->path);
	const int fd = mkostemp(temporary, O_CLOEXEC);

	if (fd < 0)
		return;
	const bool written = write_all(fd, &cache->stamp, sizeof(cache->stamp)) &&
			     write_all(fd, cache->old_bytes, cache->old_size) &&
			     write_all(fd, cache->added_bytes, cache->added_size);

	if (close(fd) != 0 || !written || rename(temporary, cache->path) != 0)
		unlink(temporary);
}
