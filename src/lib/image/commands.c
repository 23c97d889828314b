/* Carries out the launcher's commands: see format/image_control.h. Nothing here may sleep. */
#include <string.h>
#include <sys/mman.h>

#include "agent/lifecycle.h"
#include "arch/vector_state.h"
#include "format/image_control.h"
#include "image/edits.h"
#include "image/in_flight.h"
#include "image/replacements.h"
#include "image/system_call_list.h"
#include "instrument/instrument.h"
#include "instrument/lock.h"
#include "modules/host_program.h"
#include "modules/loaded.h"
#include "os/private_descriptors.h"
#include "os/syscall.h"
#include "os/x86/resume_transfer.h"
#include "patch/permission.h"
#include "sampler/timer_signal.h"
#include "thread/ignore.h"
#include "thread/thread_table.h"
#include "writer/bus_error.h"

#define STACK_BYTES ((size_t)128 << 10)
#define MAX_ARGUMENTS 256

HIDDEN void image_entry(void);
HIDDEN void image_run(void);

static _Alignas(CACHE_LINE_BYTES) char stack[STACK_BYTES];
static struct image_frame frames[IMAGE_MAX_FRAMES];
static uintptr_t auxv[IMAGE_AUXV_TYPES];

HIDDEN struct image_control image_control = {
	.magic = IMAGE_MAGIC,
	.entry.function = image_entry,
	.stack_top.pointer = stack + STACK_BYTES,
	.frames.pointer = frames,
	.system_calls = {IMAGE_SYSTEM_CALLS},
};

HIDDEN unsigned long getauxval(unsigned long type)
{
	return type < COUNT_OF(auxv) ? auxv[type] : 0;
}

static void take_facts(const struct control_request *request)
{
	static char *argv[MAX_ARGUMENTS + 1];
	static char command_line[sizeof(request->command_line)];
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(auxv); i++)
		auxv[i] = (uintptr_t)request->auxv[i];
	memcpy(command_line, request->command_line, sizeof(command_line));
	for (char *word = command_line; *word != '\0' && count < MAX_ARGUMENTS;
	     word += strlen(word) + 1)
		argv[count++] = word;
	argv[count] = NULL;
	agent_command = argv;
	host_program =
		(struct host_program){argv, true, request->executable_path, request->executable_fd};
	/* Entries made under another offset would not be found again. */
	if (thread_table_id_offset == 0)
		thread_table_id_offset = request->thread_id_offset;
}

static enum image_status busy(struct error *err, const char *why)
{
	fail(err, "%s", why);
	return IMAGE_BUSY;
}

static enum image_status refresh_modules(struct error *err)
{
	if (instrument_lock_is_held() || !loaded_is_consistent())
		return busy(err, "it keeps loading or unloading a library");
	loaded_note_missed_events();
	return instrument_init(err) ? IMAGE_DONE : IMAGE_FAILED;
}

static bool start_session(const struct control_request *request, struct error *err)
{
	struct agent_state *agent = agent_new();

	if (agent == NULL)
		return fail(err, "it is out of memory");
	agent->name.id = image_control.state.run_id;
	replacements_request();
	if (agent_join_descriptor(agent, request->profile_fd, err) != 0)
		return false;
	if (agent->options.list) {
		agent_stop();
		return true;
	}
	return replacements_set(err) &&
	       (edits_install(frames, request->frame_count) || fail(err, "it is out of memory"));
}

static enum image_status start(const struct control_request *request, struct error *err)
{
	if (in_flight_in_loader(frames, request->frame_count, request->is_overdue))
		return busy(err, "it stays inside the dynamic loader");
	patch_defer_writes(true);

	const bool is_started = start_session(request, err);

	patch_defer_writes(false);
	if (!is_started)
		agent_stop();
	return is_started ? IMAGE_DONE : IMAGE_FAILED;
}

static enum image_status unpatch(struct error *err)
{
	/* A thread may be on its way to the hook on the loader, which must patch nothing more. */
	instrument_stop();
	return edits_remove_patches(true) || fail(err, "it is out of memory") ? IMAGE_DONE
									      : IMAGE_FAILED;
}

static enum image_status finish(const struct control_request *request, struct error *err)
{
	struct agent_state *agent = agent_current();
	const enum in_flight left = in_flight_find(frames, request->frame_count);
	/* That thread may hold the timers' lock. */
	const bool must_wait =
		left == IN_FLIGHT_HIT && agent != NULL && options_use_timers(&agent->options);

	if (must_wait || (left != IN_FLIGHT_NOTHING && !request->is_overdue))
		return busy(err, "a thread stays inside trapprof's library");
	agent_stop();
	image_control.reply.has_lost_pages = agent != NULL && agent->store.has_faulted;
	timer_signal_release();
	if (left != IN_FLIGHT_NOTHING)
		return IMAGE_HOOKS_KEPT;
	return in_flight_undo_thunks(frames, request->frame_count) && edits_remove_patches(false)
		       ? IMAGE_DONE
		       : IMAGE_HOOKS_KEPT;
}

static enum image_status carry_out(const struct control_request *request, struct error *err)
{
	const enum image_status status = refresh_modules(err);

	if (status != IMAGE_DONE)
		return status;
	if (request->command == IMAGE_START)
		return start(request, err);
	return request->command == IMAGE_UNPATCH ? unpatch(err) : finish(request, err);
}

static void run(void *unused)
{
	const struct control_request *request = &image_control.request;
	struct control_reply *reply = &image_control.reply;

	(void)unused;
	if (request->command == IMAGE_START)
		take_facts(request);
	image_control.resume_transfer.value = (uintptr_t)resume_transfer;
	edits_clear();
	/* An earlier launcher was killed before it could start anything. */
	if (!host_program.has_image) {
		*reply = (struct control_reply){.status = IMAGE_DONE};
		return;
	}
	thread_ignore_begin();
	others_are_stopped = true;
	reply->status = carry_out(request, &reply->err);
	others_are_stopped = false;
	thread_ignore_end();
	reply->edits.pointer = edits_list(&reply->edit_count);
	reply->has_unblocked = bus_error_has_unblocked();
	if (reply->status == IMAGE_FAILED)
		reply->edit_count = 0;
	if (request->command != IMAGE_START)
		return;
	host_program.fd = -1;
	SYS(close, request->profile_fd);
	SYS(close, request->executable_fd);
}

void image_run(void)
{
	STORE_RELEASE(image_control.state.is_in_call, true);
	vector_state_keep(run, NULL);
	STORE_RELEASE(image_control.state.is_in_call, false);
	if (image_control.request.end_signal != 0)
		SYS(tkill, SYS(gettid), image_control.request.end_signal);
}
