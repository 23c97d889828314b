/* Reads, names and selects a stored profile: whole, cut at every length, and damaged. */
#include "query/select.h"
#include "query/table.h"
#include "run_case.h"
#include "util/terminal.h"
#include "util/xalloc.h"

#include <fcntl.h>
#include <locale.h>
#include <sys/mman.h>
#include <unistd.h>

#define ALLOCATIONS 12
#define DAMAGED_COPIES 3000
#define PARTS 16 /* so that each stays far within the time limit */

struct copy {
	uint32_t words[1 << 16];
	size_t size;
	int fd;
	char path[32];
};

static struct copy *copy_stored_profile(void)
{
	static struct copy copy;
	const int stored = open(PROFILES "/version-1.tprof", O_RDONLY | O_CLOEXEC);
	const ssize_t size = read(stored, copy.words, sizeof(copy.words));

	ck_assert(size > 0 && (size_t)size < sizeof(copy.words));
	close(stored);
	copy.size = (size_t)size;
	copy.fd = memfd_create("profile", MFD_CLOEXEC);
	ck_assert_int_eq(write(copy.fd, copy.words, copy.size), size);
	(void)snprintf(copy.path, sizeof(copy.path), "/proc/self/fd/%d", copy.fd);
	return &copy;
}

/* Whatever the file held, the flat column must add up to the total. */
static int64_t select_total(const struct inputs *inputs, struct filter filter)
{
	AUTO(selection_deinit) struct selection selection = {0};
	AUTO(table_deinit) struct table table = {0};
	struct error err;
	int64_t sum = 0;

	if (!selection_init(&selection, inputs, &filter, &err))
		return 0;
	table_init(&table, &selection,
		   (struct table_request){.metric = selection.metric, .edges = true});
	for (size_t i = 0; i < table.row_count; i++)
		sum = value_add(sum, table.rows[i].flat);
	if (filter.focus != NULL)
		ck_assert_int_eq(sum, selection.totals[selection.metric]);
	return sum;
}

static bool read_copy(const struct copy *copy, int64_t *allocations, bool *warned)
{
	AUTO(inputs_deinit) struct inputs inputs = {0};
	struct error err;

	if (!inputs_init(&inputs, &(const char *){copy->path}, 1, NULL, NULL,
			 (struct moment_options){0}, &err))
		return false;
	*warned = !inputs.complete && inputs.warning_count > 0;
	*allocations = select_total(&inputs, (struct filter){.heap = "malloc", .lines = true});
	select_total(&inputs,
		     (struct filter){.metric = METRIC_TIME, .by = GROUP_THREAD, .focus = "a"});
	return true;
}

START_TEST(every_cut_gives_what_is_whole_with_a_warning)
{
	const struct copy *copy = copy_stored_profile();
	int64_t allocations = 0;
	bool warned = false;

	ck_assert(read_copy(copy, &allocations, &warned) && !warned);
	ck_assert_int_eq(allocations, ALLOCATIONS);
	for (size_t cut = 1 + (size_t)_i; cut <= copy->size; cut += PARTS) {
		const size_t size = copy->size - cut;
		const int64_t longer = allocations;

		ck_assert_int_eq(ftruncate(copy->fd, (off_t)size), 0);
		if (read_copy(copy, &allocations, &warned))
			ck_assert_msg(warned && allocations <= longer, "cut at %zu", size);
		else
			ck_assert_uint_lt(size, PROFILE_UNIT);
	}
	ck_assert_int_eq(allocations, 0);
}
END_TEST

static size_t used_word(const struct copy *copy, unsigned *seed)
{
	for (;;) {
		const size_t at = (size_t)rand_r(seed) % (copy->size / sizeof(uint32_t));

		if (copy->words[at] != 0)
			return at;
	}
}

START_TEST(damage_is_survived)
{
	const struct copy *copy = copy_stored_profile();
	unsigned seed = 1;
	size_t readable = 0;

	for (size_t round = 0; round < DAMAGED_COPIES; round++) {
		int64_t allocations = 0;
		bool warned = false;

		ck_assert_int_gt(pwrite(copy->fd, copy->words, copy->size, 0), 0);
		for (size_t i = 0; i <= round % 8; i++) {
			const size_t at = used_word(copy, &seed);
			const uint32_t choices[] = {0, UINT32_MAX, copy->words[at] + 1,
						    copy->words[used_word(copy, &seed)]};
			const uint32_t word = choices[(size_t)rand_r(&seed) % COUNT_OF(choices)];

			ck_assert_int_gt(
				pwrite(copy->fd, &word, sizeof(word), (off_t)(at * sizeof(word))),
				0);
		}
		readable += read_copy(copy, &allocations, &warned);
	}
	ck_assert_uint_gt(readable, DAMAGED_COPIES / 2);
}
END_TEST

START_TEST(shortening_keeps_both_ends_and_whole_characters)
{
	static const char name[] = "first::\xe4\xb8\x96\xe7\x95\x8c::last";

	ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
	ck_assert_uint_eq(terminal_columns(name), 17);
	for (size_t columns = 0; columns < 20; columns++) {
		AUTO(memory_release) char *shortened = terminal_shorten(name, columns);

		ck_assert_uint_le(terminal_columns(shortened), columns);
		ck_assert_uint_ne(mbstowcs(NULL, shortened, 0), (size_t)-1);
		if (columns == 12)
			ck_assert_str_eq(shortened, "first...last");
		if (columns >= 17)
			ck_assert_str_eq(shortened, name);
	}
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("selection");

	tcase_add_loop_test(tests, every_cut_gives_what_is_whole_with_a_warning, 0, PARTS);
	tcase_add_test(tests, damage_is_survived);
	tcase_add_test(tests, shortening_keeps_both_ends_and_whole_characters);
	return run_case("selection", tests);
}
