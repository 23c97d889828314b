/* Two functions with equal code, for a linker to fold. */
#include <stdlib.h>

void *volatile kept;

__attribute__((noipa)) void new_user(void)
{
	kept = malloc(24);
}

__attribute__((noipa)) void new_order(void)
{
	kept = malloc(24);
}

int main(void)
{
	for (int i = 0; i < 100; i++)
		new_user();
	for (int i = 0; i < 3; i++)
		new_order();
	return 0;
}
