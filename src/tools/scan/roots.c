#include "scan/roots.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "arch/cpu.h"
#include "base/demangle.h"
#include "scan/jemalloc_metadata.h"
#include "scan/pointer_search.h"
#include "util/xalloc.h"

#define CONTROL_BLOCK_SEARCHED ((uint64_t)16 << 10)

enum root_kind {
	KIND_VARIABLE,
	KIND_MODULE,
	KIND_STACK,
	KIND_TLS,
	KIND_MAPPING,
	KIND_FIXED,
};

struct root_search {
	struct pointer_search search;
	struct heap_graph *graph;
	struct map by_key;
	struct root_edge *edges;
	size_t edge_count;
	uint64_t tls_bytes;
	struct memory_range *metadata; /* the allocator's, sorted */
	size_t metadata_count;
	/* What is being searched. With neither, it is the kernel's words. */
	const struct memory_region *region;
	const struct stopped_thread *thread;
};

static char *variable_name(const char *symbol)
{
	char name[DEMANGLE_BYTES];

	if (demangle(symbol, DEMANGLE_BARE, name, sizeof(name)))
		return memory_format("global %s", name);
	/* gcc numbers a function's static variables: table.0. */
	return memory_format("global %.*s", (int)strcspn(symbol + 1, ".@") + 1, symbol);
}

static struct graph_root make_root(enum root_kind kind, const void *key)
{
	const struct data_symbol *symbol = key;
	const struct mapped_module *module = key;
	const struct stopped_thread *thread = key;
	const struct mapping *mapping = key;

	switch (kind) {
	case KIND_VARIABLE:
		return (struct graph_root){variable_name(symbol->name), ROOT_GLOBAL};
	case KIND_MODULE:
		return (struct graph_root){memory_format("data of %s", module->name), ROOT_GLOBAL};
	case KIND_TLS:
		return (struct graph_root){memory_format("thread-locals of %s", thread->name),
					   ROOT_GLOBAL};
	case KIND_STACK:
		return (struct graph_root){memory_format("stack of %s", thread->name), ROOT_STACK};
	case KIND_MAPPING:
		return (struct graph_root){memory_format("mapping of %s", basename(mapping->path)),
					   ROOT_OTHER};
	default:
		return (struct graph_root){memory_format("%s", (const char *)key), ROOT_OTHER};
	}
}

static uint32_t root_for(struct root_search *roots, enum root_kind kind, const void *key)
{
	struct heap_graph *graph = roots->graph;
	const uint32_t fresh = (uint32_t)graph->root_count;
	const uint32_t root = map_intern(&roots->by_key, kind, (uintptr_t)key, fresh);

	if (root == fresh)
		APPEND(graph->roots, graph->root_count) = make_root(kind, key);
	return root;
}

/* Static TLS lies below the thread pointer, and the thread's control block above it. */
static bool is_thread_local(const struct root_search *roots, const struct stopped_thread *thread,
			    uint64_t address)
{
	return address + roots->tls_bytes - thread->thread_pointer < roots->tls_bytes + PAGE_BYTES;
}

static uint32_t root_of_region(struct root_search *roots, uint64_t address)
{
	const struct process_image *image = roots->search.image;
	const struct memory_region *region = roots->region;

	if (region->kind == REGION_MODULE) {
		const struct data_symbol *symbol = mapped_module_variable(region->module, address);

		return symbol != NULL ? root_for(roots, KIND_VARIABLE, symbol)
				      : root_for(roots, KIND_MODULE, region->module);
	}
	/* The loader maps the first thread's TLS. */
	if (is_thread_local(roots, &image->threads[0], address))
		return root_for(roots, KIND_TLS, &image->threads[0]);
	if (region->mapping->inode != 0)
		return root_for(roots, KIND_MAPPING, region->mapping);
	if (region->kind == REGION_STACK)
		return root_for(roots, KIND_FIXED, "stacks of ended threads");
	if (region->kind == REGION_MALLOC || region->kind == REGION_OLD_MALLOC)
		return root_for(roots, KIND_FIXED, "memory that was not recorded");
	return root_for(roots, KIND_FIXED,
			region->kind == REGION_POOL ? "memory of a pool" : "mapped memory");
}

