/* Leaves a daemon behind, which goes on once the named pipe "go" is opened, and then opens "done".
 */
#include "hazards/target.h"

int main(void)
{
	caller(TIMES);
	CHECK(daemon(1, 0) == 0);
	alarm(120);
	CHECK(open("go", O_RDONLY) >= 0);
	call_from_many_stacks(14);
	CHECK(open("done", O_WRONLY) >= 0);
}
