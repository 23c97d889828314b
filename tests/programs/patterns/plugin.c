/* A library with a constructor that calls its functions. -DIFUNC makes `pick` an IFUNC. */
#include "tally.h"

COUNTED(, serve)
COUNTED(static, helper)

#ifdef IFUNC
TALLY(picks, "pick")

static APART long pick_slow(void)
{
	return -1;
}

static APART long pick_fast(void)
{
	return ++picks;
}

/* Reading this before relocation would give a wild address. */
static long (*volatile choices[])(void) = {pick_slow, pick_fast};

static long (*choose(void))(void)
{
	return choices[1];
}

long pick(void) __attribute__((ifunc("choose")));
#else
COUNTED(, pick)
#endif

__attribute__((constructor)) static void begin(void)
{
	serve();
	pick();
}

void run(int times)
{
	REPEAT(times) serve(), helper(), pick();
}

/* Another namespace has a stdout of its own, which nobody else flushes. */
__attribute__((destructor(101))) static void flush(void)
{
	fflush(stdout);
}
