#include "modules/loaded.h"

#include <gnu/lib-names.h>
#include <string.h>
#include <sys/auxv.h>

#include "modules/glibc.h"
#include "modules/loaded_elf.h"
#include "modules/module_table.h"
#include "modules/symbol_tables.h"
#include "modules/symbols.h"
#include "os/arena.h"
#include "os/path.h"
#include "os/syscall.h"
#include "os/vm.h"

/* glibc's r_debug_extended, which older headers lack. `next` is there from version 2. */
struct name_space {
	struct r_debug base;
	const struct name_space *next;
};

struct loaded_entry {
	struct module module;
	struct symbols symbols;
	bool is_listed;
};

static struct arena arena;
static struct loaded_entry *entries[MODULE_TABLE_SLOTS];
static size_t count;

static const struct name_space *main_space(void)
{
	/* A program that names _r_debug has a copy of it, which the loader leaves stale. */
	const ElfW(Dyn) *entry = loaded_elf_dynamic_entry(_r_debug.r_map->l_ld, DT_DEBUG);

	return (const struct name_space *)(entry != NULL && entry->d_un.d_ptr != 0
						   ? entry->d_un.d_ptr
						   : (uintptr_t)&_r_debug);
}

static const struct name_space *next_space(const struct name_space *space)
{
	return space->base.r_version >= 2 ? LOAD_ACQUIRE(space->next) : NULL;
}

uintptr_t loaded_notifier(void)
{
	return main_space()->base.r_brk;
}

static void find_role(struct module *module, const struct link_map *map)
{
	module->is_executable = map == main_space()->base.r_map;
	module->is_ours =
		module_holds(module, (uintptr_t)&loaded_refresh) && !module->is_executable;
	module->is_loader = module_holds(module, loaded_notifier());
	module->is_vdso = module_holds(module, getauxval(AT_SYSINFO_EHDR));
	module->is_libc = strcmp(module->soname, LIBC_SO) == 0;
}

static const char *keep(const char *text)
{
	return arena_text(&arena, text, strlen(text));
}

static void find_path(struct module *module, struct path *path)
{
	if (module->is_vdso) {
		path_clear(path);
		path_append_text(path, module->soname);
		return;
	}
	if (module->is_executable) {
		const char *invoked = (const char *)getauxval(AT_EXECFN);

		module->loaded_name = invoked != NULL ? invoked : "";
		/* Under `ld.so PROGRAM` there is no interpreter, and the link names the loader. */
		if (getauxval(AT_BASE) != 0 && path_read_link(path, "/proc/self/exe"))
			return;
	}
	path_resolve(path, module->loaded_name);
}

/* For a script, this names the interpreter as it was invoked, and AT_EXECFN does not. */
static const char *first_argument(void)
{
	/* The kernel's start-up block: argc, then argv. libc's copies are not yet set. */
	const char *const *block = __libc_stack_end;

	return block[1] != NULL && vm_is_readable((uintptr_t)block[1]) ? block[1] : "";
}

static bool find_names(struct module *module)
{
	struct path path;
	struct stat64 status;

	find_path(module, &path);
	if (module->is_executable)
		module->soname = first_argument();
	if (module->build_id_size == 0 && path_status(path.text, &status)) {
		module->file_size = (uint64_t)status.st_size;
		module->file_mtime_ns = (uint64_t)status.st_mtim.tv_sec * 1000000000U +
					(uint64_t)status.st_mtim.tv_nsec;
	}
	module->path = keep(path.text);
	module->loaded_name = keep(module->loaded_name);
	module->soname = keep(module->soname);
	return module->path != NULL && module->loaded_name != NULL && module->soname != NULL;
}

static bool add(const struct name_space *space, const struct link_map *map)
{
	struct loaded_entry *entry =
		count < COUNT_OF(entries) ? arena_alloc(&arena, sizeof(*entry)) : NULL;

	if (entry == NULL ||
	    !loaded_elf_describe(&entry->module, map, map == main_space()->base.r_map))
		return false;
	find_role(&entry->module, map);
	if (!find_names(&entry->module))
		return false;
	entry->module.in_main_namespace = space == main_space();
	entry->module.symbols = &entry->symbols;
	entries[count++] = entry;
	module_table_add(&entry->module);
	return true;
}

static bool describes(const struct module *module, const struct link_map *map)
{
	/* The loader is listed in every namespace, by whatever name it was asked for. */
	return module->dynamic == map->l_ld && module->bias == map->l_addr &&
	       (module->is_executable || module->is_loader ||
		strcmp(module->loaded_name, map->l_name) == 0);
}

/* The two lists are mostly in the same order, so the search goes on from `*position`. */
static struct loaded_entry *find(const struct link_map *map, size_t *position)
{
	for (size_t tries = 0; tries < count; tries++) {
		struct loaded_entry *entry = entries[(*position)++ % count];

		if (describes(&entry->module, map))
			return entry;
	}
	return NULL;
}

/* Marks the entries that the loader lists and, if `may_add`, adds those that are missing. */
static bool walk(bool may_add)
{
	size_t position = 0;
	bool is_whole = true;

	for (const struct name_space *space = main_space(); space; space = next_space(space)) {
		for (const struct link_map *map = space->base.r_map; map; map = map->l_next) {
			struct loaded_entry *entry = find(map, &position);

			if (entry != NULL)
				entry->is_listed = true;
			else if (may_add && map->l_ld != NULL &&
				 space->base.r_state == RT_CONSISTENT)
				is_whole &= add(space, map);
		}
	}
	return is_whole;
}

static void drop_unlisted(void (*gone)(struct module *module))
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		struct loaded_entry *entry = entries[i];

		if (entry->is_listed) {
			entries[kept++] = entry;
			continue;
		}
		module_table_remove(&entry->module);
		entry->module.is_unloaded = true;
		symbols_release(&entry->module);
		if (gone != NULL)
			gone(&entry->module);
	}
	count = kept;
}

bool loaded_refresh(void (*gone)(struct module *module))
{
	for (size_t i = 0; i < count; i++)
		entries[i]->is_listed = false;
	/* Drop unloaded modules first: a new one may have the same address. */
	walk(false);
	drop_unlisted(gone);
	return walk(true);
}

size_t loaded_count(void)
{
	return count;
}

struct module *loaded_get(size_t index)
{
	return &entries[index]->module;
}

const struct module *loaded_libc(void)
{
	for (size_t i = 0; i < count; i++)
		if (entries[i]->module.is_libc && entries[i]->module.in_main_namespace)
			return &entries[i]->module;
	return NULL;
}
