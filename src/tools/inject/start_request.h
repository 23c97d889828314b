/* Gathers what the image cannot find out by itself: it has no libc, and perhaps no /proc. */
#pragma once

#include "format/image_control.h"
#include "ptrace/stop.h"

/* The command line as a struct control_request has it. It is cut if it is too long. */
void start_request_read_command(pid_t pid, char line[PATH_MAX]);

/* Fills in the auxiliary vector, the executable's path and the command line. */
bool start_request_init(struct control_request *request, const struct stopped_process *process,
			struct error *err);

/* A descriptor of the process's executable, even if that has been deleted; or -1. */
int start_request_open_executable(const struct stopped_process *process);

/* Whether Go's linker or compiler made the file. */
bool start_request_is_go(int executable);