static uint32_t root_of(struct root_search *roots, uint64_t address)
{
	if (roots->thread != NULL)
		return root_for(roots,
				is_thread_local(roots, roots->thread, address) ? KIND_TLS
									       : KIND_STACK,
				roots->thread);
	return roots->region != NULL ? root_of_region(roots, address)
				     : root_for(roots, KIND_FIXED, "epoll's user data");
}

/* Whether what looks free in malloc's memory may be a block that is in no table. */
static bool has_unsure_memory(const struct process_image *image)
{
	return image->flags &
	       (PROFILE_SNAPSHOT_UNRECORDED | PROFILE_SNAPSHOT_NO_SCAN | PROFILE_SNAPSHOT_RESIZING);
}

/* Whether the word is known to be the allocator's own, or to lie in a block that was freed. */
static bool is_no_root(const struct root_search *roots, uint64_t address)
{
	const struct process_image *image = roots->search.image;
	const size_t i = ranges_first_above(roots->metadata, roots->metadata_count,
					    sizeof(*roots->metadata), address);

	return (i < roots->metadata_count && roots->metadata[i].start <= address) ||
	       (roots->region != NULL && roots->region->kind == REGION_OLD_MALLOC &&
		!has_unsure_memory(image) &&
		word_set_has(&image->malloc_words, address / image->word_bytes));
}

static void add_edge(struct pointer_search *search, uint64_t address, uint32_t block,
		     enum edge_kind kind)
{
	struct root_search *roots = CONTAINER_OF(search, struct root_search, search);

	if (is_no_root(roots, address))
		return;
	const struct root_edge edge = {root_of(roots, address), block * EDGE_KINDS + kind};

	APPEND(roots->edges, roots->edge_count) = edge;
}

static void search_from(struct root_search *roots, uint64_t start, uint64_t end)
{
	pointers_between_blocks(&roots->search, start, end,
				block_index_first_above(&roots->search.image->index, start));
}

static bool is_within(const struct memory_region *region, uint64_t address)
{
	return address - region->start < region->end - region->start;
}

/*
 * Whether the thread runs on a fiber's or a signal handler's stack that is an array in its own
 * stack, with live frames below it. A stack_t further up then describes that array.
 */
static bool runs_on_inner_stack(struct process_image *image, const struct memory_region *region,
				uint64_t sp)
{
	const size_t word = image->word_bytes;

	for (uint64_t at = ROUND_DOWN(sp, word); at + 3 * word <= region->end; at += word) {
		const uint64_t base = process_memory_word(&image->memory, at, word);

		if (base > sp || !is_within(region, base))
			continue;
		const uint64_t flags = process_memory_word(&image->memory, at + word, word);
		const uint64_t size = process_memory_word(&image->memory, at + 2 * word, word);

		if ((flags & INT32_MAX) <= SS_ONSTACK && size >= PAGE_BYTES && size > sp - base &&
		    size <= region->end - base)
			return true;
	}
	return false;
}

/* An ended thread's frames are dead. Its control block, which points to itself, has its result. */
static uint64_t ended_control_block(struct process_image *image, const struct memory_region *region)
{
	const uint64_t searched = MIN_OF(region->end - region->start, CONTROL_BLOCK_SEARCHED);

	for (uint64_t at = region->end - searched; at < region->end; at += image->word_bytes)
		if (process_memory_word(&image->memory, at, image->word_bytes) == at)
			return at;
	return region->start;
}

static void search_stack(struct root_search *roots, const struct memory_region *region)
{
	struct process_image *image = roots->search.image;
	const bool is_main = strcmp(region->mapping->path, "[stack]") == 0;
	uint64_t start = region->end;

	for (const struct stopped_thread *thread = image->threads;
	     thread != NULL && thread < image->threads + image->thread_count; thread++) {
		const bool runs_here = is_within(region, thread->sp);

		if (!runs_here && !is_within(region, thread->thread_pointer))
			continue;
		/* A thread that runs on another stack may have frames anywhere in its own. */
		const uint64_t live = runs_here && !runs_on_inner_stack(image, region, thread->sp)
					      ? MAX_OF(thread->live_from, region->start)
					      : region->start;

		start = MIN_OF(start, live);
		roots->thread = thread;
	}
	if (roots->thread == NULL && is_main)
		roots->thread = &image->threads[0];
	if (start == region->end)
		start = is_main ? region->start : ended_control_block(image, region);
	search_from(roots, start, region->end);
	roots->thread = NULL;
}

