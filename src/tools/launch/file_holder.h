/* The launcher's side of format/file_request.h: a thread of the worker opens the files. */
#pragma once

#include "format/profile_file.h"
#include "symbolize/held_files.h"

/* Tells the processes that will join a new profile to ask, and to wait for an answer. */
void file_holder_offer(const struct profile_file *file);

/* Answers requests from now on, for as long as this process lives. */
void file_holder_start(const struct profile_file *file, struct held_files *held);

/* Tells the processes not to wait for an answer. */
void file_holder_withdraw(const struct profile_file *file);
