/* Frees that come after main, and a fork. Only by_leak and by_child leave anything behind. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "allocators/books.h"

#define MAKER(name, size)                                                                          \
	APART static void *by_##name()                                                             \
	{                                                                                          \
		void *volatile block = malloc(size);                                               \
		return block;                                                                      \
	}

MAKER(leak, 100)
MAKER(child, 200)
MAKER(parent, 300)
MAKER(exit_handler, 400)
MAKER(destructor_function, 500)
MAKER(static_object, 600)
MAKER(thread_local_object, 700)
MAKER(thread_key, 800)
MAKER(library_destructor, 900)

struct Holder {
	void *block;
	~Holder()
	{
		free(block);
	}
};

static Holder static_object{by_static_object()};

#ifdef LIBRARY
static void *library_block = by_library_destructor();

__attribute__((destructor)) static void unload()
{
	free(library_block);
}
#else
static thread_local Holder thread_object;
static void *blocks[2];

__attribute__((destructor)) static void after_main()
{
	free(blocks[1]);
}

static void *thread_main(void *)
{
	pthread_key_t key;

	pthread_key_create(&key, free);
	pthread_setspecific(key, by_thread_key());
	thread_object.block = by_thread_local_object();
	return nullptr;
}

int main()
{
	void *shared = by_parent();
	pthread_t thread;

	by_leak();
	blocks[0] = by_exit_handler();
	blocks[1] = by_destructor_function();
	thread_object.block = by_thread_local_object();
	(void)atexit([] { free(blocks[0]); });
	pthread_create(&thread, nullptr, thread_main, nullptr);
	pthread_join(thread, nullptr);

	/* Both free the parent's block, and both run every exit handler. */
	const pid_t child = fork();

	free(shared);
	if (child == 0)
		by_child();
	else
		waitpid(child, nullptr, 0);
}
#endif
