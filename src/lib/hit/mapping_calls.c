#include "hit/mapping_calls.h"

#include <sys/mman.h>

#include "config/heap_names.h"
#include "heap/directory.h"
#include "heap/mapped_ranges.h"
#include "hit/arguments.h"
#include "modules/module.h"
#include "os/syscall.h"
#include "thread/account_mode.h"

#include "base/hit_path.h"

#define NO_HEAP HEAP_LIMIT
/* The owner of malloc's mappings in a run that does not record malloc. */
#define UNRECORDED_HEAP (HEAP_LIMIT + 1)

static bool starts_with(const char *text, const char *prefix)
{
	while (*prefix != '\0' && *prefix == *text)
		prefix++, text++;
	return *prefix == '\0';
}

enum mapping_call mapping_call_of(const struct rule *rule)
{
	static const char names[][9] = {
		[MAPPING_MAP] = "mmap",     [MAPPING_UNMAP] = "munmap",
		[MAPPING_REMAP] = "mremap", [MAPPING_PROTECT] = "mprotect",
		[MAPPING_BREAK] = "brk",
	};

	if (rule->shipped_set == NULL || !starts_with(rule->shipped_set, MAPPING_HEAP))
		return MAPPING_NONE;
	for (enum mapping_call call = MAPPING_MAP; call < COUNT_OF(names); call++)
		if (starts_with(rule->pattern.name, names[call]))
			return call;
	return MAPPING_BREAK; /* sbrk */
}

static struct page_range pages_of(uintptr_t address, uintptr_t size)
{
	const uint64_t first = address / PAGE_BYTES;

	return (struct page_range){first, first + size / PAGE_BYTES + (size % PAGE_BYTES != 0)};
}

static size_t malloc_heap(void)
{
	for (size_t heap = 0; heap < COUNT_OF(scan_directory.heaps); heap++)
		if (scan_directory.heaps[heap].kind == SCAN_HEAP_MALLOC)
			return heap;
	return UNRECORDED_HEAP;
}

/* Allocators also map memory when they start, in free, and in threads of their own. */
static bool is_mallocs_call(const struct module *caller, const struct action *action,
			    const struct pending_mapping *call)
{
	if (starts_with(caller->soname, "libjemalloc") ||
	    starts_with(caller->soname, "libtcmalloc") ||
	    starts_with(caller->soname, "libmimalloc"))
		return !caller->is_executable;
	if (!caller->is_libc || caller->is_executable || caller->is_loader)
		return false;
	if (action->mapping_call != MAPPING_MAP)
		return action->mapping_call == MAPPING_BREAK;
	/* With malloc recorded, only a new arena of glibc's can come without a call of it. */
	return (call->flags & (MAP_ANONYMOUS | MAP_STACK)) == MAP_ANONYMOUS &&
	       (malloc_heap() == UNRECORDED_HEAP ||
		(!call->is_accessible && (call->flags & MAP_NORESERVE)));
}

/* The heap whose allocator makes the call. Where a pool calls malloc, that is malloc. */
static size_t calling_heap(struct hit *hit, const struct action *action)
{
	size_t found = NO_HEAP;

	for (size_t heap = 0; heap < HEAP_LIMIT; heap++)
		if (heap != action->heap && (found == NO_HEAP || heap == malloc_heap()) &&
		    thread_is_in_allocator(hit->thread, hit->frame, heap))
			found = heap;
	return found;
}

static union ledger_entry entry_for(struct hit *hit, const struct action *action,
				    const struct pending_mapping *call)
{
	const struct module *caller = module_at(*hit->frame.return_slot - 1);
	const size_t heap = caller != NULL && is_mallocs_call(caller, action, call)
				    ? malloc_heap()
				    : calling_heap(hit, action);
	union ledger_entry entry = {.kind = LEDGER_ALLOCATOR};

	/* An allocator may start a thread, and that thread's stack is none of its heap. */
	entry.is_thread_stack = action->mapping_call == MAPPING_MAP && (call->flags & MAP_STACK) &&
				caller != NULL && !caller->is_executable &&
				(caller->is_libc || starts_with(caller->soname, "libpthread"));
	if (heap != NO_HEAP && !entry.is_thread_stack)
		entry.owner = heap & UINT8_MAX;
	else
		entry.kind = call->is_accessible ? LEDGER_DIRECT : LEDGER_RESERVED;
	return entry;
}

static struct pending_mapping read_arguments(const struct hit *hit, enum mapping_call which)
{
	const uintptr_t third = hit_argument(hit->registers, 3);

	if (which == MAPPING_BREAK)
		return (struct pending_mapping){.address = (uintptr_t)SYS(brk, 0),
						.is_accessible = true};
	return (struct pending_mapping){
		.address = hit_argument(hit->registers, 1),
		.size = hit_argument(hit->registers, 2),
		.new_size = third,
		.flags = which != MAPPING_PROTECT ? (int)hit_argument(hit->registers, 4) : 0,
		.is_accessible = which == MAPPING_REMAP || (int)third != PROT_NONE,
	};
}

