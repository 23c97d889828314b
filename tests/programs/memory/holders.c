/* A list, a diamond and a cycle under globals, and a block that two globals share. */
#include "memory/planted.h"

struct node {
	struct node *left, *right;
};

#define MAKER(name, size)                                                                          \
	APART static struct node *name(struct node *left, struct node *right)                      \
	{                                                                                          \
		struct node *node = calloc(1, size);                                               \
                                                                                                   \
		*node = (struct node){left, right};                                                \
		return node;                                                                       \
	}

MAKER(table_new, 4000)
MAKER(add_session, 32)
MAKER(make_value, 64)
MAKER(diamond_top, 1000)
MAKER(diamond_side, 2000)
MAKER(diamond_bottom, 30000)
MAKER(ring_link, 500)
MAKER(common, 7000)
MAKER(scratch, 9000)

struct node *volatile sessions, *volatile diamond, *volatile ring;
struct node *volatile first_owner, *volatile second_owner;

APART static void build(int count)
{
	struct node *list = NULL;

	for (int i = 0; i < count; i++)
		list = add_session(list, make_value(NULL, NULL));
	sessions = table_new(list, NULL);

	struct node *bottom = diamond_bottom(NULL, NULL);

	diamond = diamond_top(diamond_side(bottom, NULL), diamond_side(NULL, bottom));
	list = ring = ring_link(NULL, NULL);
	for (int i = 1; i < 10; i++)
		list = list->right = ring_link(list, NULL);
	list->right = ring;
	ring->left = list;
	first_owner = second_owner = common(NULL, NULL);
}

int main(int argc, char **argv)
{
	build(argc > 1 ? atoi(argv[1]) : 1000);
	wipe_stack();

	/* A copy on a stack does not take the table from its global. */
	struct node *volatile on_stack[] = {scratch(NULL, NULL), sessions};

	exit(on_stack[0] == NULL);
}
