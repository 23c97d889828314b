/* A profile in a directory of its own, and ways to make the system refuse things. */
#pragma once

#include <check.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Check has a macro of that name. */
#undef fail
#include "format/profile_file.h"

#define PATH "run.tprof"

static char directory[] = "/tmp/trapprof-test-XXXXXX";
static struct options options;
static struct profile_file file;
static struct error err;

static bool create(const char *path)
{
	static char *const command[] = {"app", "two words", NULL};

	return profile_file_create(&file, path, &options, command, PROFILE_LAUNCHED, &err);
}

/* Removes every entry, and returns how many there were. */
static int empty_directory(void)
{
	DIR *entries = opendir(directory);
	int count = 0;

	if (entries == NULL)
		return -1;
	for (const struct dirent *entry; (entry = readdir(entries)) != NULL;)
		count += unlinkat(dirfd(entries), entry->d_name, 0) == 0;
	closedir(entries);
	return count;
}

static void prepare(void)
{
	empty_directory();
	options_init(&options);
	ck_assert_msg(options_finish(&options, &err), "%s", err.text);
}

static inline uint64_t size_of(const char *path)
{
	struct stat status;

	ck_assert_int_eq(stat(path, &status), 0);
	return (uint64_t)status.st_size;
}

static inline void read_at(uint64_t offset, void *bytes, size_t size)
{
	const int fd = open(PATH, O_RDONLY);

	ck_assert_int_eq(pread(fd, bytes, size, (off_t)offset), (ssize_t)size);
	close(fd);
}

/* From now on the system call fails with `cause`, in this test's process. */
static inline void refuse(unsigned number, unsigned cause)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | cause),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = {COUNT_OF(code), code};

	ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

/* Check's own messages go to a file too: lift the limit before asserting anything. */
static inline void limit_file_size(rlim_t bytes)
{
	struct rlimit limit;

	getrlimit(RLIMIT_FSIZE, &limit);
	limit.rlim_cur = MIN_OF(bytes, limit.rlim_max);
	setrlimit(RLIMIT_FSIZE, &limit);
}

static int run_in_directory(const char *name, TCase *tests)
{
	Suite *suite = suite_create(name);

	if (mkdtemp(directory) == NULL || chdir(directory) != 0)
		return EXIT_FAILURE;
	tcase_add_checked_fixture(tests, prepare, NULL);
	tcase_set_timeout(tests, 120);
	suite_add_tcase(suite, tests);
	SRunner *runner = srunner_create(suite);

	srunner_set_fork_status(runner, CK_FORK);
	srunner_run_all(runner, CK_NORMAL);
	const int failed = srunner_ntests_failed(runner);

	empty_directory();
	rmdir(directory);
	srunner_free(runner);
	return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