/* Before the call, since another thread may be given the address at once. */
static void enter_unmap(struct hit *hit, const struct action *action)
{
	const uintptr_t address = hit_argument(hit->registers, 1);
	const uintptr_t size = hit_argument(hit->registers, 2);
	const struct mapping_maker maker = {.thread = hit->thread, .action = action};

	if (hit->is_recording)
		record_stackless(hit->thread, action);
	/* The kernel refuses the others. */
	if (address % PAGE_BYTES == 0 && size <= UINTPTR_MAX / 2 && address + size > address)
		ranges_unmap(&maker, pages_of(address, size), false);
}

/* A mapping that moves keeps its owner. */
static void enter_remap(struct pending_mapping *call)
{
	const union ledger_entry old = ranges_set_moving(pages_of(call->address, call->size), true);
	union ledger_entry entry = {.value = call->entry};

	if (old.kind > LEDGER_OURS) {
		entry.kind = old.kind;
		entry.owner = old.kind == LEDGER_ALLOCATOR ? old.owner : 0;
	}
	call->entry = entry.value;
}

void mapping_enter(struct hit *hit, const struct action *action)
{
	struct thread_state *thread = hit->thread;

	if (action->mapping_call == MAPPING_UNMAP) {
		enter_unmap(hit, action);
		return;
	}
	/* sbrk calls brk, and tcmalloc's mmap may call libc's. */
	if (thread_is_in_allocator(thread, hit->frame, action->heap))
		return;
	struct pending_mapping mapping = read_arguments(hit, action->mapping_call);
	const union ledger_entry entry = entry_for(hit, action, &mapping);
	struct pending_return *call = pending_reserve(hit, action);

	if (call == NULL) {
		count_dropped(action, DROP_NO_ROOM, 0);
		return;
	}
	mapping.entry = entry.value;
	mapping.is_recorded = hit->is_recording;
	if (action->mapping_call == MAPPING_REMAP)
		enter_remap(&mapping);
	if (mapping.is_recorded &&
	    (union ledger_entry){.value = mapping.entry}.kind == LEDGER_DIRECT)
		mapping.node = action->takes_stack ? hit_stack(hit)->node : PROFILE_ROOT_NO_STACK;
	call->mapping = mapping;
	thread_heap(thread, action->heap)->pending++;
	pending_commit(thread);
}

static void leave_remap(const struct mapping_maker *maker, const struct pending_mapping *call,
			uintptr_t returned)
{
	const struct page_range old = pages_of(call->address, call->size);

	if (returned == (uintptr_t)MAP_FAILED || (call->flags & MREMAP_DONTUNMAP))
		(void)ranges_set_moving(old, false);
	else
		ranges_unmap(maker, old, true);
	if (returned != (uintptr_t)MAP_FAILED)
		ranges_map(maker, pages_of(returned, call->new_size));
}

static void leave_break(const struct mapping_maker *maker, uintptr_t old)
{
	const uintptr_t new = (uintptr_t)SYS(brk, 0);
	const uint64_t old_end = pages_of(0, old).end;
	const uint64_t new_end = pages_of(0, new).end;
	page_entry *shared = new > old &&old % PAGE_BYTES != 0 && maker->entry.kind == LEDGER_DIRECT
				     ? page_table_entry_at(&ledger, old_end - 1)
				     : NULL;

	/* The program now has data in an allocator's last page, which the scanner must search. */
	if (shared != NULL && (union ledger_entry){.value = *shared}.kind == LEDGER_ALLOCATOR)
		ranges_unmap(maker, (struct page_range){old_end - 1, old_end}, false);
	ranges_map(maker, (struct page_range){old_end, new_end});
	ranges_unmap(maker, (struct page_range){new_end, old_end}, false);
}

void mapping_leave(struct thread_state *thread, const struct pending_return *call,
		   uintptr_t returned)
{
	const struct pending_mapping *mapping = &call->mapping;
	const enum mapping_call which = call->action->mapping_call;
	const struct mapping_maker maker = {thread,
					    call->action,
					    mapping->node,
					    mapping->is_recorded,
					    {.value = mapping->entry}};

	if (which == MAPPING_MAP && returned != (uintptr_t)MAP_FAILED)
		ranges_map(&maker, pages_of(returned, mapping->size));
	else if (which == MAPPING_REMAP)
		leave_remap(&maker, mapping, returned);
	else if (which == MAPPING_BREAK)
		leave_break(&maker, mapping->address);
	else if (which == MAPPING_PROTECT && (int)returned == 0)
		(mapping->is_accessible ? ranges_open : ranges_close)(
			&maker, pages_of(mapping->address, mapping->size));
}
