#include <string.h>

#include "format/profile_append.h"
#include "profile_fixture.h"

static struct profile_header stored_header(void)
{
	struct profile_header header;

	read_at(0, &header, sizeof(header));
	return header;
}

static void write_text(const char *path, const char *text)
{
	const int fd = open(path, O_WRONLY | O_CREAT, 0644);

	ck_assert_int_eq(write(fd, text, strlen(text)), (ssize_t)strlen(text));
	close(fd);
}

START_TEST(default_name_is_safe_to_paste)
{
	char name[NAME_MAX + 1];

	profile_default_name(name, "/usr/bin/lua5.4", 12);
	ck_assert_str_eq(name, "trapprof.lua5.4.12.tprof");
	profile_default_name(name, "a b;$\033c", 1);
	ck_assert_str_eq(name, "trapprof.a_b___c.1.tprof");
	profile_default_name(name, "", 1);
	ck_assert_str_eq(name, "trapprof.program.1.tprof");
}
END_TEST

START_TEST(run_variable_reads_back)
{
	const struct profile_id run = {0x0123456789abcdef, "/a:b/c d"};
	struct profile_id parsed;
	char entry[PROFILE_RUN_ENTRY_BYTES];

	profile_id_format(&run, entry);
	ck_assert_str_eq(entry, "TRAPPROF_RUN=0123456789abcdef:/a:b/c d");
	ck_assert(profile_id_parse(&parsed, strchr(entry, '=') + 1, &err));
	ck_assert_uint_eq(parsed.id, run.id);
	ck_assert_str_eq(parsed.path, run.path);
}
END_TEST

START_TEST(bad_run_variables_are_refused)
{
	static char too_long[2 * PATH_MAX] = "0123456789abcdef:";
	const char *const values[] = {"", "1:/a", "0123456789abcdef", "0123456789abcdef:a",
				      too_long};
	struct profile_id parsed;

	memset(too_long + strlen(too_long), '/', PATH_MAX);
	for (size_t i = 0; i < COUNT_OF(values); i++)
		ck_assert(!profile_id_parse(&parsed, values[i], &err));
}
END_TEST

START_TEST(header_describes_the_run)
{
	char command[sizeof("app\0two words")];
	struct stat status;

	umask(0277);
	options.paused = true;
	options.depth = 17;
	ck_assert_msg(create(PATH), "%s", err.text);
	const struct profile_header header = stored_header();

	ck_assert_mem_eq(header.magic, PROFILE_MAGIC, sizeof(header.magic));
	ck_assert_uint_eq(header.run_id, file.run.id);
	ck_assert_uint_eq(header.flags, PROFILE_LAUNCHED | PROFILE_WINDOWED | PROFILE_NEVER_ON);
	ck_assert_uint_eq(header.depth, 17);
	ck_assert_uint_eq(header.cursor, size_of(PATH));
	ck_assert_uint_eq(header.command_size, sizeof(command));
	read_at(sizeof(header) + header.options_size, command, sizeof(command));
	ck_assert_mem_eq(command, "app\0two words", sizeof(command));
	ck_assert_int_eq(stat(file.run.path, &status), 0);
	ck_assert_uint_eq(status.st_mode & 0777, 0600);
	ck_assert_int_eq(file.run.path[0], '/');
}
END_TEST

START_TEST(older_file_is_replaced_not_truncated)
{
	write_text(PATH, "older");
	ck_assert_int_eq(link(PATH, "other name"), 0);
	ck_assert(create(PATH));
	ck_assert_uint_eq(size_of("other name"), strlen("older"));
	ck_assert_uint_eq(stored_header().run_id, file.run.id);
}
END_TEST

START_TEST(links_and_special_files_are_refused)
{
	write_text("victim", "precious");
	ck_assert_int_eq(symlink("victim", "link"), 0);
	ck_assert_int_eq(symlink("absent", "dangling"), 0);
	ck_assert_int_eq(mkfifo("pipe", 0600), 0);
	ck_assert(!create("link"));
	ck_assert_ptr_nonnull(strstr(err.text, "symbolic link"));
	ck_assert(!create("dangling"));
	ck_assert(!create("pipe"));
	ck_assert(!create("."));
	ck_assert(!create("absent/file"));
	ck_assert_int_eq(errno, ENOENT);
	ck_assert_uint_eq(size_of("victim"), strlen("precious"));
	ck_assert_int_eq(empty_directory(), 4);
}
END_TEST

