/* lookup COUNT [heap]: calls one small function with one of 64 numbers and names. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEYS 64

__attribute__((noipa)) int lookup(int key, const char *name)
{
	return key * 3 + name[0];
}

int main(int argc, char **argv)
{
	const unsigned long count = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
	char on_stack[KEYS][32];
	char(*names)[32] = argc > 2 ? malloc(sizeof(on_stack)) : on_stack;
	unsigned long sum = 0;

	for (int i = 0; i < KEYS; i++)
		snprintf(names[i], sizeof(names[i]), "/etc/name-%d.conf", i);
	for (unsigned long i = 0; i < count; i++)
		sum += (unsigned long)lookup((int)(i % KEYS), names[i % KEYS]);
	printf("%lu\n", sum);
	return 0;
}
