#include "agent/child_programs.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "format/gap_format.h"
#include "hit/arguments.h"
#include "hit/x86/replace_argument.h"
#include "modules/first_modules.h"
#include "modules/host_program.h"
#include "modules/loaded.h"
#include "modules/program_header.h"
#include "modules/symbols.h"
#include "os/path.h"
#include "os/vm.h"
#include "thread/thread_tls.h"

#define PRELOAD "LD_PRELOAD="
#define RUN PROFILE_RUN_VARIABLE "="
#define LIBRARY "libtrapprof.so"
#define ANY_WORD_SIZE "/$LIB/" LIBRARY
#define SEPARATORS " :"

struct environment {
	char **entries;
	size_t count;
	const char *preload, *run; /* whole entries */
	const char *library;       /* within `preload` */
	size_t library_length;
};

/*
 * Room for an environment. A vfork child leaves it behind in its parent, so it is kept for the next
 * exec from that thread, or from the one that takes over its stack.
 */
struct environment_room {
	struct environment_room *next;
	const struct thread_tls *thread;
	void *memory;
	size_t size;
};

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool ends_with(const char *text, size_t length, const char *suffix)
{
	const size_t size = strlen(suffix);

	return length >= size && memcmp(text + length - size, suffix, size) == 0;
}

static struct environment read_environment(const struct exec_call *call)
{
	struct environment env = {
		(char **)hit_argument(call->at_entry, call->environment), 0, NULL, NULL, NULL, 0};

	if (!vm_is_readable((uintptr_t)env.entries))
		return env;
	for (; env.entries[env.count] != NULL; env.count++) {
		if (starts_with(env.entries[env.count], PRELOAD))
			env.preload = env.entries[env.count];
		else if (starts_with(env.entries[env.count], RUN))
			env.run = env.entries[env.count];
	}
	for (const char *at = env.preload != NULL ? env.preload + strlen(PRELOAD) : ""; *at != '\0';
	     at += strspn(at, SEPARATORS)) {
		const size_t length = strcspn(at, SEPARATORS);

		if (ends_with(at, length, LIBRARY)) {
			env.library = at;
			env.library_length = length;
		}
		at += length;
	}
	return env;
}

static bool is_for_run(const struct environment *env, const struct profile_id *run)
{
	char start[sizeof(RUN) + 16];

	(void)snprintf(start, sizeof(start), RUN "%016llx", (unsigned long long)run->id);
	return env->run != NULL && starts_with(env->run, start);
}

static void *room_for(size_t size)
{
	static struct environment_room *rooms;
	struct environment_room *room = LOAD_ACQUIRE(rooms);

	while (room != NULL && room->thread != this_thread())
		room = room->next;
	if (room == NULL) {
		room = vm_map(sizeof(*room));
		if (room == NULL)
			return NULL;
		room->thread = this_thread();
		do
			room->next = LOAD_ACQUIRE(rooms);
		while (!COMPARE_AND_SWAP(rooms, room->next, room));
	}
	if (room->size < size) {
		vm_unmap(room->memory, room->size);
		room->memory = vm_map(size);
		room->size = room->memory != NULL ? size : 0;
	}
	return room->memory;
}

static void remove_library(const struct exec_call *call, const struct environment *env)
{
	const size_t array_size = (env->count + 1) * sizeof(char *);
	char **entries = room_for(array_size + strlen(env->preload) + 1);

	if (entries == NULL)
		return;
	char *others = (char *)entries + array_size;
	const char *after = env->library + env->library_length;
	size_t before = (size_t)(env->library - env->preload), count = 0;

	/* One separator goes with it. */
	if (*after != '\0')
		after++;
	else if (before > strlen(PRELOAD))
		before--;
	memcpy(others, env->preload, before);
	memcpy(others + before, after, strlen(after) + 1);
	for (char **entry = env->entries; *entry != NULL; entry++) {
		if (*entry == env->preload && strlen(others) > strlen(PRELOAD))
			entries[count++] = others;
		else if (*entry != env->preload && *entry != env->run)
			entries[count++] = *entry;
	}
	entries[count] = NULL;
	hit_replace_argument(call->at_entry, call->environment, entries);
}

