/*
 * The compiler's own loop at an entry: a walk to the end of a list.
 * cflags: -Os
 */
#include "assembly.h"

struct link {
	struct link *next;
};

OPAQUE IN_REGISTERS struct link *target(struct link *link)
{
	while (link->next != NULL)
		link = link->next;
	return link;
}

int main(void)
{
	struct link links[] = {{&links[1]}, {&links[2]}, {&links[3]}, {NULL}};

	for (int i = 0; i < TIMES; i++)
		CHECK(target(&links[i % 4]) == &links[3]);
	expect_from_main(target, TIMES);
}
