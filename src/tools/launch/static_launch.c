#include "launch/static_launch.h"

#include <errno.h>

#include "format/profile_append.h"
#include "inject/first_thread.h"
#include "launch/library.h"
#include "launch/messages.h"

bool static_launch_check(const struct options *options, const char *name, struct error *err)
{
	if (options->exec)
		return fail(err,
			    "cannot profile %s with --exec: it is statically linked, so a launcher "
			    "must load trapprof's library into it; leave --exec out",
			    name);
	if (options->engine == ENGINE_TRAP || options->engine == ENGINE_LEAPFROG)
		return fail(err,
			    "cannot profile %s with breakpoints: it is statically linked; leave "
			    "--engine out",
			    name);
	return true;
}

int static_launch_release(struct child *child, const struct launch *launch, const char *name)
{
	struct inject_settings settings = {
		.file = &launch->file, .is_listing = launch->options->list, .is_launched = true};
	struct error err;

	if (!library_find_images(settings.image_paths, &err) ||
	    !first_thread_seize(child->pid, &err)) {
		print_message("cannot profile %s: %s", name, err.text);
		child_cancel(child);
		return ECANCELED;
	}
	profile_file_grow(&launch->file);
	child_let_go(child, &launch->file.run);
	if (!first_thread_start(child->pid, &settings, child->has_loader, &err))
		print_message("cannot profile %s: %s%s", name, err.text,
			      settings.is_listing ? "" : "; running unprofiled");
	return child_await_exec(child);
}
