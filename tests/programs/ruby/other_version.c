/* Looks like a Ruby from the future. */
#include <stdlib.h>

const int ruby_api_version[] = {9, 7, 0};
static void *volatile block;

int main(void)
{
	block = malloc(10);
	return 0;
}
