/*
 * Runs a script in an embedded Python, twice over. Usage: embedder SCRIPT [LIBPYTHON]
 * Given the library, it loads that itself.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void *volatile kept;

__attribute__((noinline)) static void after_python(void)
{
	for (int i = 0; i < 100; i++) {
		kept = calloc(1, 64 + 8 * (size_t)i);
		free(kept);
	}
}

int main(int argc, char **argv)
{
	void *python = dlopen(argc > 2 ? argv[2] : NULL, RTLD_NOW | RTLD_GLOBAL);
	void (*initialize)(void) = dlsym(python, "Py_Initialize");
	int (*run_file)(FILE *, const char *, int, void *) =
		dlsym(python, "PyRun_SimpleFileExFlags");
	int (*finalize)(void) = dlsym(python, "Py_FinalizeEx");

	for (int i = 0; i < 2; i++) {
		initialize();
		if (run_file(fopen(argv[1], "r"), argv[1], 1, NULL) != 0 || finalize() != 0)
			return 1;
		after_python();
	}
	return 0;
}
