#include "thread/parked_returns.h"

#include "os/vm.h"

#include "base/hit_path.h"

#define FIRST_ENTRIES 64U

static size_t home_of(const uintptr_t *return_slot, size_t capacity)
{
	return (size_t)((uint64_t)(uintptr_t)return_slot * 0x9e3779b97f4a7c15U >> 36) &
	       (capacity - 1);
}

/* Linear probing keeps the entries of one slot in the order of their coming. */
static void put(struct pending_return *table, size_t capacity, const struct pending_return *call)
{
	size_t i = home_of(call->mark.return_slot, capacity);

	while (table[i].mark.return_slot != NULL)
		i = (i + 1) & (capacity - 1);
	/* The slot last: an entry that has one is whole. */
	struct pending_return copy = *call;

	copy.mark.return_slot = NULL;
	table[i] = copy;
	SIGNAL_FENCE();
	table[i].mark.return_slot = call->mark.return_slot;
}

COLD static bool grow(struct parked_returns *parked)
{
	const struct parked_returns old = *parked;
	const size_t capacity = MAX_OF(4 * old.capacity, FIRST_ENTRIES);
	struct pending_return *table = vm_map(capacity * sizeof(*table));
	size_t start = 0;

	if (table == NULL)
		return false;
	/* From an empty entry, so that a run which wraps around keeps its order. */
	while (start < old.capacity && old.table[start].mark.return_slot != NULL)
		start++;
	for (size_t i = 0; i < old.capacity; i++) {
		const struct pending_return *call = &old.table[(start + i) & (old.capacity - 1)];

		if (call->mark.return_slot != NULL)
			put(table, capacity, call);
	}
	parked->table = table;
	SIGNAL_FENCE();
	parked->capacity = capacity;
	vm_unmap(old.table, old.capacity * sizeof(*table));
	return true;
}

bool parked_add(struct thread_state *thread, const struct pending_return *call)
{
	struct parked_returns *parked = &thread->parked;

	if (parked->count >= parked->capacity / 2 && !grow(parked))
		return false;
	parked->count++;
	put(parked->table, parked->capacity, call);
	return true;
}

bool parked_has(const struct thread_state *thread, struct call_mark mark)
{
	const struct parked_returns *parked = &thread->parked;

	for (size_t i = home_of(mark.return_slot, parked->capacity);
	     parked->count != 0 && parked->table[i].mark.return_slot != NULL;
	     i = (i + 1) & (parked->capacity - 1))
		if (parked->table[i].mark.return_slot == mark.return_slot &&
		    parked->table[i].mark.value == mark.value)
			return true;
	return false;
}

bool parked_take(struct thread_state *thread, const uintptr_t *return_slot,
		 struct pending_return *call)
{
	struct parked_returns *parked = &thread->parked;
	struct pending_return *table = parked->table;
	const size_t mask = parked->capacity - 1;

	if (parked->count == 0)
		return false;
	size_t i = home_of(return_slot, parked->capacity);

	for (; table[i].mark.return_slot != return_slot; i = (i + 1) & mask)
		if (table[i].mark.return_slot == NULL)
			return false;
	*call = table[i];
	table[i].mark.return_slot = NULL;
	/* The rest of the run is put anew, so that no search ends at the gap. */
	while (table[i = (i + 1) & mask].mark.return_slot != NULL) {
		const struct pending_return moved = table[i];

		table[i].mark.return_slot = NULL;
		put(table, parked->capacity, &moved);
	}
	parked->count--;
	return true;
}

void parked_clear(struct thread_state *thread)
{
	struct parked_returns *parked = &thread->parked;

	if (parked->count != 0)
		vm_zero(parked->table, parked->capacity * sizeof(*parked->table));
	parked->count = 0;
}