static bool is_libc(const struct process_image *image, const struct mapped_module *module)
{
	const struct mapped_module *libc = mapped_modules_named(&image->modules, "libc.so");

	libc = libc != NULL ? libc : mapped_modules_named(&image->modules, "libc-2");
	return libc == NULL || libc == module;
}

static void search_region(struct root_search *roots, const struct memory_region *region)
{
	const struct process_image *image = roots->search.image;

	/* A patched page of code is private like data, and i386 instructions pass for pointers. */
	if (region->kind == REGION_MODULE && region->mapping->is_executable &&
	    !region->mapping->is_writable)
		return;
	roots->region = region;
	roots->search.is_outside_pools = region->kind != REGION_STACK;
	roots->search.is_mallocs_own =
		region->kind == REGION_MALLOC || region->kind == REGION_OLD_MALLOC ||
		(region->kind == REGION_MODULE && is_libc(image, region->module));
	if (region->kind == REGION_STACK)
		search_stack(roots, region);
	else if (region->kind == REGION_MALLOC ? has_unsure_memory(image)
					       : region->kind != REGION_OURS)
		search_from(roots, region->start, region->end);
	roots->region = NULL;
}

static void search_registers(struct root_search *roots, const struct stopped_thread *thread)
{
	const struct process_image *image = roots->search.image;
	const struct memory_region *region = region_at(image, thread->sp);
	const uint32_t stack_block = block_index_find(&image->index, thread->sp);

	roots->thread = thread;
	for (size_t i = 0; i < thread->word_count; i++)
		pointers_in_word(&roots->search, 0, thread->words[i]);
	/* In the middle of a loop, compiled code may hold only the end of an array. */
	roots->search.is_doubtful = true;
	for (size_t i = 0; thread->is_running && i < thread->word_count; i++)
		pointers_in_word(&roots->search, 0, thread->words[i] - 1);
	roots->search.is_doubtful = false;
	if (stack_block != NO_BLOCK)
		add_edge(&roots->search, 0, stack_block, EDGE_START);
	/* The library patches on a stack of its own, where it has saved the program's registers. */
	if (region != NULL && region->kind == REGION_OURS)
		search_from(roots, thread->sp, region->end);
	roots->thread = NULL;
}

static int compare_roots(const void *left, const void *right)
{
	const struct root_edge *a = left;
	const struct root_edge *b = right;

	return a->root != b->root ? ORDER_OF(a->root, b->root) : ORDER_OF(a->edge, b->edge);
}

struct root_edge *roots_find(struct heap_graph *graph, struct process_image *image, size_t *count)
{
	struct root_search roots = {.search = {.image = image, .found = add_edge}, .graph = graph};

	for (size_t i = 0; i < image->modules.count; i++)
		roots.tls_bytes += image->modules.modules[i].tls_bytes;
	if (has_unsure_memory(image) || image->has_older_blocks)
		roots.metadata =
			jemalloc_metadata_find(image, roots.tls_bytes, &roots.metadata_count);
	for (size_t i = 0; i < image->thread_count; i++)
		search_registers(&roots, &image->threads[i]);
	for (size_t i = 0; i < image->kernel_word_count; i++)
		pointers_in_word(&roots.search, 0, image->kernel_words[i]);
	for (size_t i = 0; i < image->region_count; i++)
		search_region(&roots, &image->regions[i]);
	map_deinit(&roots.by_key);
	free(roots.metadata);
	memory_sort(roots.edges, roots.edge_count, sizeof(*roots.edges), compare_roots);
	*count = roots.edge_count;
	return roots.edges;
}
