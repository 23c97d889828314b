/* An errno of the library's own, so that the program's is never touched. */
#include <errno.h>

#include "thread/thread_tls.h"

HIDDEN int *__errno_location(void) /* NOLINT(readability-identifier-naming): errno.h's name */
{
	return &this_thread()->error_number;
}
