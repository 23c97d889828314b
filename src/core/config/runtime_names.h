/* The interpreters whose frames and objects can be recorded. Safe on the hit path. */
#pragma once

#include "base/compiler.h"

/* In the order of the choices of --runtime. */
enum runtime_choice {
	RUNTIME_AUTO,
	RUNTIME_RUBY,
	RUNTIME_NONE,
	RUNTIME_PYTHON,
};

/* The word for --runtime, which for an interpreter is also the name of its heap. */
static inline const char *runtime_name(enum runtime_choice runtime)
{
	static const char names[][8] = {
		[RUNTIME_AUTO] = "auto",
		[RUNTIME_RUBY] = "ruby",
		[RUNTIME_NONE] = "none",
		[RUNTIME_PYTHON] = "python",
	};

	return names[runtime];
}
