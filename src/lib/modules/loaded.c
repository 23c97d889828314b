#include "modules/loaded.h"

#include <gnu/lib-names.h>
#include <string.h>

#include "base/hash.h"
#include "modules/fde_index.h"
#include "modules/first_modules.h"
#include "modules/go_marks.h"
#include "modules/host_program.h"
#include "modules/loaded_elf.h"
#include "modules/module_table.h"
#include "modules/symbol_tables.h"
#include "modules/symbols.h"
#include "os/path.h"
#include "os/recycler.h"
#include "os/syscall.h"

#define NAME_BUCKETS 256U

/* glibc's r_debug_extended, which older headers lack. `next` is there from version 2. */
struct name_space {
	struct r_debug base;
	const struct name_space *next;
};

struct loaded_entry {
	struct module module;
	struct symbols symbols;
	bool is_listed;
	bool is_permanent; /* the loader does not list it, and it cannot be unloaded */
};

extern HIDDEN const char __ehdr_start[]; /* NOLINT: the linker's name for our ELF header */

static struct recycler recycler;
static struct loaded_entry *entries[MODULE_TABLE_SLOTS];
static size_t count;
static bool may_have_missed_events;

static const struct name_space *main_space(void)
{
	return (const struct name_space *)first_modules_loader_list();
}

static const struct name_space *next_space(const struct name_space *space)
{
	return space->base.r_version >= 2 ? LOAD_ACQUIRE(space->next) : NULL;
}

uintptr_t loaded_notifier(void)
{
	return main_space() != NULL ? main_space()->base.r_brk : 0;
}

bool loaded_is_consistent(void)
{
	for (const struct name_space *space = main_space(); space; space = next_space(space))
		if (space->base.r_state != RT_CONSISTENT || space->base.r_brk == 0)
			return false;
	return true;
}

void loaded_note_missed_events(void)
{
	may_have_missed_events = true;
}

static void find_role(struct module *module)
{
	module->is_ours =
		module_holds(module, (uintptr_t)&loaded_refresh) && !module->is_executable;
	module->is_loader = module_holds(module, loaded_notifier());
	module->is_vdso = module_holds(module, getauxval(AT_SYSINFO_EHDR));
	/* musl's loader is its libc. */
	module->is_libc =
		strcmp(module->soname, LIBC_SO) == 0 ||
		(module->is_loader && symbols_exported_address(module, "__libc_start_main") != 0);
	module->is_go = module->is_go || go_marks_found(module);
}

/* Names stay for good, so a library that is loaded again gets the same copies. */
static const char *keep(const char *text)
{
	static struct arena arena;
	static struct kept_name {
		struct kept_name *next;
		char text[];
	} * buckets[NAME_BUCKETS];
	const size_t length = strlen(text);
	uint32_t hash = 0;

	for (size_t i = 0; i < length; i++)
		hash = hash32_pair(hash, (uint8_t)text[i]);
	struct kept_name **bucket = &buckets[hash % NAME_BUCKETS];
	struct kept_name *name = *bucket;

	while (name != NULL && strcmp(name->text, text) != 0)
		name = name->next;
	if (name == NULL && (name = arena_alloc(&arena, sizeof(*name) + length + 1)) != NULL) {
		memcpy(name->text, text, length + 1);
		name->next = *bucket;
		*bucket = name;
	}
	return name != NULL ? name->text : NULL;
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
		const bool is_linked = getauxval(AT_BASE) != 0 || module->is_static;

		if (is_linked && path_read_link(path, "/proc/self/exe"))
			return;
		if (is_linked && host_program.path != NULL)
			module->loaded_name = host_program.path;
	}
	path_resolve(path, module->loaded_name);
}

/* For a script, this names the interpreter as it was invoked, and AT_EXECFN does not. */
static const char *first_argument(void)
{
	return host_program.argv != NULL && host_program.argv[0] != NULL ? host_program.argv[0]
									 : "";
}

