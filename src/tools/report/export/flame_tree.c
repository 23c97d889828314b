/* Grows the tree from its root, always by the widest branch that is not yet in it. */
#include "report/export/flame_tree.h"

#include "util/xalloc.h"

#include <stdlib.h>

struct branch {
	struct flame_box box;
	uint32_t origin; /* top down: its node; bottom up: the first of its stacks */
};

struct flame_builder {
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

static struct flame_box box_of_stack(const struct flame_builder *builder, uint32_t stack)
{
	const int64_t *bases = builder->selection->base_values[builder->metric];
	int64_t base = bases != NULL ? bases[stack] : 0;
	int64_t now = value_add(builder->selection->values[builder->metric][stack], base);

	return (struct flame_box){.now = now, .base = base, .width = MAX_OF(MAX_OF(now, base), 0)};
}

static void add_waiting(struct flame_builder *builder, struct branch branch)
{
	if (branch.box.width <= 0)
		return;
	if (builder->waiting_count == builder->waiting_room)
		APPEND(builder->waiting, builder->waiting_room) = branch;
	size_t at = builder->waiting_count++;

	for (; at > 0 && builder->waiting[(at - 1) / 2].box.width < branch.box.width;
	     at = (at - 1) / 2)
		builder->waiting[at] = builder->waiting[(at - 1) / 2];
	builder->waiting[at] = branch;
}

static struct branch take_widest(struct flame_builder *builder)
{
	struct branch *heap = builder->waiting;
	struct branch widest = heap[0], last = heap[--builder->waiting_count];
	size_t at = 0;

	for (size_t child = 1; child < builder->waiting_count; at = child, child = 2 * at + 1) {
		if (child + 1 < builder->waiting_count &&
		    heap[child + 1].box.width > heap[child].box.width)
			child++;
		if (heap[child].box.width <= last.box.width)
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return widest;
}

static struct branch start_top_down(struct flame_builder *builder)
{
	const struct selection *selection = builder->selection;
	struct flame_box *boxes = NEW_ARRAY(struct flame_box, selection->node_count);

	for (uint32_t i = 0; i < selection->stack_count; i++)
		box_add(&boxes[selection->stacks[i].end[END_AT_PROBE]], box_of_stack(builder, i));
	for (uint32_t node = selection->node_count - 1; node > ROOT_NODE; node--)
		box_add(&boxes[selection->nodes[node].parent], boxes[node]);
	builder->of_node = boxes;
	return (struct branch){boxes[ROOT_NODE], ROOT_NODE};
}

static void add_callees(struct flame_builder *builder, uint32_t origin, uint32_t parent)
{
	const struct node *nodes = builder->selection->nodes;

	for (uint32_t at = nodes[origin].first_child; at != ROOT_NODE;
	     at = nodes[at].next_sibling) {
		struct branch branch = {builder->of_node[at], at};

		branch.box.parent = parent;
		branch.box.frame = nodes[at].frame;
		add_waiting(builder, branch);
	}
}

static struct branch start_bottom_up(struct flame_builder *builder)
{
	const struct selection *selection = builder->selection;
	struct branch root = {.origin = NO_INDEX};

	builder->next_stack = NEW_ARRAY(uint32_t, selection->stack_count);
	builder->next_node = NEW_ARRAY(uint32_t, selection->stack_count);
	builder->of_frame = NEW_ARRAY(struct branch, selection->frame_count);
	builder->callers = NEW_ARRAY(uint32_t, selection->frame_count);
	for (uint32_t frame = 0; frame < selection->frame_count; frame++)
		builder->of_frame[frame].origin = NO_INDEX;
	for (uint32_t i = 0; i < selection->stack_count; i++) {
		struct flame_box box = box_of_stack(builder, i);

		if (box.width == 0)
			continue;
		box_add(&root.box, box);
		builder->next_node[i] = selection->stacks[i].end[END_AT_FLAT];
		builder->next_stack[i] = root.origin;
		root.origin = i;
	}
	return root;
}

static void add_callers(struct flame_builder *builder, uint32_t origin, uint32_t parent)
{
	size_t count = 0;

	for (uint32_t stack = origin, next; stack != NO_INDEX; stack = next) {
		next = builder->next_stack[stack];
		if (builder->next_node[stack] == ROOT_NODE)
			continue;
		const struct node *node = &builder->selection->nodes[builder->next_node[stack]];
		struct branch *caller = &builder->of_frame[node->frame];

		if (caller->origin == NO_INDEX) {
			caller->box = (struct flame_box){.parent = parent, .frame = node->frame};
			builder->callers[count++] = node->frame;
		}
		box_add(&caller->box, box_of_stack(builder, stack));
		builder->next_node[stack] = node->parent;
		builder->next_stack[stack] = caller->origin;
		caller->origin = stack;
	}
	for (size_t i = 0; i < count; i++) {
		add_waiting(builder, builder->of_frame[builder->callers[i]]);
		builder->of_frame[builder->callers[i]].origin = NO_INDEX;
	}
}

void flame_tree_init(struct flame_tree *tree, const struct selection *selection, enum metric metric,
		     enum flame_direction direction, size_t most_boxes)
{
	struct flame_builder builder = {.selection = selection, .metric = metric};
	bool down = direction == FLAME_TOP_DOWN;
	struct branch branch = down ? start_top_down(&builder) : start_bottom_up(&builder);

	*tree = (struct flame_tree){0};
	branch.box.frame = NO_INDEX;
	for (;;) {
		(down ? add_callees : add_callers)(&builder, branch.origin, (uint32_t)tree->count);
		APPEND(tree->boxes, tree->count) = branch.box;
		if (builder.waiting_count == 0 || tree->count >= most_boxes)
			break;
		branch = take_widest(&builder);
	}
	tree->folded = builder.waiting_count;
	tree->widest_folded = tree->folded != 0 ? builder.waiting[0].box.width : 0;
	free(builder.waiting);
	free(builder.of_node);
	free(builder.next_stack);
	free(builder.next_node);
	free(builder.of_frame);
	free(builder.callers);
}

void flame_tree_deinit(struct flame_tree *tree)
{
	free(tree->boxes);
}
