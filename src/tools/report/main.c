/* trapprof-report: read, name, filter, and write one view. */
#include "config.h"
#include "query/select.h"
#include "report/command.h"
#include "report/newest.h"
#include "report/output.h"
#include "report/store_names.h"
#include "util/progress.h"
#include "util/xalloc.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum status {
	STATUS_DONE,
	STATUS_OVER_BUDGET,
	STATUS_FAILED,
};

static void print_message(const char *label, const char *text)
{
	AUTO(memory_release) char *clean = memory_clean(text, strlen(text));

	progress_stop();
	fprintf(stderr, "trapprof-report: %s%s\n", label, clean);
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat first;
	struct stat second;

	return a != NULL && b != NULL && stat(a, &first) == 0 && stat(b, &second) == 0 &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool open_output(struct output *output, const struct command *command, struct error *err)
{
	bool is_input = is_same_file(command->output, command->base);

	for (size_t i = 0; i < command->path_count; i++)
		is_input |= is_same_file(command->output, command->paths[i]);
	if (is_input)
		return fail(err,
			    "-o %s would replace a profile that is being read; choose another name",
			    command->output);
	if (!output_init(output, command->output, err))
		return false;
	if (command->view != NULL && (command->view->flags & VIEW_BINARY) &&
	    isatty(fileno(output->stream)))
		return fail(err, "--%s is binary, so it is not written to a terminal; add -o FILE",
			    command->view->name);
	return true;
}

/* Budgets are checked before any output, so that a closed pipe cannot change the exit status. */
static bool check_budgets(const struct command *command, const struct inputs *inputs, FILE *out,
			  bool *exceeded, struct error *err)
{
	AUTO(memory_release) char *text = NULL;
	size_t size = 0;
	FILE *verdicts = memory_checked(open_memstream(&text, &size));
	bool checked = true;

	for (size_t i = 0; checked && i < command->budget_count; i++)
		checked = budget_check(&command->budgets[i], inputs, &command->filter, verdicts,
				       exceeded, err);
	fclose(verdicts);
	if (!checked)
		output_end_quietly(STATUS_FAILED);
	else if (*exceeded)
		output_end_quietly(STATUS_OVER_BUDGET);
	progress_stop();
	fwrite(text, 1, size, out);
	return checked;
}

static void warn(const struct command *command, const struct inputs *inputs,
		 const struct output *output)
{
	const unsigned flags = command->view != NULL ? command->view->flags : 0;

	if ((flags & VIEW_SCREEN) || ((flags & VIEW_WARNS) && output_is_standard_error(output)))
		return;
	for (size_t i = 0; i < inputs->warning_count; i++)
		print_message("warning: ", inputs->warnings[i].text);
}

static bool write_view(const struct view *view, const struct view_call *call,
		       const struct output *output, struct error *err)
{
	if (call->selection->estimated && !(view->flags & VIEW_WARNS))
		print_message("note: ",
			      "stacks were sampled, so the figures per stack are estimates");
	/* Any other output may share the terminal, if only through a pager. */
	if (output->path != NULL)
		progress_start();
	progress_stage("writing the report");
	const bool written = view->write(call, err);

	progress_stop();
	return written;
}

static bool report(const struct command *command, bool *exceeded, struct error *err)
{
	AUTO(output_deinit) struct output output = {0};
	AUTO(inputs_deinit) struct inputs inputs = {0};
	AUTO(selection_deinit) struct selection selection = {0};
	const struct view *view = command->view;
	const struct search_options search = {
		.sysroot = command->settings.sysroot,
		.debug_dirs = command->debug_dirs,
		.debug_dir_count = command->debug_dir_count,
		.is_thorough = command->symbolize,
	};

	if (!open_output(&output, command, err))
		return false;
	progress_start();
	if (!inputs_init(&inputs, command->paths, command->path_count, command->base, &search,
			 command->moments, err))
		return false;
	const bool selected =
		view == NULL || selection_init(&selection, &inputs, &command->filter, err);

	progress_stop();
	warn(command, &inputs, &output);
	if (!selected || (command->symbolize && !store_names(&inputs, stderr, err)) ||
	    !check_budgets(command, &inputs, view != NULL ? stderr : output.stream, exceeded, err))
		return false;
	const struct view_call call = {&inputs, &selection, command->settings, output.stream};

	return (view == NULL || write_view(view, &call, &output, err)) &&
	       output_finish(&output, err);
}

static bool write_text(const char *text, struct error *err)
{
	AUTO(output_deinit) struct output output = {0};

	if (!output_init(&output, NULL, err))
		return false;
	fputs(text, output.stream);
	return output_finish(&output, err);
}

static bool run(struct command *command, bool *exceeded, struct error *err)
{
	AUTO(memory_release) char *newest = NULL;

	if (command->help || command->version)
		return write_text(command->help ? command_help
						: "trapprof-report " PACKAGE_VERSION "\n",
				  err);
	if (command->path_count == 0) {
		newest = newest_profile(command->base);
		if (newest == NULL)
			return fail(err, "there is no profile in this directory; name one, or "
					 "record one with: trapprof PROGRAM");
		print_message("reading ", newest);
		APPEND(command->paths, command->path_count) = newest;
	}
	return report(command, exceeded, err);
}

int main(int argc, char **argv)
{
	AUTO(command_deinit) struct command command = {0};
	bool exceeded = false;
	struct error err;

	/* Names are UTF-8 whatever the user's locale, and numbers must stay in the C form. */
	setlocale(LC_CTYPE, "C.UTF-8");
	memory_failure_status = STATUS_FAILED;
	output_end_quietly(STATUS_DONE);
	if (command_init(&command, argv + 1, (size_t)MAX_OF(argc, 1) - 1, &err) &&
	    run(&command, &exceeded, &err))
		return exceeded ? STATUS_OVER_BUDGET : STATUS_DONE;
	print_message("", err.text);
	return STATUS_FAILED;
}
