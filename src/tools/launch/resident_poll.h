/* The launcher's side of format/resident_table.h. */
#pragma once

#include "format/profile_file.h"

/* Adds the table. Call it before the program runs. */
void resident_poll_begin(const struct profile_file *file);

/* Writes the present size of each process that has asked for it. */
void resident_poll(const struct profile_file *file);
