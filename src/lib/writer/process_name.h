/* Keeps the process's name in the profile as `ps` would show it. Safe on the hit path. */
#pragma once

/* Remembers argv[0], which must stay valid, and what it holds now. It may be NULL. */
void process_name_watch(const char *first_argument);

/* Records the name of the main thread: at most 16 bytes, with a NUL if it is shorter. */
void process_name_set_comm(const char *comm);

/* Records argv[0] if the program has written over it, as nginx, PostgreSQL and Redis do. */
void process_name_check_title(void);
