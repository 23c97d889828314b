#include "patch/permission.h"

#include "os/syscall.h"
#include "os/thread_count.h"

#define WAIT_STEPS 50

static bool are_deferred;

void patch_defer_writes(bool defers)
{
	are_deferred = defers;
}

bool patch_writes_are_deferred(void)
{
	return are_deferred;
}

bool patch_may_write(const struct module *module)
{
	return are_deferred || (module != NULL && module->has_not_run) ||
	       !process_has_other_threads();
}

bool patch_may_write_soon(const struct module *module)
{
	static const struct timespec step = {.tv_nsec = 1000000};

	for (int i = 0; i < WAIT_STEPS; i++) {
		if (patch_may_write(module))
			return true;
		SYS(nanosleep, &step);
	}
	return false;
}
