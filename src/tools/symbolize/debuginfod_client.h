/* Downloads debug files from the servers in $DEBUGINFOD_URLS. The only user of libdebuginfod. */
#pragma once

#include "symbolize/elf_image.h"

struct debuginfod *debuginfod_new(void);
void debuginfod_free(struct debuginfod *debuginfod);

bool debuginfod_has_servers(void);

/*
 * The path of the file in debuginfod's cache, or NULL. Free it. A failure other than "not found"
 * sets `*problem` to an allocated sentence, unless that is set already.
 */
char *debuginfod_fetch(struct debuginfod *debuginfod, struct build_id id, char **problem);
