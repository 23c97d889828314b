/* Keeps the library's own calls of probed functions out of the profile. Hit path. */
#pragma once

/* Between these two, this thread's hits are our own calls and are not counted. They nest. */
void thread_ignore_begin(void);
void thread_ignore_end(void);
