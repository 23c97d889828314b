#include "symbolize/debuginfod_client.h"

#include "util/xalloc.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Loaded on demand, as libdw does: it brings curl and a TLS library, which would slow every start.
 */
struct debuginfod {
	debuginfod_client *client; /* NULL if there is no library, or no server */
	__typeof__(debuginfod_find_debuginfo) *find;
	__typeof__(debuginfod_end) *end;
};

bool debuginfod_has_servers(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	return urls != NULL && urls[strspn(urls, " ")] != '\0';
}

struct debuginfod *debuginfod_new(void)
{
	struct debuginfod *debuginfod = NEW_ARRAY(struct debuginfod, 1);
	void *library = debuginfod_has_servers() ? dlopen("libdebuginfod.so.1", RTLD_NOW) : NULL;

	if (library != NULL) {
		__typeof__(debuginfod_begin) *begin = dlsym(library, "debuginfod_begin");

		debuginfod->find = dlsym(library, "debuginfod_find_debuginfo");
		debuginfod->end = dlsym(library, "debuginfod_end");
		debuginfod->client = memory_checked(begin());
	}
	return debuginfod;
}

void debuginfod_free(struct debuginfod *debuginfod)
{
	if (debuginfod != NULL && debuginfod->client != NULL)
		debuginfod->end(debuginfod->client);
	free(debuginfod);
}

char *debuginfod_fetch(struct debuginfod *debuginfod, struct build_id id, char **problem)
{
	char *path = NULL;

	if (debuginfod->client == NULL) {
		if (debuginfod_has_servers() && *problem == NULL)
			*problem =
				memory_format("debuginfod was not asked, since libdebuginfod.so.1 "
					      "cannot be loaded; install libdebuginfod1 (Debian) "
					      "or elfutils-debuginfod-client (Fedora)");
		return NULL;
	}
	const int fd = debuginfod->find(debuginfod->client, id.bytes, (int)id.size, &path);

	if (fd >= 0) {
		close(fd);
		return path;
	}
	if (fd != -ENOENT && *problem == NULL)
		*problem = memory_format("debuginfod failed: %s; check " DEBUGINFOD_URLS_ENV_VAR,
					 strerror(-fd));
	return NULL;
}
