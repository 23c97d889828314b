#include "os/tid_lock.h"

#include <errno.h>

#include "os/syscall.h"

/* After a fork, the owner may be a thread of the parent. */
static bool is_in_this_process(long tid)
{
	return tid != 0 && SYS(tgkill, SYS(getpid), tid, 0) != -ESRCH;
}

void tid_lock_take(struct tid_lock *lock)
{
	static const struct timespec pause = {.tv_nsec = 100000};
	const long self = SYS(gettid);

	for (;;) {
		const long owner = LOAD_ACQUIRE(lock->owner);

		if (!is_in_this_process(owner) && COMPARE_AND_SWAP(lock->owner, owner, self))
			return;
		SYS(nanosleep, &pause);
	}
}

void tid_lock_release(struct tid_lock *lock)
{
	STORE_RELEASE(lock->owner, 0);
}

bool tid_lock_is_held(const struct tid_lock *lock)
{
	return is_in_this_process(LOAD_ACQUIRE(lock->owner));
}

bool tid_lock_is_ours(const struct tid_lock *lock)
{
	const long owner = LOAD_ACQUIRE(lock->owner);

	return owner != 0 && owner == SYS(gettid);
}
