/* Leaves orphans to the first process of its namespace, and waits until they are all reaped. */
#include "hazards/hazard.h"

int main(void)
{
	for (int i = 0; i < 10; i++) {
		int ends[2];
		pid_t orphan;

		CHECK(pipe(ends) == 0);

		const pid_t child = fork();

		if (child == 0) {
			orphan = fork();
			_exit(orphan != 0 && write(ends[1], &orphan, sizeof(orphan)) < 0);
		}
		await_success(child);
		CHECK(read(ends[0], &orphan, sizeof(orphan)) == sizeof(orphan));
		/* A zombie can still be signalled. */
		while (kill(orphan, 0) == 0)
			usleep(1000);
	}
	return 7;
}
