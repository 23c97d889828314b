#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

#include "format/profile_append.h"
#include "os/syscall.h"
#include "os/vm.h"
#include "profile_fixture.h"
#include "writer/store.h"

#define KIB 1024U
#define LARGE (256 * KIB)
#define MIB ((uint64_t)1 << 20)

static struct store store;

/* The store is left as the file's only writer. */
static void open_store(void)
{
	ck_assert_msg(create(PATH), "%s", err.text);
	ck_assert_msg(store_init(&store, file.run.path, file.run.id, &err), "%s", err.text);
	profile_file_deinit(&file);
}

static bool trim(void)
{
	ck_assert(profile_file_open(&file, PATH, &err));
	const bool trimmed = profile_trim(file.fd);

	profile_file_deinit(&file);
	return trimmed;
}

/* Takes a chunk, and writes its ref into its last word. 0 if there is no room. */
static profile_ref take(uint32_t size)
{
	profile_ref ref = 0;
	char *chunk = (char *)store_take_chunk(&store, PROFILE_CHUNK_NODES, size, 7, &ref);

	if (chunk == NULL)
		return 0;
	memcpy(chunk + size - sizeof(ref), &ref, sizeof(ref));
	return ref;
}

static size_t take_until_full(uint32_t size)
{
	size_t count = 0;

	while (take(size) != 0)
		count++;
	return count;
}

/* Walks the file as a reader does, checks each chunk, and counts them. */
static size_t stored_chunks(void)
{
	struct profile_header header;
	size_t count = 0;

	read_at(0, &header, sizeof(header));
	for (uint64_t at = header.first_chunk; at < header.cursor;) {
		struct profile_chunk chunk;
		profile_ref mark = 0;

		read_at(at, &chunk, sizeof(chunk));
		if (chunk.type == 0) {
			at += PROFILE_UNIT;
			continue;
		}
		read_at(at + chunk.size - sizeof(mark), &mark, sizeof(mark));
		ck_assert(mark == at / PROFILE_REF_BYTES && chunk.thread == 7 && chunk.used == 0);
		ck_assert(at / PROFILE_WINDOW == (at + chunk.size - 1) / PROFILE_WINDOW);
		at += chunk.size;
		count++;
	}
	return count;
}

/* As if other processes had taken everything up to there. */
static void skip_to(uint64_t offset)
{
	store.header->first_chunk = (uint32_t)offset;
	store.header->cursor = offset;
}

START_TEST(chunks_reach_the_file_and_keep_no_descriptor)
{
	const int first_free = dup(0);

	close(first_free);
	open_store();
	for (uint32_t i = 0; i < 200; i++) {
		const profile_ref ref = take(KIB << i % 9);

		ck_assert_uint_eq(((struct profile_chunk *)store_item(&store, ref))->size,
				  KIB << i % 9);
	}
	ck_assert_uint_gt(store.header->cursor, 2 * (uint64_t)PROFILE_WINDOW);
	ck_assert_uint_ge(size_of(PATH), store.header->cursor + PROFILE_AHEAD / 2);
	ck_assert_int_eq(dup(0), first_free);
	ck_assert_uint_eq(stored_chunks(), 200);
}
END_TEST

static void *take_many(void *unused)
{
	for (uint32_t i = 0; i < 300; i++)
		take(KIB << i % 7);
	return unused;
}

START_TEST(threads_and_processes_never_share_a_chunk)
{
	pthread_t threads[3];

	open_store();
	skip_to(PROFILE_AHEAD - MIB);
	const pid_t child = fork();

	for (size_t i = 0; i < COUNT_OF(threads); i++)
		pthread_create(&threads[i], NULL, take_many, NULL);
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		pthread_join(threads[i], NULL);
	if (child == 0)
		_exit(0);
	waitpid(child, NULL, 0);
	ck_assert_uint_eq(stored_chunks(), 2 * COUNT_OF(threads) * 300);
}
END_TEST

START_TEST(far_window_is_mapped_without_the_path)
{
	open_store();
	skip_to(1000 * MIB);
	store_grow(&store, PROFILE_AHEAD);
	ck_assert_int_eq(rename(PATH, "moved"), 0);
	ck_assert_uint_ne(take(LARGE), 0);
	ck_assert_int_eq(rename("moved", PATH), 0);
	ck_assert_uint_eq(stored_chunks(), 1);
}
END_TEST