static uint64_t mtime_of(const struct stat64 *status)
{
	return (uint64_t)status->st_mtim.tv_sec * 1000000000U + (uint64_t)status->st_mtim.tv_nsec;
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
		module->file_mtime_ns = mtime_of(&status);
	}
	module->path = keep(path.text);
	module->loaded_name = keep(module->loaded_name);
	module->soname = keep(module->soname);
	return module->path != NULL && module->loaded_name != NULL && module->soname != NULL;
}

static bool add(const struct module *described, bool is_permanent)
{
	struct loaded_entry *entry =
		count < COUNT_OF(entries) ? recycler_take(&recycler, sizeof(*entry)) : NULL;

	if (entry == NULL)
		return false;
	*entry = (struct loaded_entry){.module = *described, .is_permanent = is_permanent};
	entry->module.symbols = &entry->symbols;
	find_role(&entry->module);
	if (!find_names(&entry->module))
		return false;
	if (entry->module.is_executable && entry->module.eh_frame_hdr == NULL)
		fde_index_build(&entry->module);
	entries[count++] = entry;
	module_table_add(&entry->module);
	return true;
}

static bool describe(struct module *module, const struct link_map *map)
{
	struct segment_table of_program = {0};

	module->is_executable = map == main_space()->base.r_map;
	if (module->is_executable)
		of_program = (struct segment_table){(const ElfW(Phdr) *)getauxval(AT_PHDR),
						    getauxval(AT_PHNUM)};
	return loaded_elf_describe(module, map, of_program);
}

static bool add_listed(const struct name_space *space, const struct link_map *map)
{
	struct module module = {.in_main_namespace = space == main_space()};

	return describe(&module, map) && add(&module, false);
}

static bool add_library_at(uintptr_t header)
{
	struct module module = {.loaded_name = "", .in_main_namespace = true};

	if (header == 0 || module_at(header) != NULL || !loaded_elf_describe_at(&module, header))
		return true;
	module.is_static = false;
	return add(&module, true);
}

/* Adds a static executable and its vDSO, and the image that the launcher has mapped. */
static bool add_unlisted(void)
{
	struct module program = {.is_executable = true, .in_main_namespace = true};

	if (main_space() == NULL && count == 0 &&
	    !(first_modules_describe_program(&program) && add(&program, true) &&
	      add_library_at(getauxval(AT_SYSINFO_EHDR))))
		return false;
	return !host_program.has_image || add_library_at((uintptr_t)__ehdr_start);
}

/* Another build of a library may have been loaded under the same name, at the same address. */
static bool is_same_build(const struct module *module, const struct link_map *map)
{
	struct module now = {0};
	struct stat64 status;

	if (module->is_executable || module->is_loader || module->is_vdso)
		return true;
	if (!describe(&now, map) || now.end != module->end ||
	    memcmp(now.build_id, module->build_id, sizeof(now.build_id)) != 0)
		return false;
	return module->build_id_size != 0 || !path_status(module->path, &status) ||
	       mtime_of(&status) == module->file_mtime_ns;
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
				entry->is_listed = may_add || !may_have_missed_events ||
						   is_same_build(&entry->module, map);
			else if (may_add && map->l_ld != NULL &&
				 space->base.r_state == RT_CONSISTENT)
				is_whole &= add_listed(space, map);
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
		recycler_give_back(&recycler, entry);
	}
	count = kept;
}

bool loaded_refresh(void (*gone)(struct module *module))
{
	for (size_t i = 0; i < count; i++)
		entries[i]->is_listed = entries[i]->is_permanent;
	/* Drop unloaded modules first: a new one may have the same address. */
	walk(false);
	drop_unlisted(gone);
	may_have_missed_events = false;
	return walk(true) && add_unlisted();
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
		if ((entries[i]->module.is_libc || entries[i]->module.is_static) &&
		    entries[i]->module.in_main_namespace)
			return &entries[i]->module;
	return NULL;
}

const struct module *loaded_libpthread(void)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(entries[i]->module.soname, "libpthread.so.0") == 0 &&
		    entries[i]->module.in_main_namespace)
			return &entries[i]->module;
	return NULL;
}
