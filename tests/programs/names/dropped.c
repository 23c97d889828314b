/* Under --gc-sections, the lines of `dropped` stay at address 0 and reach past the live code. */
#include <stdlib.h>

volatile int sink;
void *volatile keep;

#define TIMES_8(x) x x x x x x x x

void dropped(void) /* NOLINT(readability-function-size): its size is the point */
{
	TIMES_8(TIMES_8(TIMES_8(sink = 1; sink = 2; sink = 3; sink = 4;)))
}

__attribute__((noinline)) void live(void)
{
	keep = malloc(10); /* line: live */
	keep = NULL;
}

int main(void)
{
	live();
	return 0;
}
