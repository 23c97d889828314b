/*
 * The heap `python`: hooks around the allocators of PyMem_Malloc and PyObject_Malloc, set with
 * PyMem_SetAllocator. The hooks are hit path. These functions are not, nor thread-safe.
 */
#pragma once

#include "base/compiler.h"

/* Starts the heap in this session. Call it after script_set_language. */
void python_heap_open(void);

/* Puts hooks on top of the allocators, unless they are there. False if too many are in use. */
bool python_heap_hook(void);

/* Hooks that another tool has put its own on stay in place, and pass calls on. */
void python_heap_close(void);
