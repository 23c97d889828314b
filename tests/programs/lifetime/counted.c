/* Calls the target as often as its argument says, and copies its input to its output. */
#include "hazards/target.h"

int main(int argc, char **argv)
{
	caller(atol(argv[1]));
	for (int byte; (byte = getchar()) != EOF;)
		putchar(byte);
}
