/* Finds CPython in a module, by its exported symbols, and checks that we know its layout. */
#pragma once

#include "modules/module.h"
#include "runtime/python/python_layout.h"

/* PyMemAllocatorEx. */
struct python_allocator {
	void *context;
	void *(*allocate)(void *context, size_t size);
	void *(*allocate_zeroed)(void *context, size_t count, size_t size);
	void *(*resize)(void *context, void *block, size_t size);
	void (*release)(void *context, void *block);
};

/* Each row is the result, the name and the parameters. */
#define PYTHON_FUNCTIONS(X)                                                                        \
	X(int, Py_IsInitialized, (void))                                                           \
	X(uintptr_t, PyGILState_GetThisThreadState, (void))                                        \
	X(void, PyMem_GetAllocator, (int, struct python_allocator *))                              \
	X(void, PyMem_SetAllocator, (int, struct python_allocator *))

struct python_api {
	struct python_layout layout;
#define DECLARE(result, name, parameters) __typeof__(result parameters) *(name);
	PYTHON_FUNCTIONS(DECLARE)
#undef DECLARE
	uintptr_t code_type, string_type, bytes_type;
	struct extent loop; /* _PyEval_EvalFrameDefault */
	const struct module *module;
	unsigned major, minor; /* both 0 if it is older than 3.9 */
};

extern HIDDEN struct python_api python;

enum python_finding {
	PYTHON_ABSENT,
	PYTHON_UNKNOWN, /* another version, or a symbol is missing */
	PYTHON_FOUND,
};

/* Fills `python` in, if the module is a CPython. It need not be relocated yet. */
enum python_finding python_find_api(const struct module *module);

/* Compares the layout with what the relocated interpreter says of itself. Calls none of it. */
bool python_layout_holds(void);
