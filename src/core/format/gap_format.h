/* What a profile says of programs that did not join the run, and of processes that had to leave it.
 */
#pragma once

#include "format/profile_format.h"

/* A flag of the header: a process lost a page of the file, which was cut or had no disk space. */
#define PROFILE_ABANDONED (1U << 16)

/* An exec record's second text, if it has one, says why the program will not join, or is this. */
#define PROFILE_EXEC_NO_OBSTACLE "trapprof's library did not start in it"
