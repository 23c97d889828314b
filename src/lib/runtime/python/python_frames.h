/*
 * Reads the calling thread's Python frames from the interpreter's memory. It makes no frame object
 * and needs no GIL. Hit path.
 */
#pragma once

#include "script/script.h"

script_step_reader python_read_frames;
