/* Clones and pieces as a compiler names them, spelled out so that they always exist. */
#include "tally.h"

#define NAMED(symbol) __asm__(symbol)

TALLY(scales, "scale")
TALLY(jumps, "jumps_on")
TALLY(calls, "calls_on")
TALLY(heads, "headless")
TALLY(chills, "chill")

static char pool[64];
static volatile long side_effect;

static APART void scale(void)
{
	scales++;
}

static void scale_by_two(void) NAMED("scale.constprop.0");
static APART void scale_by_two(void)
{
	scales++;
}

static void scale_scalar(void) NAMED("scale.isra.0");
static APART void scale_scalar(void)
{
	scales++;
}

static void jumps_on_rest(void) NAMED("jumps_on.part.0");
static APART void jumps_on_rest(void)
{
	side_effect++;
}

APART void jumps_on(void)
{
	if (jumps++ % 2 == 0)
		jumps_on_rest();
}

static void calls_on_rest(void) NAMED("calls_on.part.0");
static APART void calls_on_rest(void)
{
	side_effect++;
}

APART void calls_on(void)
{
	calls_on_rest();
	calls++;
}

/* Its head was inlined everywhere, so this part is all that is left. */
static void headless_rest(void) NAMED("headless.part.0");
static APART void headless_rest(void)
{
	heads++;
}

static APART void often(void)
{
	side_effect++;
}

static __attribute__((cold)) APART void rarely(void)
{
	side_effect++;
}

/* It has a frame, by which its .cold part is known in a stripped file. */
APART long chill(void)
{
	volatile long room[4] = {0};

	often();
	if (chills++ % 2 == 0) {
		rarely();
		rarely();
	}
	return side_effect + room[0];
}

static void *grab_clone(size_t size) NAMED("grab.constprop.0");
static APART void *grab_clone(size_t size)
{
	return &pool[size % sizeof(pool)];
}

int main(void)
{
	REPEAT(3) scale();
	REPEAT(5) scale_by_two();
	REPEAT(7) scale_scalar();
	REPEAT(10) jumps_on();
	REPEAT(12) calls_on();
	/* As a caller does that has inlined the head. */
	REPEAT(2) jumps++, jumps_on_rest(), calls++, calls_on_rest();
	REPEAT(14) headless_rest();
	REPEAT(16) chill();
	REPEAT(4) grab_clone(24);
	return 0;
}
