#include "agent/snapshot_requests.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/prctl.h>
#include <linux/stat.h>
#include <string.h>

#include "agent/x86/preserved_registers.h"
#include "config/heap_names.h"
#include "format/mailbox.h"
#include "heap/mapped_ranges.h"
#include "heap/watched_blocks.h"
#include "instrument/instrument.h"
#include "os/syscall.h"
#include "os/x86/resume_transfer.h"
#include "writer/shared_records.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
extern HIDDEN const char __ehdr_start[], _end[];

/* The thread that has called exit. */
static struct scan_caller exiting;

static struct profile_mailbox *find_mailbox(void)
{
	return mailbox_find(record_store->header, PROFILE_WINDOW);
}

/* The pid means another process, or none, in another namespace. */
static void allow_ptracer(const struct profile_mailbox *mailbox)
{
	const uint32_t ptracer = mailbox != NULL ? LOAD_ACQUIRE(mailbox->ptracer) : 0;
	struct statx status = {0};

	if (ptracer != 0 && SYS(statx, AT_FDCWD, "/proc/self/ns/pid", 0, STATX_INO, &status) == 0 &&
	    status.stx_ino == mailbox->pid_namespace)
		SYS(prctl, PR_SET_PTRACER, ptracer);
}

static void describe_caller(struct scan_caller *caller, const struct registers *registers)
{
	caller->thread_pointer = cpu_thread_pointer();
	caller->sp = registers->value[CPU_SP];
	for (enum cpu_register i = 0; i < CPU_PC; i++)
		caller->registers[i] = register_survives_calls(i) ? registers->value[i] : 0;
}

static void on_exit_begun(const struct registers *at_entry)
{
	describe_caller(&exiting, at_entry);
}

static enum scan_heap_kind kind_of(const struct heap_options *heap)
{
	if (heap->collected || heap->holds_descriptors || strcmp(heap->name, MAPPING_HEAP) == 0)
		return SCAN_HEAP_NONE;
	return strcmp(heap->name, MALLOC_HEAP) == 0 ? SCAN_HEAP_MALLOC : SCAN_HEAP_POOL;
}

void snapshots_begin(void)
{
	const struct options *options = session.options;
	const struct profile_directory directory = {.address = (uintptr_t)&scan_directory};

	if (scan_directory.magic != 0)
		ranges_forget();
	scan_directory = (struct scan_directory){
		.magic = SCAN_MAGIC,
		.run_id = record_store->header->run_id,
		.image_start = (uintptr_t)__ehdr_start,
		.image_end = (uintptr_t)_end,
		.ledger = (uintptr_t)&ledger,
		.resume_transfer = (uintptr_t)resume_transfer,
		.process = record_process(),
	};
	watched_blocks_reset();
	for (size_t i = 0; i < options->heap_count; i++)
		if (session.heaps[i].tracks_blocks)
			scan_directory.heaps[i].kind = kind_of(&options->heaps[i]);
	if (options->heap_count == 0)
		return;
	(void)record_add(PROFILE_RECORD_DIRECTORY, &directory, sizeof(directory),
			 (const char *[]){NULL});
	allow_ptracer(find_mailbox());
	if (options->scan)
		(void)instrument_hook(NULL, "exit", on_exit_begun);
}

static enum mailbox_answer ask(struct profile_request *request, const struct scan_caller *caller)
{
	struct profile_mailbox *mailbox = find_mailbox();

	request->process = scan_directory.process = record_process();
	request->caller = (uintptr_t)caller;
	if (request->process == 0)
		return MAILBOX_CLOSED;
	allow_ptracer(mailbox);
	return mailbox_ask(mailbox, request);
}

void snapshots_before_exit(const struct registers *at_entry)
{
	struct scan_caller caller = {0};

	if (!session.options->scan)
		return;
	if (at_entry != NULL) {
		const struct module *module = module_at(*registers_return_slot(at_entry) - 1);

		/* An exit handler that calls _exit itself may have pointers in its frames. */
		if (module != NULL && module->is_libc &&
		    exiting.thread_pointer == cpu_thread_pointer())
			caller = exiting;
		else
			describe_caller(&caller, at_entry);
	}
	(void)ask(&(struct profile_request){.cause = PROFILE_SNAPSHOT_EXIT}, &caller);
}

int snapshots_ask(const char *label, const struct registers *registers)
{
	struct profile_request request = {.cause = PROFILE_SNAPSHOT_ASKED};
	const size_t length = label != NULL ? strlen(label) : 0;
	struct scan_caller caller = {0};

	if (length >= sizeof(request.label))
		return -EINVAL;
	if (label != NULL)
		memcpy(request.label, label, length);
	describe_caller(&caller, registers);

	const enum mailbox_answer answer = ask(&request, &caller);

	if (answer == MAILBOX_CLOSED)
		return -ENOTCONN;
	return answer == MAILBOX_TAKEN ? 0 : -EIO;
}