START_TEST(launcher_grows_the_file_for_a_writer_that_cannot)
{
	open_store();
	ck_assert(profile_file_open(&file, PATH, &err));
	ck_assert_int_eq(unlink(PATH), 0);
	skip_to(2 * PROFILE_AHEAD);
	ck_assert_uint_eq(take(LARGE), 0);
	profile_file_grow(&file);
	ck_assert_uint_ne(take(KIB), 0);
}
END_TEST

START_TEST(another_file_at_the_path_is_left_alone)
{
	open_store();
	ck_assert(create(PATH));
	const uint64_t size = size_of(PATH);

	ck_assert_uint_eq(take(KIB), 0);
	ck_assert_uint_eq(size_of(PATH), size);
}
END_TEST

START_TEST(limits_end_the_chunks_and_nothing_else)
{
	options.max_size = _i == 0 ? MIB : PROFILE_DEFAULT_LIMIT;
	open_store();
	limit_file_size(_i == 1 ? MIB : RLIM_INFINITY);
	const size_t large = take_until_full(LARGE);
	const size_t small = take_until_full(64 * KIB);

	limit_file_size(RLIM_INFINITY);
	ck_assert_uint_eq(large, 3);
	/* The last eighth of --max-size is kept for records. */
	ck_assert_uint_eq(small, _i == 0 ? 1 : 3);
	ck_assert_uint_eq(size_of(PATH), MIB);
	ck_assert_uint_eq(stored_chunks(), large + small);
}
END_TEST

static const struct refusal_case {
	unsigned call, cause;
	bool gives_chunk;
} refusals[] = {
	{SYS_openat, EACCES, false},  {SYS_pwrite64, ENOSPC, false}, {SYS_prlimit64, EPERM, false},
	{SYS_madvise, EFAULT, false}, {SYS_madvise, ENOMEM, false},  {SYS_madvise, EINVAL, true},
	{SYS_madvise, EPERM, true},   {SYS_mremap, EPERM, true},     {SYS_munmap, EPERM, true},
};

START_TEST(refused_call_gives_a_chunk_or_null)
{
	int status = 0;

	open_store();
	skip_to(2 * PROFILE_AHEAD);
	if (fork() == 0) {
		refuse(refusals[_i].call, refusals[_i].cause);
		_exit(take(LARGE) != 0 ? 1 : 0);
	}
	wait(&status);
	ck_assert(WIFEXITED(status));
	ck_assert_int_eq(WEXITSTATUS(status), refusals[_i].gives_chunk);
	ck_assert_uint_eq(store.header->cursor,
			  2 * PROFILE_AHEAD + (refusals[_i].gives_chunk ? LARGE : 0));
	ck_assert_uint_eq(stored_chunks(), refusals[_i].gives_chunk);
}
END_TEST

START_TEST(window_that_cannot_be_mapped_gives_null)
{
	open_store();
	skip_to(2 * PROFILE_AHEAD);
	store_grow(&store, PROFILE_AHEAD);
	ck_assert_int_eq(unlink(PATH), 0);
	refuse(SYS_mremap, ENOMEM);
	ck_assert_uint_eq(take(KIB), 0);
}
END_TEST

/* A page past the end of the file faults as one on a full disk does. */
START_TEST(missing_blocks_raise_no_signal_and_may_come_back)
{
	open_store();
	ck_assert_uint_ne(take(KIB), 0);
	store.cannot_populate = _i == 1;
	ck_assert_int_eq(truncate(PATH, LARGE / 2), 0);
	ck_assert_uint_eq(take(LARGE), 0);
	ck_assert_int_eq(truncate(PATH, (off_t)store.header->file_size), 0);
	for (int attempts = 0; take(LARGE) == 0; attempts++)
		ck_assert_int_lt(attempts, 1000);
	ck_assert_uint_eq(stored_chunks(), 2);
}
END_TEST

