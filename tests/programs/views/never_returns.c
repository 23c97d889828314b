/* `leave` is called once and never returns, so it has no time. */
#include <stdlib.h>

__attribute__((noipa)) static void leave(void)
{
	exit(0);
}

int main(void)
{
	leave();
	return 1;
}
