/* What the scanner reads to find this process's tables. Hit path. */
#pragma once

#include "format/scan_directory.h"
#include "shadow/shadow.h"

extern HIDDEN struct scan_directory scan_directory;

/* Call it when this process starts to use a heap's table. */
void directory_publish(size_t heap, const struct shadow *shadow);
