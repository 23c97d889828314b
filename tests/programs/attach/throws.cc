// Throws through timed calls and allocators on command. It answers each command with a line.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <ucontext.h>
#include <unistd.h>

static ucontext_t outside, fiber;
static void *volatile block;
static char line[64];

static bool next_command()
{
	dprintf(1, "%d\n", getpid());
	memset(line, 0, sizeof(line));
	return read(0, line, sizeof(line) - 1) > 0;
}

static void nothing()
{
}

static void await_command()
{
	next_command();
}

static void suspend()
{
	swapcontext(&fiber, &outside);
}

extern "C" __attribute__((noipa)) void thrower(void (*first)())
{
	first();
	throw 7;
}

static void catch_from(void (*first)())
{
	try {
		thrower(first);
		abort();
	} catch (int) {
	}
}

static void in_fiber()
{
	catch_from(suspend);
}

static void exhaust()
{
	static volatile size_t huge = size_t(-1) - 4096;

	try {
		block = operator new(huge);
		abort();
	} catch (const std::bad_alloc &) {
	}
}

int main()
{
	static char stack[1 << 17];

	while (next_command()) {
		if (strcmp(line, "throw\n") == 0) {
			catch_from(nothing);
			exhaust();
		} else if (strcmp(line, "enter\n") == 0) {
			catch_from(await_command);
		} else if (strcmp(line, "park\n") == 0) {
			getcontext(&fiber);
			fiber.uc_stack = {stack, 0, sizeof(stack)};
			fiber.uc_link = &outside;
			makecontext(&fiber, in_fiber, 0);
			swapcontext(&outside, &fiber);
		} else if (strcmp(line, "resume\n") == 0) {
			swapcontext(&outside, &fiber);
		}
	}
}
