/*
 * Included last by every file that runs during a hit, that is, when the program reaches a probe.
 * The program may be anywhere then, even inside malloc or a signal handler. So such code calls
 * nothing outside the library, never blocks and leaves the vector registers untouched.
 */
#pragma once

#pragma GCC poison malloc calloc realloc free
#pragma GCC poison printf fprintf snprintf dlsym pthread_mutex_lock
