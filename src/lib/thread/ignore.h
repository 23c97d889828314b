/* Keeps the library's own calls of probed functions out of the profile. Hit path. */
#pragma once

/* Hits of this thread between these two calls are not counted, and run no hook. Pairs nest. */
void thread_ignore_begin(void);
void thread_ignore_end(void);
