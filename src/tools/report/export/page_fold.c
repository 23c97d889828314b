/* Grades nodes by their share, so that millions of them need no sorting. */
#include "report/export/page_fold.h"

#include "util/xalloc.h"

#include <math.h>
#include <stdlib.h>

#define NODE_BYTES 4
#define KEYED_STACK_BYTES 16
#define GRADES_PER_HALVING 8
#define EMPTY_GRADE (64 * GRADES_PER_HALVING + 1)

/* 0 for all of the column, and higher for less. No node has a lower grade than its parent. */
static void grade_by(uint16_t *grades, const struct selection *selection, const int64_t *values)
{
	AUTO(memory_release) double *sums = NEW_ARRAY(double, selection->node_count);

	for (size_t i = 0; i < selection->stack_count; i++)
		sums[selection->stacks[i].end[END_AT_PROBE]] += (double)value_magnitude(values[i]);
	for (uint32_t node = selection->node_count - 1; node > ROOT_NODE; node--)
		sums[selection->nodes[node].parent] += sums[node];
	for (uint32_t node = 0; node < selection->node_count; node++) {
		if (sums[node] == 0)
			continue;
		const double grade = GRADES_PER_HALVING * log2(sums[ROOT_NODE] / sums[node]);

		grades[node] = MIN_OF(grades[node], (uint16_t)fmin(grade, EMPTY_GRADE - 1));
	}
}

static uint16_t *grade_nodes(const struct page_columns *columns)
{
	const struct selection *selection = columns->selection;
	uint16_t *grades = NEW_ARRAY(uint16_t, selection->node_count);

	for (uint32_t node = 0; node < selection->node_count; node++)
		grades[node] = EMPTY_GRADE;
	for (size_t i = 0; i < columns->count; i++)
		for (enum column_side side = SIDE_NOW; side < SIDE_LIMIT; side++)
			if (columns->items[i].values[side] != NULL)
				grade_by(grades, selection, columns->items[i].values[side]);
	return grades;
}

/* By node. A function's name is paid for by the first of its nodes to be kept. */
static uint32_t *size_nodes(const struct page *page, const struct selection *selection,
			    const uint16_t *grades)
{
	AUTO(memory_release) uint32_t *payers = NEW_ARRAY(uint32_t, selection->function_count);
	uint32_t *sizes = NEW_ARRAY(uint32_t, selection->node_count);

	for (uint32_t node = 1; node < selection->node_count; node++) {
		uint32_t *payer = &payers[selection->frames[selection->nodes[node].frame].function];

		if (*payer == ROOT_NODE || grades[node] < grades[*payer])
			*payer = node;
		sizes[node] = NODE_BYTES;
	}
	for (uint32_t i = 0; i < selection->function_count; i++)
		sizes[payers[i]] += (uint32_t)page_name_size(page, selection->functions[i].name);
	for (const struct stack *stack = selection->stacks;
	     stack != NULL && stack < selection->stacks + selection->stack_count; stack++)
		if (stack->key != NULL)
			sizes[stack->end[END_AT_PROBE]] += KEYED_STACK_BYTES;
	return sizes;
}

void fold_init(struct fold *fold, const struct page *page, const struct page_columns *columns,
	       size_t room)
{
	const struct selection *selection = columns->selection;
	AUTO(memory_release) uint16_t *grades = grade_nodes(columns);
	AUTO(memory_release) uint32_t *sizes = size_nodes(page, selection, grades);
	size_t size_of_grade[EMPTY_GRADE + 1] = {0};
	unsigned last = 0; /* the grade that fits only in part */

	*fold = (struct fold){.kept_as = NEW_ARRAY(uint32_t, selection->node_count)};
	for (uint32_t node = 1; node < selection->node_count; node++)
		size_of_grade[grades[node]] += sizes[node];
	for (; last < EMPTY_GRADE && fold->size + size_of_grade[last] <= room; last++)
		fold->size += size_of_grade[last];
	fold->is_whole = last == EMPTY_GRADE;
	for (uint32_t node = 1; node < selection->node_count; node++) {
		const uint32_t parent = selection->nodes[node].parent;
		const bool just_fits = !fold->is_whole && grades[node] == last && fold->size < room;
		const bool kept =
			fold->kept_as[parent] == parent && (grades[node] < last || just_fits);

		fold->kept_as[node] = kept ? node : fold->kept_as[parent];
		fold->size += kept && just_fits ? sizes[node] : 0;
	}
}

void fold_deinit(struct fold *fold)
{
	free(fold->kept_as);
}
