/*
 * service KIND REQUESTS: a server on a Unix socket, and its client. Kind 0 has four preforked
 * workers that each end after a few requests, kind 1 a thread for each connection, and kind 2 loads
 * and unloads a library for each.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKERS 4
#define REQUESTS_PER_WORKER 4

enum kind {
	PREFORK,
	THREADS,
	PLUGINS
};

static const struct sockaddr_un address = {AF_UNIX, "service.sock"};
static const char request[] = "GET /orders/1234 HTTP/1.0";

static void *answer(void *connection)
{
	const int fd = (int)(long)connection;
	char line[sizeof(request)] = "";
	regex_t route;

	if (read(fd, line, sizeof(line) - 1) > 0 &&
	    regcomp(&route, "^GET /(orders|users)/[0-9]+ ", REG_EXTENDED) == 0) {
		const char found = (char)(regexec(&route, line, 0, NULL, 0) == 0);

		regfree(&route);
		if (write(fd, &found, 1) != 1)
			exit(1);
	}
	close(fd);
	return NULL;
}

static void *next_connection(int listener)
{
	return (void *)(long)accept(listener, NULL, NULL);
}

static void prefork(int listener, long requests)
{
	for (long i = 0; i < requests / REQUESTS_PER_WORKER; i++) {
		if (i >= WORKERS)
			wait(NULL);
		if (fork() != 0)
			continue;
		for (int j = 0; j < REQUESTS_PER_WORKER; j++)
			answer(next_connection(listener));
		exit(0);
	}
}

/* zlib allocates from its own code, so the stacks pass through the library. */
static void use_plugin(void)
{
	void *library = dlopen("libz.so.1", RTLD_NOW);
	unsigned char packed[100];
	unsigned long size = sizeof(packed);

	if (library == NULL)
		exit(1);
	((int (*)(void *, unsigned long *, const void *, unsigned long))dlsym(library, "compress"))(
		packed, &size, request, sizeof(request));
	dlclose(library);
}

static void run_client(long requests)
{
	long found = 0;

	for (long i = 0; i < requests; i++) {
		const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
		char reply = 0;

		if (connect(fd, (const struct sockaddr *)&address, sizeof(address)) != 0 ||
		    write(fd, request, strlen(request)) < 0 || read(fd, &reply, 1) != 1)
			exit(1);
		found += reply;
		close(fd);
	}
	printf("%ld\n", found);
	exit(0);
}

int main(int argc, char **argv)
{
	const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
	pthread_t thread;

	if (argc != 3 || bind(listener, (const struct sockaddr *)&address, sizeof(address)) != 0 ||
	    listen(listener, WORKERS) != 0)
		return 1;
	const enum kind kind = (enum kind)strtol(argv[1], NULL, 10);
	const long requests = strtol(argv[2], NULL, 10);

	if (fork() == 0)
		run_client(requests);
	if (kind == PREFORK)
		prefork(listener, requests);
	for (long i = 0; kind == THREADS && i < requests; i++)
		if (pthread_create(&thread, NULL, answer, next_connection(listener)) != 0 ||
		    pthread_detach(thread) != 0)
			return 1;
	for (long i = 0; kind == PLUGINS && i < requests; i++) {
		use_plugin();
		answer(next_connection(listener));
	}
	while (wait(NULL) > 0)
		continue;
	return 0;
}
