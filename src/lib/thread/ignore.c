#include "thread/ignore.h"

#include "thread/thread_tls.h"

#include "base/hit_path.h"

void thread_ignore_begin(void)
{
	this_thread()->ignoring++;
	SIGNAL_FENCE();
	this_thread()->ready = NULL;
}

void thread_ignore_end(void)
{
	this_thread()->ignoring--;
}
