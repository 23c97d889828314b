#include "symbolize/demangler.h"

#include "base/demangle.h"
#include "util/xalloc.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

/* Back references let a short symbol stand for a name of any length. */
#define MAX_NAME_BYTES ((size_t)1 << 20)
/* libiberty keeps its tree on the stack, and recurses for each byte of some symbols. */
#define STACK_PER_BYTE 1024

struct long_demangling {
	const char *symbol;
	char *name;
	size_t length;
	bool is_valid;
	jmp_buf too_long;
};

static void append(const char *piece, size_t length, void *context)
{
	struct long_demangling *work = context;

	if (length >= MAX_NAME_BYTES - work->length)
		longjmp(work->too_long, 1);
	memcpy(work->name + work->length, piece, length);
	work->length += length;
}

static void *run_demanglers(void *context)
{
	struct long_demangling *work = context;

	if (setjmp(work->too_long) != 0)
		return NULL;
	/* Rust goes first: its older symbols are valid C++ ones too. */
	work->is_valid = rust_demangle_callback(work->symbol, 0, append, work);
	if (work->is_valid)
		return NULL;
	work->length = 0;
	work->is_valid = cplus_demangle_v3_callback(
		work->symbol, DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT,
		append, work);
	return NULL;
}

/* On a thread of its own, for the sake of its stack. */
static char *demangle_long(const char *symbol)
{
	struct long_demangling work = {.symbol = symbol, .name = NEW_ARRAY(char, MAX_NAME_BYTES)};
	AUTO(memory_release) char *name = work.name;
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, MAX_NAME_BYTES + STACK_PER_BYTE * strlen(symbol));
	if (pthread_create(&thread, &attributes, run_demanglers, &work) == 0)
		pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
	return work.is_valid ? memory_checked(strndup(name, work.length)) : NULL;
}

char *demangle_whole(const char *symbol)
{
	char name[DEMANGLE_BYTES];

	if (!symbol_is_mangled(symbol))
		return NULL;
	if (demangle(symbol, DEMANGLE_PARAMETERS, name, sizeof(name)))
		return memory_checked(strdup(name));
	AUTO(memory_release)
	char *stem = memory_checked(strndup(symbol, symbol_stem(symbol, NULL)));

	return strlen(stem) < MAX_NAME_BYTES ? demangle_long(stem) : NULL;
}
