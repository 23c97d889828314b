/* renamed exit|kill: threads and processes that get their names after their last allocation. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void *volatile keep;
static pthread_barrier_t step;

static __attribute__((noinline)) void allocate(int count)
{
	while (count-- > 0)
		keep = malloc(8);
}

static void *work(void *own_name)
{
	allocate(own_name != NULL ? 20 : 10);
	if (own_name != NULL)
		prctl(PR_SET_NAME, own_name);
	pthread_barrier_wait(&step);
	pause();
	return NULL;
}

int main(int argc, char **argv)
{
	const int kills_itself = argc > 1 && strcmp(argv[1], "kill") == 0;
	pthread_t named, self_named;

	if (fork() == 0) {
		allocate(30);
		strcpy(argv[0], "shop: worker");
		exit(0);
	}
	wait(NULL);
	pthread_barrier_init(&step, NULL, 3);
	pthread_create(&named, NULL, work, NULL);
	pthread_create(&self_named, NULL, work, "a name of over fifteen bytes");
	pthread_barrier_wait(&step);
	pthread_setname_np(named, "uploader");
	pthread_setname_np(named, "refused, for it is too long");
	prctl(PR_SET_NAME, (const char *)8);
	prctl(PR_SET_NAME, "supervisor");
	if (kills_itself)
		raise(SIGKILL);
	return 0;
}
