#include "modules/module_table.h"

#include "base/hit_path.h"

/* An entry never moves, so a reader cannot miss one that stays loaded. */
static const struct module *slots[MODULE_TABLE_SLOTS];
static size_t used;

const struct module *module_at(uintptr_t address)
{
	const size_t count = LOAD_ACQUIRE(used);

	for (size_t i = 0; i < count; i++) {
		const struct module *module = LOAD_ACQUIRE(slots[i]);

		if (module != NULL && module_holds(module, address))
			return module;
	}
	return NULL;
}

static size_t slot_of(const struct module *module)
{
	size_t i = 0;

	while (i < used && slots[i] != module)
		i++;
	return i;
}

void module_table_add(const struct module *module)
{
	const size_t slot = slot_of(NULL);

	STORE_RELEASE(slots[slot], module);
	if (slot == used)
		STORE_RELEASE(used, slot + 1);
}

void module_table_remove(const struct module *module)
{
	const size_t slot = slot_of(module);

	if (slot < used)
		STORE_RELEASE(slots[slot], NULL);
}