void child_program_exclude(const struct exec_call *call, const struct profile_id *run)
{
	const struct environment env = read_environment(call);

	if (env.library != NULL && is_for_run(&env, run))
		remove_library(call, &env);
}

/* By the real user, and without capabilities unless that is root: as after the exec. */
static bool may_access(const char *path, int how)
{
	const long result = SYS(faccessat, AT_FDCWD, path, how);

	return result != -ENOENT && result != -ENOTDIR && result != -EACCES && result != -EROFS;
}

static const char *loader_obstacle(const struct environment *env, struct program_header program)
{
	const bool is_own_size = program.word_bits == 8 * WORD_BYTES;
	struct path path;

	if (program.word_bits == 0)
		return "it is for another processor";
	path_clear(&path);
	if (ends_with(env->library, env->library_length, ANY_WORD_SIZE)) {
		path_append(&path, env->library, env->library_length - strlen(ANY_WORD_SIZE));
		path_append_text(&path,
				 program.word_bits == 64 ? "/lib64/" LIBRARY : "/lib32/" LIBRARY);
	} else if (env->library_length > strlen(LIBRARY)) {
		if (!is_own_size)
			return "LD_PRELOAD names the library of the other word size";
		path_append(&path, env->library, env->library_length);
	} else {
		/* The loader searches for it, as it did for this process. */
		path_append_text(&path, module_at((uintptr_t)loader_obstacle)->loaded_name);
	}
	if (may_access(path.text, R_OK))
		return NULL;
	return is_own_size ? "it cannot read trapprof's library, as after a change of root or user"
			   : "it cannot read trapprof's library of its word size";
}

const char *child_program_check(const struct exec_call *call, const struct profile_id *run)
{
	const struct environment env = read_environment(call);

	if (env.run == NULL && host_program.has_image)
		return "an attached process is not followed through an exec";
	if (env.run == NULL || env.library == NULL)
		return "its environment lacks LD_PRELOAD or " PROFILE_RUN_VARIABLE;
	if (!is_for_run(&env, run))
		return "it belongs to another run of trapprof";

	const struct program_header program = program_header_read(call->program);
	const char *obstacle = loader_obstacle(&env, program);

	if (obstacle != NULL) {
		remove_library(call, &env);
		return obstacle;
	}
	if (program.is_static)
		return "it is statically linked";
	if (program.changes_ids)
		return "it is setuid or setgid";
	if (!may_access(run->path, R_OK | W_OK))
		return "it cannot open the profile, which is gone, or out of reach of its root or "
		       "user";
	return PROFILE_EXEC_NO_OBSTACLE;
}

/* AddressSanitizer wants to be the first library that the loader lists with a name. */
static void drop_own_name(void)
{
	const struct module *ours = module_at((uintptr_t)drop_own_name);
	const struct r_debug *list = first_modules_loader_list();

	for (struct link_map *map = list != NULL ? list->r_map : NULL; map; map = map->l_next)
		if (ours != NULL && map->l_ld == ours->dynamic)
			map->l_name = (char *)"";
}

static const char *sanitizer_in(const struct module *module)
{
	/* AddressSanitizer has LeakSanitizer inside it. */
	static const char *const signs[][2] = {
		{"__asan_init", "AddressSanitizer"}, {"__hwasan_init", "HWAddressSanitizer"},
		{"__tsan_init", "ThreadSanitizer"},  {"__msan_init", "MemorySanitizer"},
		{"__lsan_init", "LeakSanitizer"},
	};

	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (symbols_exported_address(module, signs[i][0]) != 0)
			return signs[i][1];
	/* A runtime that GCC has linked statically exports only what it replaces in libc. */
	if (module->is_executable && !module->is_libc &&
	    symbols_exported_address(module, "malloc") != 0 &&
	    symbols_exported_address(module, "pthread_create") != 0 &&
	    symbols_exported_address(module, "sigaction") != 0)
		return "a sanitizer";
	return NULL;
}

const char *child_program_sanitizer(void)
{
	for (size_t i = 0; i < loaded_count(); i++) {
		const char *sanitizer = sanitizer_in(loaded_get(i));

		if (sanitizer != NULL && !loaded_get(i)->is_executable)
			drop_own_name();
		if (sanitizer != NULL)
			return sanitizer;
	}
	return NULL;
}
