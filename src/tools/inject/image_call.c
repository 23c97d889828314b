#include "inject/image_call.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "arch/cpu.h"
#include "inject/image_file.h"
#include "inject/mapped_image.h"
#include "inject/resume_points.h"
#include "inject/seccomp.h"
#include "inject/send_file.h"
#include "inject/start_request.h"
#include "inject/x86/abi.h"
#include "os/sigmask.h"
#include "util/xalloc.h"

#define MAX_EDITS (8 * OPTIONS_MAX_PROBES)
#define FIELD_AT(call, field) ((call)->image.control + offsetof(struct image_control, field))

struct image_call {
	struct stopped_process *process;
	struct proc_maps maps;
	struct resume_points points;
	struct borrowed_thread borrowed;
	struct mapped_image image;    /* `control` is 0 until there is one */
	struct image_control control; /* our copy */
	struct call_outcome *outcome;
};

static void image_call_deinit(struct image_call *call)
{
	borrow_end(&call->borrowed);
	resume_points_deinit(&call->points);
	proc_maps_deinit(&call->maps);
}

static bool be_busy(struct image_call *call, const char *why)
{
	call->outcome->status = IMAGE_BUSY;
	return fail(&call->outcome->err, "%s", why);
}

static bool write_state(const struct image_call *call)
{
	return stopped_process_write(call->process, FIELD_AT(call, state), &call->image.state,
				     sizeof(call->image.state));
}

static bool read_control(struct image_call *call)
{
	if (!stopped_process_read(call->process, call->image.control, &call->control,
				  sizeof(call->control)))
		return fail(&call->outcome->err, "it is ending");
	call->process->resume_transfer = call->control.resume_transfer.value;
	return true;
}

/* If a tracer was killed, its borrowed thread may still be in the image, or in the stub. */
static bool check_no_call_is_left(struct image_call *call)
{
	const uint64_t stack_top = call->control.stack_top.value;
	bool is_left =
		call->image.state.is_in_call || borrow_is_unfinished(call->process, &call->maps);

	for (size_t i = 0; call->image.control != 0 && i < call->process->thread_count; i++)
		is_left |= stack_top - tracee_sp(&call->process->threads[i]) <= PAGE_BYTES;
	return !is_left ||
	       be_busy(call, "it is still carrying out the request of a trapprof that was killed");
}

static bool borrow(struct image_call *call)
{
	struct error *err = &call->outcome->err;

	if (!borrow_begin(&call->borrowed, call->process, &call->maps, err))
		return false;
	resume_points_deinit(&call->points);
	resume_points_init(&call->points, call->process, &call->maps);
	return call->points.count <= IMAGE_MAX_FRAMES ||
	       fail(err, "it has more than %d threads and signal frames", IMAGE_MAX_FRAMES);
}

static bool make_edits(struct image_call *call)
{
	const struct control_reply *reply = &call->control.reply;
	const size_t count = MIN_OF(reply->edit_count, MAX_EDITS);
	AUTO(memory_release) struct image_edit *edits = NEW_ARRAY(struct image_edit, count);
	AUTO(memory_release)
	struct image_frame *moved = NEW_ARRAY(struct image_frame, call->points.count);
	bool is_done = stopped_process_read(call->process, reply->edits.value, edits,
					    count * sizeof(*edits)) &&
		       stopped_process_read(call->process, call->control.frames.value, moved,
					    call->points.count * sizeof(*moved)) &&
		       resume_points_move(&call->points, call->process, moved);

	for (size_t i = 0; is_done && i < count; i++)
		is_done = stopped_process_write(call->process, edits[i].address, edits[i].bytes,
						MIN_OF(edits[i].size, sizeof(edits[i].bytes)));
	return is_done ||
	       fail(&call->outcome->err, "its code cannot be written to: %s", errno_text(errno));
}

/* Has the borrowed thread carry out a request, gives the thread back, and makes the edits. */
static enum image_status ask(struct image_call *call, struct control_request *request)
{
	struct control_reply *reply = &call->control.reply;
	const struct resume_points *points = &call->points;
	/* The profile may have been emptied since the start, which reads the thread's own mask. */
	const uint64_t unblocked = request->command != IMAGE_START ? SIGNAL_BIT(SIGBUS) : 0;

