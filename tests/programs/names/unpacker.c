/* unpacker unlink|memfd LIBRARY: loads a copy of a library that is soon gone, and exits at once. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const int in_memory = argc == 3 && strcmp(argv[1], "memfd") == 0;
	char path[64] = "./unpacked.so";
	const int from = open(argv[2], O_RDONLY);
	const int to = in_memory ? memfd_create("plugin", 0) : creat(path, 0700);

	if (in_memory)
		snprintf(path, sizeof(path), "/proc/self/fd/%d", to);
	if (sendfile(to, from, NULL, 1 << 30) <= 0)
		return 1;
	void *library = dlopen(path, RTLD_NOW);

	close(to);
	unlink(path);
	if (library == NULL)
		return 2;
	((void (*)(void))dlsym(library, "plugin_run"))();
	return 0;
}
