/*
 * Lets the library open files without the program's noticing.
 *
 * A descriptor of ours, however brief, takes the number that another thread's open() is owed, and
 * that thread may dup2 onto it before we close it. So in a process with threads the work runs in
 * one more, which has a descriptor table of its own and ends at once. Safe on the hit path, but
 * slow: about 50 us with threads.
 */
#pragma once

#include "base/compiler.h"

/*
 * Calls work(context), which must close what it opens and can use no older descriptor. It has this
 * thread's stack and TLS, but perhaps another thread id. Signals wait meanwhile. False if no thread
 * could be made: the work is then not done.
 */
bool with_private_descriptors(void (*work)(void *context), void *context);

/* As sys_read_text. */
bool read_text_privately(const char *path, char *text, size_t capacity);

/* Set it while a tracer keeps all other threads stopped. The work then runs in this one. */
extern HIDDEN bool others_are_stopped;
