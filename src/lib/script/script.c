#include "script/script.h"

#include "os/vm.h"

#include "base/hit_path.h"

const struct script_language *script_language;

void *script_map_once(void **place, size_t size)
{
	void *fresh = LOAD_ACQUIRE(*place) == NULL ? vm_map(size) : NULL;

	if (fresh != NULL && !COMPARE_AND_SWAP(*place, NULL, fresh))
		vm_unmap(fresh, size);
	return LOAD_ACQUIRE(*place);
}

void script_name_set(struct script_name *name, const char *text)
{
	size_t length = 0;

	for (; text[length] != '\0' && length + 1 < sizeof(name->text); length++)
		name->text[length] = text[length];
	name->text[length] = '\0';
	name->file = "";
	name->first_line = 0;
}
