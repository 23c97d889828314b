#include "writer/run_clock.h"

#include <fcntl.h>
#include <time.h>

#include "os/syscall.h"

#include "base/hit_path.h"

/* A smaller difference may come from a delay between the readings of two clocks. */
#define LEAST_SHIFT_NS 100000000
#define READINGS 3

static profile_i64 shift_ns;

static bool is_far(int64_t ns)
{
	return ns > LEAST_SHIFT_NS || ns < -LEAST_SHIFT_NS;
}

/* There, the clocks can differ only because the date was set or the machine slept. */
static bool is_in_first_namespace(void)
{
	static const char first[] = "time:[4026531834]"; /* PROC_TIME_INIT_INO */
	char link[sizeof(first)];
	const long length = SYS(readlinkat, AT_FDCWD, "/proc/self/ns/time", link, sizeof(link));

	for (size_t i = 0; i < sizeof(first) - 1; i++)
		if (length != sizeof(first) - 1 || link[i] != first[i])
			return false;
	return true;
}

static int64_t measure_shift(const struct profile_header *header)
{
	const uint64_t date_ns = sys_clock_ns(CLOCK_REALTIME);

	return (int64_t)(date_ns - header->start_epoch_ns + header->start_ns -
			 sys_clock_ns(CLOCK_MONOTONIC));
}

void run_clock_calibrate(const struct profile_header *header)
{
	int64_t shift = measure_shift(header);

	/* A delay between the two readings can only lower it. */
	for (int i = 1; i < READINGS && is_far(shift); i++) {
		const int64_t again = measure_shift(header);

		shift = MAX_OF(shift, again);
	}
	if (!is_far(shift) || is_in_first_namespace()) {
		shift = 0;
	} else {
		/* The reader relies on the order of an exec and the start that follows it. */
		const int64_t behind =
			(int64_t)(LOAD_ACQUIRE(header->latest_ns) - sys_clock_ns(CLOCK_MONOTONIC));

		shift = is_far(behind - shift) ? shift : MAX_OF(shift, behind);
	}
	STORE_RELEASE(shift_ns, shift);
}

uint64_t run_clock_ns(const struct profile_header *header)
{
	const uint64_t now = sys_clock_ns(CLOCK_MONOTONIC) + (uint64_t)LOAD_ACQUIRE(shift_ns);

	/* After a quiet spell, or a setns. */
	if (!is_far((int64_t)(now - LOAD_ACQUIRE(header->latest_ns))))
		return now;
	run_clock_calibrate(header);
	return sys_clock_ns(CLOCK_MONOTONIC) + (uint64_t)LOAD_ACQUIRE(shift_ns);
}
