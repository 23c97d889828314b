#include "runtime/python/python.h"

#include <stdio.h>

#include "instrument/hooks.h"
#include "instrument/lock.h"
#include "modules/loaded.h"
#include "modules/symbols.h"
#include "runtime/python/code_objects.h"
#include "runtime/python/python_frames.h"
#include "runtime/python/python_heap.h"
#include "runtime/python/python_thread.h"
#include "writer/shared_records.h"

static struct script_language language = {
	.generation = &code_generation,
	.read_steps = python_read_frames,
	.name_step = code_name,
};

static enum {
	UNWANTED,
	AWAITING_START,
	RECORDING,
} phase;

static bool wants_heap;
static bool awaits_first_type;

static void warn_of_version(const char *problem)
{
	char version[32] = "older than 3.9";
	char message[200];

	if (python.major != 0)
		(void)snprintf(version, sizeof(version), "%u.%u", python.major, python.minor);
	(void)snprintf(message, sizeof(message),
		       "this Python (%s) %s: it gets a native profile, as with --runtime=none",
		       version, problem);
	record_note(PROFILE_NOTE_WARNING, message);
}

static void hook_allocators(void *unused)
{
	(void)unused;
	if (phase == RECORDING && wants_heap && !python_heap_hook())
		record_note(
			PROFILE_NOTE_MISSING,
			"the program has replaced Python's allocators too often: the heap python "
			"is no longer recorded");
}

/* The interpreter is running, or about to start; perhaps for the second time. */
static void begin(void *unused)
{
	if (phase == AWAITING_START && !python_layout_holds()) {
		warn_of_version("is not laid out as that version is");
		phase = UNWANTED;
	}
	if (phase == UNWANTED)
		return;
	const struct module *libc = loaded_libc();

	python_thread_reset(libc != NULL &&
			    symbols_exported_address(libc, "gnu_get_libc_version") != 0);
	if (phase == AWAITING_START) {
		code_watch_deaths();
		script_set_language(&language);
		if (wants_heap)
			python_heap_open();
		phase = RECORDING;
	}
	hook_allocators(unused);
}

static void on_initialize(const struct registers *at_entry)
{
	(void)at_entry;
	with_instrument_lock(begin, NULL);
	STORE_RELEASE(awaits_first_type, true);
}

/*
 * An embedder's Py_InitializeFromConfig may go on to apply PYTHONMALLOC, which drops our hooks. Any
 * later than the first type, tracemalloc may have put its own on top of them.
 */
static void on_type_ready(const struct registers *at_entry)
{
	(void)at_entry;
	if (EXCHANGE(awaits_first_type, false))
		with_instrument_lock(begin, NULL);
}

static void on_finalize(const struct registers *at_entry)
{
	(void)at_entry;
	python_thread_reset(false);
}

static void begin_or_wait(void *unused)
{
	const struct module *module = python.module;
	struct hook *hook;

	/* A library that has just been mapped is not relocated yet. */
	if (!module->has_not_run && python.Py_IsInitialized()) {
		begin(unused);
		return;
	}
	awaits_first_type = true;
	(void)hooks_want_named(module, "Py_InitializeFromConfig", on_initialize, &hook);
	(void)hooks_want_named(module, "PyType_Ready", on_type_ready, &hook);
	(void)hooks_want_named(module, "Py_FinalizeEx", on_finalize, &hook);
}

static bool start(const struct module *module, const struct options *options)
{
	const enum python_finding finding =
		options->runtime != RUNTIME_RUBY ? python_find_api(module) : PYTHON_ABSENT;

	if (finding == PYTHON_UNKNOWN)
		warn_of_version("is not a 64-bit CPython 3.9 to 3.14");
	if (finding != PYTHON_FOUND)
		return false;
	language.module = module;
	language.loop = python.loop;
	wants_heap = options->runtime == RUNTIME_PYTHON;
	phase = AWAITING_START;
	with_instrument_lock(begin_or_wait, NULL);
	return true;
}

static void end(void *unused)
{
	(void)unused;
	if (phase == RECORDING) {
		script_set_language(NULL);
		python_heap_close();
		code_unwatch_deaths();
	}
	phase = UNWANTED;
}

static void stop(void)
{
	with_instrument_lock(end, NULL);
}

static bool needs_no_patch(void)
{
	return phase == RECORDING && wants_heap;
}

const struct runtime python_runtime = {start, stop, needs_no_patch, NULL};