	request->end_signal = call->borrowed.end_signal;
	request->frame_count = (uint32_t)points->count;
	if (!stopped_process_write(call->process, call->control.frames.value, points->frames,
				   points->count * sizeof(*points->frames)) ||
	    !stopped_process_write(call->process, FIELD_AT(call, request), request,
				   sizeof(*request)) ||
	    !borrow_call(&call->borrowed, call->control.entry.value, call->control.stack_top.value,
			 unblocked)) {
		call->image.state = (struct image_state){0};
		(void)write_state(call);
		fail(&call->outcome->err, "trapprof's library failed in it, or it was killed");
		return IMAGE_FAILED;
	}
	borrow_end(&call->borrowed);
	if (!read_control(call))
		return IMAGE_FAILED;
	call->outcome->err = reply->err;
	call->outcome->err.text[sizeof(reply->err.text) - 1] = '\0';
	return reply->status < IMAGE_FAILED && make_edits(call) ? (enum image_status)reply->status
								: IMAGE_FAILED;
}

/* ---- Starting ---- */

static bool choose_image(struct image_call *call, const struct image_file *file, bool is_launched)
{
	struct mapped_image image;

	for (size_t i = 0; !is_launched && i < call->maps.count; i++)
		if (strstr(call->maps.mappings[i].path, "/libtrapprof.so") != NULL)
			return fail(&call->outcome->err,
				    "it has loaded libtrapprof.so itself, and two copies would "
				    "patch each other; use that one");
	for (size_t i = 0; mapped_image_next(call->process, &call->maps, &i, &image);) {
		if (image.state.run_id != 0)
			return fail(&call->outcome->err,
				    "it is already being recorded; if that trapprof died, run "
				    "trapprof --detach=%d",
				    call->process->pid);
		if (image.state.is_usable && image_file_is_at(file, call->process, image.base))
			call->image = image;
	}
	return (call->image.control == 0 || read_control(call)) && check_no_call_is_left(call);
}

static bool map_image(struct image_call *call, const struct image_file *file)
{
	if (call->image.control != 0)
		return true;
	if (!image_file_map(file, &call->borrowed, &call->image.base, &call->outcome->err))
		return false;
	call->image.control = call->image.base + file->control_offset;
	call->image.state.is_usable = true;
	return read_control(call);
}

static bool send_files(struct image_call *call, struct control_request *request, int profile,
		       int executable)
{
	/* A descriptor of its own, since its flock must last as long as its mapping, and no longer.
	 */
	AUTO(memory_release) char *path = memory_format("/proc/self/fd/%d", profile);
	const int fd = open(path, O_RDWR | O_CLOEXEC);
	const uint64_t scratch = call->control.stack_top.value - SEND_FILE_SCRATCH_BYTES;
	struct error ignored;

	if (fd < 0)
		return fail(&call->outcome->err, "cannot open the profile again: %s",
			    errno_text(errno));
	request->profile_fd = send_file(&call->borrowed, fd, scratch, &call->outcome->err);
	request->executable_fd = request->profile_fd >= 0 && executable >= 0
					 ? send_file(&call->borrowed, executable, scratch, &ignored)
					 : -1;
	close(fd);
	return request->profile_fd >= 0;
}

static bool check_process(struct image_call *call, const struct inject_settings *settings,
			  const struct image_file *file, int executable,
			  struct control_request *request)
{
	struct error *err = &call->outcome->err;

	if (!settings->is_launched &&
	    !seccomp_is_acceptable(seccomp_check(call->process, file->control.system_calls, err),
				   settings->is_forced))
		return false;
	if (!choose_image(call, file, settings->is_launched) ||
	    !start_request_init(request, call->process, err))
		return false;
	return abi_find_thread_id(call->process, start_request_is_go(executable),
				  request->auxv[AT_BASE] != 0, &request->thread_id_offset) ||
	       be_busy(call, "its threads are not those of glibc, musl or 64-bit Go");
}

