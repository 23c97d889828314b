/* Grows the tree from its root, always by the widest branch that is not yet in it. */
#include "report/export/flame_tree.h"

#include "util/xalloc.h"

#include <stdlib.h>

struct branch {
	struct flame_box box;
	uint32_t origin; /* top down: its node; bottom up: the first of its stacks */
};

struct grower {
	const struct selection *selection;
	enum metric metric;
	struct branch *waiting; /* a binary heap, widest first */
	size_t waiting_count, waiting_room;

	struct flame_box *of_node; /* top down */

	/* Bottom up. A stack is in the list of one branch at a time. */
	uint32_t *next_stack;
	uint32_t *next_node;     /* by stack: the frame that comes next on its way out */
	struct branch *of_frame; /* the callers of the branch that is being split */
	uint32_t *callers;       /* the frames in use there */
};

static void box_add(struct flame_box *sum, struct flame_box part)
{
	sum->now = value_add(sum->now, part.now);
	sum->base = value_add(sum->base, part.base);
	sum->width = value_add(sum->width, part.width);
}

static struct flame_box box_of_stack(const struct grower *grower, uint32_t stack)
{
	const int64_t *bases = grower->selection->base_values[grower->metric];
	int64_t base = bases != NULL ? bases[stack] : 0;
	int64_t now = value_add(grower->selection->values[grower->metric][stack], base);

	return (struct flame_box){.now = now, .base = base, .width = MAX_OF(MAX_OF(now, base), 0)};
}

static void add_waiting(struct grower *grower, struct branch branch)
{
	if (branch.box.width <= 0)
		return;
	if (grower->waiting_count == grower->waiting_room)
		APPEND(grower->waiting, grower->waiting_room) = branch;
	size_t at = grower->waiting_count++;

	for (; at > 0 && grower->waiting[(at - 1) / 2].box.width < branch.box.width;
	     at = (at - 1) / 2)
		grower->waiting[at] = grower->waiting[(at - 1) / 2];
	grower->waiting[at] = branch;
}

static struct branch take_widest(struct grower *grower)
{
	struct branch *heap = grower->waiting;
	struct branch widest = heap[0], last = heap[--grower->waiting_count];
	size_t at = 0;

	for (size_t child = 1; child < grower->waiting_count; at = child, child = 2 * at + 1) {
		if (child + 1 < grower->waiting_count &&
		    heap[child + 1].box.width > heap[child].box.width)
			child++;
		if (heap[child].box.width <= last.box.width)
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return widest;
}

static struct branch start_top_down(struct grower *grower)
{
	const struct selection *selection = grower->selection;
	struct flame_box *boxes = NEW_ARRAY(struct flame_box, selection->node_count);

	for (uint32_t i = 0; i < selection->stack_count; i++)
		box_add(&boxes[selection->stacks[i].end[END_AT_PROBE]], box_of_stack(grower, i));
	for (uint32_t node = selection->node_count - 1; node > ROOT_NODE; node--)
		box_add(&boxes[selection->nodes[node].parent], boxes[node]);
	grower->of_node = boxes;
	return (struct branch){boxes[ROOT_NODE], ROOT_NODE};
}

static void add_callees(struct grower *grower, uint32_t origin, uint32_t parent)
{
	const struct node *nodes = grower->selection->nodes;

	for (uint32_t at = nodes[origin].first_child; at != ROOT_NODE;
	     at = nodes[at].next_sibling) {
		struct branch branch = {grower->of_node[at], at};

		branch.box.parent = parent;
		branch.box.frame = nodes[at].frame;
		add_waiting(grower, branch);
	}
}

static struct branch start_bottom_up(struct grower *grower)
{
	const struct selection *selection = grower->selection;
	struct branch root = {.origin = NO_INDEX};

	grower->next_stack = NEW_ARRAY(uint32_t, selection->stack_count);
	grower->next_node = NEW_ARRAY(uint32_t, selection->stack_count);
	grower->of_frame = NEW_ARRAY(struct branch, selection->frame_count);
	grower->callers = NEW_ARRAY(uint32_t, selection->frame_count);
	for (uint32_t frame = 0; frame < selection->frame_count; frame++)
		grower->of_frame[frame].origin = NO_INDEX;
	for (uint32_t i = 0; i < selection->stack_count; i++) {
		struct flame_box box = box_of_stack(grower, i);

		if (box.width == 0)
			continue;
		box_add(&root.box, box);
		grower->next_node[i] = selection->stacks[i].end[END_AT_FLAT];
		grower->next_stack[i] = root.origin;
		root.origin = i;
	}
	return root;
}

static void add_callers(struct grower *grower, uint32_t origin, uint32_t parent)
{
	size_t count = 0;

	for (uint32_t stack = origin, next; stack != NO_INDEX; stack = next) {
		next = grower->next_stack[stack];
		if (grower->next_node[stack] == ROOT_NODE)
			continue;
		const struct node *node = &grower->selection->nodes[grower->next_node[stack]];
		struct branch *caller = &grower->of_frame[node->frame];

		if (caller->origin == NO_INDEX) {
			caller->box = (struct flame_box){.parent = parent, .frame = node->frame};
			grower->callers[count++] = node->frame;
		}
		box_add(&caller->box, box_of_stack(grower, stack));
		grower->next_node[stack] = node->parent;
		grower->next_stack[stack] = caller->origin;
		caller->origin = stack;
	}
	for (size_t i = 0; i < count; i++) {
		add_waiting(grower, grower->of_frame[grower->callers[i]]);
		grower->of_frame[grower->callers[i]].origin = NO_INDEX;
	}
}

void flame_tree_init(struct flame_tree *tree, const struct selection *selection, enum metric metric,
		     enum flame_direction direction, size_t most_boxes)
{
	struct grower grower = {.selection = selection, .metric = metric};
	bool down = direction == FLAME_TOP_DOWN;
	struct branch branch = down ? start_top_down(&grower) : start_bottom_up(&grower);

	*tree = (struct flame_tree){0};
	branch.box.frame = NO_INDEX;
	for (;;) {
		(down ? add_callees : add_callers)(&grower, branch.origin, (uint32_t)tree->count);
		APPEND(tree->boxes, tree->count) = branch.box;
		if (grower.waiting_count == 0 || tree->count >= most_boxes)
			break;
		branch = take_widest(&grower);
	}
	tree->folded = grower.waiting_count;
	tree->widest_folded = tree->folded != 0 ? grower.waiting[0].box.width : 0;
	free(grower.waiting);
	free(grower.of_node);
	free(grower.next_stack);
	free(grower.next_node);
	free(grower.of_frame);
	free(grower.callers);
}

void flame_tree_deinit(struct flame_tree *tree)
{
	free(tree->boxes);
}
