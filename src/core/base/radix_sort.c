#include "base/radix_sort.h"

#define DIGIT_BITS 8
#define DIGITS (1U << DIGIT_BITS)

static void sort_by_digit(const struct keyed *from, struct keyed *to, size_t count, unsigned shift)
{
	size_t next[DIGITS + 1] = {0};

	for (size_t i = 0; i < count; i++)
		next[(from[i].key >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		next[digit] += next[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[next[(from[i].key >> shift) % DIGITS]++] = from[i];
}

struct keyed *radix_sort(struct keyed *items, struct keyed *spare, size_t count)
{
	uint32_t bits = 0;

	for (size_t i = 0; i < count; i++)
		bits |= items[i].key;
	for (unsigned shift = 0; shift < 32 && bits >> shift != 0; shift += DIGIT_BITS) {
		struct keyed *sorted = spare;

		sort_by_digit(items, sorted, count, shift);
		spare = items;
		items = sorted;
	}
	return items;
}
