/* The main function of a test program that needs no fixture. */
#pragma once

#include <check.h>
#include <stdlib.h>

/* Check has a macro of that name, and base/error.h a function. */
#undef fail

static inline int run_case(const char *name, TCase *tests)
{
	Suite *suite = suite_create(name);

	tcase_set_timeout(tests, 120);
	suite_add_tcase(suite, tests);

	SRunner *runner = srunner_create(suite);

	srunner_run_all(runner, CK_NORMAL);

	const int failed = srunner_ntests_failed(runner);

	srunner_free(runner);
	return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
