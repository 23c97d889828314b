/* Calls with arguments and results for SPECs to ask about. The first argument picks a scene. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define OPAQUE __attribute__((noipa))
#define PAGE 4096

struct request {
	int status;
	short port;
	signed char level;
	const char *path;
};

int mode;
static struct request special;
static jmp_buf escape;

OPAQUE int classify(int number, long scale)
{
	return number % 4 == 0 ? -2 : number * (int)scale;
}

OPAQUE long eighth(long a, long b, long c, long d, long e, long f, long g, long h)
{
	return a + b + c + d + e + f + g + h;
}

/* It overwrites its argument, as strtok does. */
OPAQUE int consume(char *text)
{
	const int length = (int)strlen(text);

	memset(text, '?', (size_t)length);
	return length;
}

OPAQUE const char *serve(const struct request *request)
{
	return request->status == 200 ? "fine" : "broken";
}

OPAQUE int ignore(const void *address)
{
	return address != NULL;
}

OPAQUE int descend(int depth, const char *name)
{
	if (depth < 0)
		longjmp(escape, 1);
	const int below = depth > 0 ? descend(depth - 1, depth % 2 ? "even" : "odd") : 0;

	__asm__ volatile("" : : "r"(name));
	return below + 1;
}

static void plain(void)
{
	struct request *request = malloc(sizeof(*request));

	for (int i = 0; i < 1000; i++) {
		char text[16];

		mode = i % 3;
		classify(i - 100, 3);
		eighth(1, 2, 3, 4, 5, 6, 7, i % 2);
		snprintf(text, sizeof(text), "%s.%s", i % 5 ? "a b" : "long", i % 2 ? "c" : "so");
		consume(text);
		*request = (struct request){i % 10 ? 200 : -404, 8080, -1, i % 10 ? "/" : "/lost"};
		serve(i % 100 == 99 ? &special : request);
	}
}

static void many_keys(void)
{
	for (int i = 0; i < 1000000; i++)
		classify(i, 1);
}

static char *map_pages(int count)
{
	return mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* Seven addresses that are bad for a string, then three that are good. */
static void *bad_addresses(void *unused)
{
	static char in_data[2 * PAGE] __attribute__((aligned(PAGE)));
	char *pages = map_pages(3);
	char *in_heap = aligned_alloc(PAGE, PAGE);

	memset(pages, 'x', 2 * PAGE);
	mprotect(pages + 2 * PAGE, PAGE, PROT_NONE);
	mprotect(in_data, PAGE, PROT_NONE);
	mprotect(in_heap, PAGE, PROT_NONE);
	ignore(NULL);
	ignore((void *)8);
	ignore((void *)-1);
	ignore(pages + 2 * PAGE);
	ignore(pages + 2 * PAGE - 3);
	ignore(in_data);
	ignore(in_heap);
	ignore(pages);
	strcpy(pages + PAGE - 3, "across");
	ignore(pages + PAGE - 3);
	strcpy(pages + 2 * PAGE - 9, "the last");
	ignore(pages + 2 * PAGE - 9);
	mprotect(in_heap, PAGE, PROT_READ | PROT_WRITE);
	return unused;
}

static volatile bool is_done;

static void *flicker(void *page)
{
	while (!is_done) {
		mprotect(page, PAGE, PROT_NONE);
		mprotect(page, PAGE, PROT_READ);
	}
	return NULL;
}

/* Another thread takes the page away while the string in it is being read. */
static void race(void)
{
	char *page = map_pages(1);
	pthread_t thread;

	memset(page, 'x', 200);
	pthread_create(&thread, NULL, flicker, page);
	for (int i = 0; i < 50000; i++)
		ignore(page);
	is_done = true;
	pthread_join(thread, NULL);
}

static void markup(void)
{
	static const char *const texts[] = {"</script><img src=x>", "\033[2J\n;a\xff", "other", "",
					    "say \"%s\" \\"};

	for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++)
		ignore(texts[i]);
}

static void on_signal(int number)
{
	descend(1, number ? "signal" : "");
}

static ucontext_t main_context, fiber_context;

OPAQUE int pause_in(const char *name, ucontext_t *from, ucontext_t *to)
{
	swapcontext(from, to);
	return name[0];
}

static void fiber(void)
{
	for (;;)
		pause_in("fiber", &fiber_context, &main_context);
}

/* Deep recursion, calls that never return, and calls that return out of order. */
static void returns(void)
{
	static char stack[1 << 16];

	descend(199, "odd");
	for (volatile int i = 0; i < 100; i++)
		if (setjmp(escape) == 0)
			descend(-1, "lost");
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	getcontext(&fiber_context);
	fiber_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
	makecontext(&fiber_context, fiber, 0);
	for (int i = 0; i < 100; i++)
		pause_in("main", &main_context, &fiber_context);
}

static void *shared_keys(void *unused)
{
	for (int i = 0; i < 9000; i++)
		classify(i % 900, 1);
	return unused;
}

static void in_threads(void *(*work)(void *), int count)
{
	pthread_t threads[4];

	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";

	if (strcmp(scene, "many") == 0)
		many_keys();
	else if (strcmp(scene, "bad") == 0)
		bad_addresses(NULL);
	else if (strcmp(scene, "bad-in-thread") == 0)
		in_threads(bad_addresses, 1);
	else if (strcmp(scene, "race") == 0)
		race();
	else if (strcmp(scene, "markup") == 0)
		markup();
	else if (strcmp(scene, "returns") == 0)
		returns();
	else if (strcmp(scene, "threads") == 0)
		in_threads(shared_keys, 4);
	else
		plain();
	puts("done");
	return 0;
}