static const unsigned needed_calls[] = {SYS_getcwd, SYS_pwrite64, SYS_rename};

START_TEST(failure_keeps_the_older_file)
{
	write_text(PATH, "older");
	refuse(needed_calls[_i], ENOSPC);
	ck_assert(!create(PATH));
	ck_assert_int_eq(errno, ENOSPC);
	ck_assert_ptr_nonnull(strstr(err.text, "No space"));
	ck_assert_uint_eq(size_of(PATH), strlen("older"));
	ck_assert_int_eq(empty_directory(), 1);
}
END_TEST

static const unsigned optional_calls[] = {SYS_getrandom, SYS_flock, SYS_fchmod};

START_TEST(some_calls_may_fail)
{
	refuse(optional_calls[_i], ENOSYS);
	ck_assert(create(PATH));
	ck_assert_uint_ne(stored_header().run_id, 0);
}
END_TEST

START_TEST(file_size_limit_raises_no_signal)
{
	limit_file_size(100);
	const bool created = create(PATH);

	limit_file_size(RLIM_INFINITY);
	ck_assert(!created);
	ck_assert_ptr_nonnull(strstr(err.text, "too large"));
}
END_TEST

START_TEST(chunk_is_appended_at_the_cursor)
{
	struct profile_chunk chunk;
	char items[sizeof("names")];

	ck_assert(create(PATH));
	const uint64_t offset = stored_header().cursor;

	ck_assert(profile_file_append(&file, PROFILE_CHUNK_NAMES, "names", sizeof(items), &err));
	read_at(offset, &chunk, sizeof(chunk));
	read_at(offset + PROFILE_CHUNK_HEAD, items, sizeof(items));
	ck_assert_uint_eq(chunk.type, PROFILE_CHUNK_NAMES);
	ck_assert_uint_eq(chunk.used, sizeof(items));
	ck_assert_str_eq(items, "names");
	ck_assert_uint_eq(stored_header().cursor, offset + chunk.size);
	ck_assert_uint_eq(size_of(PATH), offset + chunk.size);
	ck_assert_uint_eq(stored_header().file_size, offset + chunk.size);
	refuse(SYS_pwrite64, ENOSPC);
	ck_assert(!profile_file_append(&file, PROFILE_CHUNK_NAMES, "names", sizeof(items), &err));
	ck_assert_uint_eq(stored_header().cursor, offset + chunk.size);
}
END_TEST

START_TEST(trim_yields_to_another_writer)
{
	struct profile_file other;

	ck_assert(create(PATH));
	ck_assert_int_eq(ftruncate(file.fd, PROFILE_WINDOW), 0);
	ck_assert(profile_file_open(&other, PATH, &err));
	ck_assert(!profile_trim(file.fd));
	ck_assert(!profile_trim(other.fd));
	ck_assert_uint_eq(size_of(PATH), PROFILE_WINDOW);
	profile_file_deinit(&other);
	ck_assert(profile_trim(file.fd));
	ck_assert_uint_eq(size_of(PATH), stored_header().cursor);
}
END_TEST

START_TEST(only_a_profile_opens)
{
	write_text(PATH, "text");
	ck_assert(!profile_file_open(&file, PATH, &err));
	ck_assert_ptr_nonnull(strstr(err.text, "not a profile"));
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("file");

	tcase_add_test(tests, default_name_is_safe_to_paste);
	tcase_add_test(tests, run_variable_reads_back);
	tcase_add_test(tests, bad_run_variables_are_refused);
	tcase_add_test(tests, header_describes_the_run);
	tcase_add_test(tests, older_file_is_replaced_not_truncated);
	tcase_add_test(tests, links_and_special_files_are_refused);
	tcase_add_loop_test(tests, failure_keeps_the_older_file, 0, COUNT_OF(needed_calls));
	tcase_add_loop_test(tests, some_calls_may_fail, 0, COUNT_OF(optional_calls));
	tcase_add_test(tests, file_size_limit_raises_no_signal);
	tcase_add_test(tests, chunk_is_appended_at_the_cursor);
	tcase_add_test(tests, trim_yields_to_another_writer);
	tcase_add_test(tests, only_a_profile_opens);
	return run_in_directory("profile_file", tests);
}