START_TEST(only_its_own_run_is_joined)
{
	ck_assert(create(PATH));
	ck_assert(!store_init(&store, file.run.path, file.run.id + 1, &err));
	ck_assert_int_eq(errno, ESTALE);
	ck_assert_int_eq(symlink(PATH, "link"), 0);
	ck_assert(!store_init(&store, "link", file.run.id, &err));
	ck_assert_int_eq(ftruncate(file.fd, sizeof(struct profile_header)), 0);
	ck_assert(!store_init(&store, file.run.path, file.run.id, &err));
	ck_assert_ptr_null(store.header);
}
END_TEST

START_TEST(lock_lasts_until_the_store_closes)
{
	open_store();
	const profile_ref ref = take(KIB);
	struct profile_chunk *chunk = store_item(&store, ref);
	struct profile_chunk stored;

	ck_assert(!trim());
	ck_assert(store_close(&store));
	ck_assert(trim());
	ck_assert_uint_eq(size_of(PATH), store.header->cursor);
	ck_assert_uint_eq(take(KIB), 0);
	chunk->used = 8;
	read_at((uint64_t)ref * PROFILE_REF_BYTES, &stored, sizeof(stored));
	ck_assert_uint_eq(stored.used, 8);
}
END_TEST

START_TEST(late_writes_harm_nothing_and_a_trimmed_file_grows_again)
{
	open_store();
	const uint64_t run_id = store.header->run_id;
	struct profile_chunk *chunk = store_item(&store, take(KIB));

	store_deinit(&store);
	ck_assert(trim());
	chunk->used = 8;
	memset(&store, 0, sizeof(store));
	ck_assert(store_init(&store, file.run.path, run_id, &err));
	ck_assert_uint_ne(take(LARGE), 0);
	ck_assert_uint_eq(stored_chunks(), 2);
}
END_TEST

START_TEST(writer_without_a_lock_is_never_trimmed)
{
	ck_assert(create(PATH));
	if (fork() == 0) {
		refuse(SYS_flock, ENOLCK);
		_exit(store_init(&store, file.run.path, file.run.id, &err) && take(KIB) != 0 ? 0
											     : 1);
	}
	wait(NULL);
	ck_assert_uint_eq(stored_chunks(), 1);
	ck_assert(!profile_trim(file.fd));
}
END_TEST

START_TEST(pieces_that_a_fork_wipes_share_pages_and_no_bytes)
{
	static const size_t sizes[] = {4, 200, 3900, 64, PAGE_BYTES, 1, 5000, 8};
	char *pieces[COUNT_OF(sizes)];
	int status;

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		pieces[i] = vm_map_wiped_on_fork(sizes[i]);
		ck_assert_ptr_null(memchr(pieces[i], 1, sizes[i]));
		memset(pieces[i], 1, sizes[i]);
	}
	ck_assert_uint_eq((uintptr_t)pieces[0] / PAGE_BYTES, (uintptr_t)pieces[1] / PAGE_BYTES);
	if (fork() == 0) {
		for (size_t i = 0; i < COUNT_OF(sizes); i++)
			if (memchr(pieces[i], 1, sizes[i]) != NULL)
				_exit(1);
		_exit(0);
	}
	wait(&status);
	ck_assert_int_eq(status, 0);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("store");

	tcase_add_test(tests, chunks_reach_the_file_and_keep_no_descriptor);
	tcase_add_test(tests, threads_and_processes_never_share_a_chunk);
	tcase_add_test(tests, far_window_is_mapped_without_the_path);
	tcase_add_test(tests, launcher_grows_the_file_for_a_writer_that_cannot);
	tcase_add_test(tests, another_file_at_the_path_is_left_alone);
	tcase_add_loop_test(tests, limits_end_the_chunks_and_nothing_else, 0, 2);
	tcase_add_loop_test(tests, refused_call_gives_a_chunk_or_null, 0, COUNT_OF(refusals));
	tcase_add_test(tests, window_that_cannot_be_mapped_gives_null);
	tcase_add_loop_test(tests, missing_blocks_raise_no_signal_and_may_come_back, 0, 2);
	tcase_add_test(tests, only_its_own_run_is_joined);
	tcase_add_test(tests, lock_lasts_until_the_store_closes);
	tcase_add_test(tests, late_writes_harm_nothing_and_a_trimmed_file_grows_again);
	tcase_add_test(tests, writer_without_a_lock_is_never_trimmed);
	tcase_add_test(tests, pieces_that_a_fork_wipes_share_pages_and_no_bytes);
	return run_in_directory("store", tests);
}
