#include "launch/descriptors.h"

#include <fcntl.h>
#include <paths.h>
#include <unistd.h>

void descriptors_fill_standard(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open(_PATH_DEVNULL, O_RDONLY | O_CLOEXEC) < 0)
			return;
}

void descriptors_close_others(int kept, int also_kept, bool keep_output)
{
	const int null = open(_PATH_DEVNULL, O_RDWR);
	const int last = MAX_OF(kept, also_kept);

	(void)dup2(null, STDIN_FILENO);
	if (!keep_output)
		(void)dup2(null, STDOUT_FILENO);
	for (int fd = STDERR_FILENO + 1; fd < last; fd++)
		if (fd != kept && fd != also_kept)
			close(fd);
	closefrom(last + 1);
}
