#include "runtime/python/python_heap.h"

#include "config/runtime_names.h"
#include "runtime/python/libpython.h"
#include "script/script_allocator.h"

#include "base/hit_path.h"

/* PYMEM_DOMAIN_MEM and PYMEM_DOMAIN_OBJ follow the raw domain, which is malloc itself. */
#define FIRST_DOMAIN 1
#define DOMAINS 2
#define HOOKS 8

/*
 * A hook keeps the context of the allocator beneath it, so each needs functions of its own. With
 * a context of ours, a thread that was stopped between loading a function and its context would
 * call the one with the other's.
 */
struct allocator_hook {
	struct python_allocator beneath;
	/* Of a domain's hooks only the newest counts, should an older one still lie beneath it. */
	const struct script_allocator *probes;
};

static struct allocator_hook hooks[HOOKS];
static struct script_allocator probes[DOMAINS];

ALWAYS_INLINE void *allocated(const struct allocator_hook *hook, struct frame_cursor frame,
			      void *block, size_t size)
{
	const struct script_allocator *counted = LOAD_ACQUIRE(hook->probes);

	if (counted != NULL && block != NULL)
		script_allocated(counted, frame, (uintptr_t)block, size);
	return block;
}

static void *resize(const struct allocator_hook *hook, struct frame_cursor frame, void *context,
		    void *block, size_t size)
{
	const struct script_allocator *counted = LOAD_ACQUIRE(hook->probes);

	return counted != NULL
		       ? script_resize(counted, frame, hook->beneath.resize, context, block, size)
		       : hook->beneath.resize(context, block, size);
}

ALWAYS_INLINE void releasing(const struct allocator_hook *hook, struct frame_cursor frame,
			     void *block)
{
	const struct script_allocator *counted = LOAD_ACQUIRE(hook->probes);

	if (counted != NULL && block != NULL)
		script_freeing(counted, frame, (uintptr_t)block);
}

#define EACH_HOOK(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)

#define DEFINE(n)                                                                                  \
	static void *allocate_##n(void *context, size_t size)                                      \
	{                                                                                          \
		return allocated(&hooks[n], CALLERS_FRAME(),                                       \
				 hooks[n].beneath.allocate(context, size), size);                  \
	}                                                                                          \
	static void *allocate_zeroed_##n(void *context, size_t count, size_t size)                 \
	{                                                                                          \
		return allocated(&hooks[n], CALLERS_FRAME(),                                       \
				 hooks[n].beneath.allocate_zeroed(context, count, size),           \
				 count * size);                                                    \
	}                                                                                          \
	static void *resize_##n(void *context, void *block, size_t size)                           \
	{                                                                                          \
		return resize(&hooks[n], CALLERS_FRAME(), context, block, size);                   \
	}                                                                                          \
	static void release_##n(void *context, void *block)                                        \
	{                                                                                          \
		releasing(&hooks[n], CALLERS_FRAME(), block);                                      \
		hooks[n].beneath.release(context, block);                                          \
	}
EACH_HOOK(DEFINE)
#undef DEFINE

static const struct python_allocator functions[HOOKS] = {
#define LIST(n) {NULL, allocate_##n, allocate_zeroed_##n, resize_##n, release_##n},
	EACH_HOOK(LIST)
#undef LIST
};

void python_heap_open(void)
{
	script_open_heap(runtime_name(RUNTIME_PYTHON), true);
	script_allocator_init(&probes[0], "PyMem_Malloc", "PyMem_Realloc", "PyMem_Free");
	script_allocator_init(&probes[1], "PyObject_Malloc", "PyObject_Realloc", "PyObject_Free");
}

/*
 * The hook that is on top already; else one that was on this very allocator before, and so cannot
 * be beneath it; else an unused one. A domain has every second hook.
 */
static size_t choose_hook(size_t domain, const struct python_allocator *top)
{
	size_t i = domain;

	while (i < HOOKS && top->allocate != functions[i].allocate)
		i += DOMAINS;
	if (i < HOOKS)
		return i;
	i = domain;
	while (i < HOOKS && hooks[i].beneath.allocate != NULL &&
	       (hooks[i].beneath.allocate != top->allocate ||
		hooks[i].beneath.context != top->context))
		i += DOMAINS;
	return i;
}

static bool hook_domain(size_t domain)
{
	struct python_allocator top;

	python.PyMem_GetAllocator(FIRST_DOMAIN + (int)domain, &top);

	const size_t chosen = choose_hook(domain, &top);

	if (chosen >= HOOKS)
		return false;
	for (size_t i = domain; i < HOOKS; i += DOMAINS)
		STORE_RELEASE(hooks[i].probes, i == chosen ? &probes[domain] : NULL);
	if (top.allocate == functions[chosen].allocate)
		return true;

	struct python_allocator ours = functions[chosen];

	hooks[chosen].beneath = top;
	ours.context = top.context;
	python.PyMem_SetAllocator(FIRST_DOMAIN + (int)domain, &ours);
	return true;
}

bool python_heap_hook(void)
{
	bool is_whole = true;

	for (size_t domain = 0; domain < DOMAINS; domain++)
		is_whole &= hook_domain(domain);
	return is_whole;
}

void python_heap_close(void)
{
	for (size_t i = 0; i < HOOKS; i++) {
		const int domain = FIRST_DOMAIN + (int)(i % DOMAINS);
		struct python_allocator top;

		if (EXCHANGE(hooks[i].probes, NULL) == NULL || python.module->is_unloaded)
			continue;
		python.PyMem_GetAllocator(domain, &top);
		if (top.allocate == functions[i].allocate)
			python.PyMem_SetAllocator(domain, &hooks[i].beneath);
	}
}
