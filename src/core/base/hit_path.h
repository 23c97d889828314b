/*
 * Included last by every file that runs during a hit. Such code may interrupt anything, so it
 * calls nothing outside the library, waits for nothing and touches no vector register.
 */
#pragma once

#pragma GCC poison malloc calloc realloc free
#pragma GCC poison printf fprintf snprintf dlsym pthread_mutex_lock
