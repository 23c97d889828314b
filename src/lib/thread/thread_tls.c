#include "thread/thread_tls.h"

#include "base/hit_path.h"

THREAD_LOCAL struct thread_tls thread_tls;
