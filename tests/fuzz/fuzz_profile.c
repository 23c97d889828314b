/* A libFuzzer target: any bytes as a profile, through any view. tests/fuzz/run-profile runs it. */
#include "launch/callers.h"
#include "query/select.h"
#include "report/budget.h"
#include "report/view.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void write_view(struct inputs *inputs, const struct view *view, struct filter filter,
		       FILE *out)
{
	const struct view_settings settings = {.argument = ".", .node_count = 80};
	AUTO(selection_deinit) struct selection selection = {0};
	struct error err;

	filter.wants_heap = view->flags & VIEW_HEAP;
	filter.lines |= (view->flags & VIEW_LINES) != 0;
	if (view->flags & VIEW_IS_METRIC)
		filter.metric = view->metric;
	if (selection_init(&selection, inputs, &filter, &err))
		view->write(&(struct view_call){inputs, &selection, settings, out}, &err);
}

/* Not those that need a terminal or run dot. */
static bool is_fuzzed(const struct view *view)
{
	return !(view->flags & VIEW_SCREEN) && strstr("svg pdf png gif", view->name) == NULL;
}

/* The run's id, which nothing else reads, chooses the view and the filters. */
static void exercise(struct inputs *inputs, FILE *out)
{
	const struct input *input = &inputs->files[0];
	const uint64_t choice = input->profile.header.run_id;
	const struct filter filter = {
		.metric = (choice >> 8) % 256 % (METRIC_LIMIT + 1),
		.by = (choice >> 16) % 4,
		.heap = choice >> 18 & 1 ? "malloc" : NULL,
		.focus = choice >> 19 & 1 ? "a" : NULL,
		.hide = choice >> 20 & 1 ? "l" : NULL,
		.probe = choice >> 21 & 1 ? "*a*" : NULL,
		.lines = choice >> 22 & 1,
	};
	struct caller callers[3];
	struct error err;
	bool exceeded = false;
	const struct view *view = views[choice % 256 % view_count];

	if (is_fuzzed(view)) {
		write_view(inputs, view, filter, out);
		return;
	}
	budget_check(&(struct budget){"bytes=1K", METRIC_BYTES, BUDGET_TOTAL, 1024}, inputs,
		     &filter, out, &exceeded, &err);
	for (size_t i = 0; i < input->profile.series_count; i++)
		callers_top(&input->profile, &input->names, i, callers, COUNT_OF(callers));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(inputs_deinit) struct inputs inputs = {0};
	const int fd = memfd_create("profile", MFD_CLOEXEC);
	FILE *out = fopen("/dev/null", "we");
	struct error err;
	char path[32];

	if (out == NULL || write(fd, bytes, size) != (ssize_t)size)
		abort();
	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (inputs_init(&inputs, &(const char *){path}, 1,
			size % 3 == 0 ? getenv("FUZZ_BASE") : NULL, NULL,
			(struct moment_options){0}, &err))
		exercise(&inputs, out);
	(void)fclose(out);
	close(fd);
	return 0;
}
