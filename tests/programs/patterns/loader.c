/* loader HOW LIBRARY...: loads, runs and unloads each library in turn. */
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *how;

static void *use(void *path)
{
	void *library = strcmp(how, "dlmopen") == 0 ? dlmopen(LM_ID_NEWLM, path, RTLD_NOW)
						    : dlopen(path, RTLD_LAZY);

	if (library == NULL) {
		fprintf(stderr, "%s\n", dlerror());
		exit(1);
	}
	((void (*)(int))dlsym(library, "run"))(20);
	dlclose(library);
	return NULL;
}

static void use_in_small_thread(char *path)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 2 * PTHREAD_STACK_MIN);
	if (pthread_create(&thread, &attributes, use, path) != 0)
		exit(1);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	how = argv[1];
	for (int i = 2; i < argc; i++) {
		if (strcmp(how, "thread") == 0)
			use_in_small_thread(argv[i]);
		else
			use(argv[i]);
	}
	return 0;
}
