/* CPython 3.9 to 3.14: its frames among the native ones, and with --runtime=python its heap. */
#pragma once

#include "runtime/language.h"

extern HIDDEN const struct runtime python_runtime;