static void start(struct image_call *call, const struct inject_settings *settings, int executable,
		  bool is_overdue)
{
	const char *path = settings->image_paths[call->process->word_bytes == sizeof(uint32_t)];
	AUTO(image_file_deinit) struct image_file file = {0};
	struct call_outcome *outcome = call->outcome;
	struct control_request request;

	if (path == NULL) {
		fail(&outcome->err, "it is 32-bit, and this trapprof has no 32-bit library; build "
				    "it with ./bootstrap build");
		return;
	}
	if (!image_file_init(&file, path, &outcome->err) ||
	    !check_process(call, settings, &file, executable, &request) || !borrow(call) ||
	    !map_image(call, &file) || !write_state(call) ||
	    !send_files(call, &request, settings->file->fd, executable))
		return;
	request.is_overdue = is_overdue;
	call->image.state.run_id = settings->file->run.id;
	(void)write_state(call);
	outcome->status = ask(call, &request);
	outcome->patches = call->control.reply.edit_count;
	/* If only an edit failed, the session is on, and takes a detach. */
	if (call->control.reply.status != IMAGE_DONE || settings->is_listing) {
		call->image.state.run_id = 0;
		(void)write_state(call);
	}
}

void image_call_start(struct stopped_process *process, const struct inject_settings *settings,
		      bool is_overdue, struct call_outcome *outcome)
{
	AUTO(image_call_deinit) struct image_call call = {.process = process, .outcome = outcome};
	const int executable = start_request_open_executable(process);

	*outcome = (struct call_outcome){.status = IMAGE_FAILED, .err = {"it is ending"}};
	if (proc_maps_init(&call.maps, process->threads[0].tid))
		start(&call, settings, executable, is_overdue);
	if (executable >= 0)
		close(executable);
	if (outcome->status == IMAGE_DONE && settings->is_launched && settings->is_listing &&
	    borrow(&call))
		(void)REMOTE(&call.borrowed, REMOTE_EXIT_GROUP, 0);
}

/* ---- Ending ---- */

/* A filter that came after the attach may kill the process for what a detach needs. */
static bool check_filters_for_end(struct image_call *call)
{
	struct image_system_call *calls = call->control.system_calls;
	size_t kept = 0;

	for (size_t i = 0; i < IMAGE_MAX_SYSTEM_CALLS - 1 && calls[i].name[0] != '\0'; i++) {
		calls[i].name[sizeof(calls[i].name) - 1] = '\0';
		if (calls[i].is_needed_to_end)
			calls[kept++] = calls[i];
	}
	calls[kept].name[0] = '\0';
	return seccomp_check(call->process, calls, &call->outcome->err) != SECCOMP_KILLS;
}

static void block_bus_errors_again(const struct stopped_process *process)
{
	for (size_t i = 0; i < process->thread_count; i++) {
		const pid_t tid = process->threads[i].tid;
		uint64_t mask = 0;

		if (ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask) != 0 ||
		    !mask_spares_bus(mask))
			continue;
		mask |= SIGNAL_BIT(SIGBUS);
		(void)ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask);
	}
}

static void end(struct image_call *call, bool is_overdue)
{
	struct control_request request = {.command = IMAGE_UNPATCH, .is_overdue = is_overdue};
	struct call_outcome *outcome = call->outcome;

	outcome->status = IMAGE_FAILED;
	if (!read_control(call) || !check_no_call_is_left(call) || !check_filters_for_end(call) ||
	    !borrow(call))
		return;
	outcome->status = ask(call, &request);
	if (outcome->status != IMAGE_DONE)
		return;
	request.command = IMAGE_FINISH;
	outcome->status = borrow(call) ? ask(call, &request) : IMAGE_FAILED;
	if (outcome->status == IMAGE_DONE || outcome->status == IMAGE_HOOKS_KEPT) {
		outcome->has_lost_pages = call->control.reply.has_lost_pages;
		if (call->control.reply.has_unblocked)
			block_bus_errors_again(call->process);
		call->image.state.run_id = 0;
		(void)write_state(call);
	}
}

void image_call_end(struct stopped_process *process, uint64_t run_id, bool is_overdue,
		    struct call_outcome *outcome)
{
	AUTO(image_call_deinit) struct image_call call = {.process = process, .outcome = outcome};

	*outcome = (struct call_outcome){.status = IMAGE_DONE};
	(void)proc_maps_init(&call.maps, process->threads[0].tid);
	for (size_t i = 0; outcome->status == IMAGE_DONE &&
			   mapped_image_next(process, &call.maps, &i, &call.image);)
		if (call.image.state.is_usable &&
		    (run_id == 0 || call.image.state.run_id == run_id))
			end(&call, is_overdue);
}
