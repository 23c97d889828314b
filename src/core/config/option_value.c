/* Reads the value of each type of option. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "config/option_table.h"
#include "config/patch_set.h"
#include "os/syscall.h"
#include "os/text_file.h"

/* glibc keeps the two signals before this one for itself. */
#define FIRST_REALTIME_SIGNAL 34

_Static_assert(sizeof(enum engine_choice) == 4 && sizeof(enum runtime_choice) == 4,
	       "choices are stored as 32 bits");

static size_t field_bytes(const struct option_info *option)
{
	if (option->type == OPTION_FLAG)
		return sizeof(bool);
	return option->type == OPTION_COUNT || option->type == OPTION_SIZE ||
			       option->type == OPTION_TIME
		       ? sizeof(uint64_t)
		       : sizeof(uint32_t);
}

/* Assumes a little-endian CPU, where a narrower field is a prefix of the number. */
uint64_t option_load(const struct options *options, const struct option_info *option)
{
	uint64_t value = 0;

	memcpy(&value, (const char *)options + option->field, field_bytes(option));
	return value;
}

static void format_size(char *text, size_t capacity, uint64_t bytes)
{
	static const char units[][2] = {"", "K", "M", "G", "T"};
	size_t unit = 0;

	for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); bytes /= 1024)
		unit++;
	(void)snprintf(text, capacity, "%u%s", (unsigned)bytes, units[unit]);
}

static bool fail_expecting(const struct option_info *option, struct error *err)
{
	char lowest[16];
	char highest[16];

	switch (option->type) {
	case OPTION_CHOICE:
		return fail(err, "expected one of %s", option->value);
	case OPTION_TIME:
		return fail(err, "expected a time with its unit, such as 500ms, 30s or 5m");
	case OPTION_PID:
		return fail(err, "expected a process id, or several with commas or blanks between");
	case OPTION_SIGNAL:
		return fail(err, "expected a signal such as USR2, 12 or RTMIN+1");
	case OPTION_SIZE:
		format_size(lowest, sizeof(lowest), option->lowest);
		format_size(highest, sizeof(highest), option->highest);
		return fail(err, "expected a size such as 512K, from %s to %s", lowest, highest);
	default:
		return fail(err, "expected a whole number from %llu to %llu",
			    (unsigned long long)option->lowest,
			    (unsigned long long)option->highest);
	}
}

static bool check_signal(int number, struct error *err)
{
	static const int taken[] = {SIGKILL, SIGSTOP, SIGTRAP, SIGSTKFLT, SIGSEGV, SIGBUS,
				    SIGFPE,  SIGILL,  SIGABRT, SIGSYS,    SIGCHLD};
	bool is_free = number <= SIGSYS || number >= FIRST_REALTIME_SIGNAL;

	for (size_t i = 0; i < COUNT_OF(taken); i++)
		is_free = is_free && number != taken[i];
	return is_free || fail(err, "that signal has a job already: use one such as USR2");
}

bool option_store(struct options *options, const struct option_info *option, uint64_t value,
		  struct error *err)
{
	if (value < option->lowest || value > option->highest)
		return fail_expecting(option, err);
	if (option->type == OPTION_SIGNAL && !check_signal((int)value, err))
		return false;
	memcpy((char *)options + option->field, &value, field_bytes(option));
	return true;
}

static bool read_choice(const char *choices, const char *text, uint64_t *index)
{
	struct span rest = span_of(choices);

	for (*index = 0; rest.length > 0; ++*index)
		if (span_is(span_take_until(&rest, '|'), text))
			return true;
	return false;
}

static bool read_offset(struct span text, const char *sign, uint64_t *offset)
{
	*offset = 0;
	return text.length == 0 || (span_take(&text, sign) && span_to_number(text, offset) &&
				    *offset < NSIG - FIRST_REALTIME_SIGNAL);
}

static bool read_signal(struct span text, uint64_t *number)
{
	uint64_t offset;

	(void)span_take(&text, "sig");
	if (span_take(&text, "rtmin")) {
		const bool is_good = read_offset(text, "+", &offset);

		*number = FIRST_REALTIME_SIGNAL + offset;
		return is_good;
	}
	if (span_take(&text, "rtmax")) {
		const bool is_good = read_offset(text, "-", &offset);

		*number = NSIG - 1 - offset;
		return is_good;
	}
	for (*number = 1; *number <= SIGSYS; ++*number)
		if (span_is(text, sigabbrev_np((int)*number)))
			return true;
	return span_to_number(text, number);
}

static bool read_field(const struct option_info *option, const char *value, uint64_t *number)
{
	const struct span text = span_trim(span_of(value));

	switch (option->type) {
	case OPTION_SIZE:
		return span_to_size(text, number);
	case OPTION_TIME:
		return span_to_time(text, number);
	case OPTION_CHOICE:
		return read_choice(option->value, value, number);
	case OPTION_SIGNAL:
		return read_signal(text, number);
	default:
		return span_to_number(text, number);
	}
}

static const char *copy_of(struct options *options, const char *text)
{
	return arena_text(&options->arena, text, strlen(text));
}

static bool add_calls(struct options *options, const char *module, struct error *err)
{
	const size_t capacity = strlen(module) + sizeof("*@");
	char *text = arena_alloc(&options->arena, capacity);

	if (text == NULL)
		return fail(err, "out of memory");
	(void)snprintf(text, capacity, "*%s%s", module[0] != '\0' ? "@" : "", module);
	options->calls = true;
	return rules_add_spec(options, RULE_CALLS, span_of(text), err);
}

static bool add_rules(struct options *options, const struct rule_source *source, struct error *err)
{
	if (source->option->type == OPTION_CALLS)
		return add_calls(options, source->value, err);
	if (source->option->type == OPTION_RULE)
		return rules_add_spec(options, (enum rule_kind)source->option->field,
				      span_of(source->value), err);

	const struct shipped_set *set = shipped_set_named(span_of(source->value));

	return set != NULL
		       ? rules_add_shipped(options, set, err)
		       : rules_add_file(options, source->value, span_of(source->file_text), err);
}

bool option_add_rules(struct options *options, const struct option_info *option, const char *value,
		      const char *file_text, struct error *err)
{
	struct rule_source *source = arena_alloc(&options->arena, sizeof(*source));

	if (source == NULL)
		return fail(err, "out of memory");
	*source = (struct rule_source){.option = option,
				       .value = copy_of(options, value),
				       .file_text = copy_of(options, file_text)};
	if (source->value == NULL || source->file_text == NULL)
		return fail(err, "out of memory");
	if (options->last_source != NULL)
		options->last_source->next = source;
	else
		options->first_source = source;
	options->last_source = source;
	return add_rules(options, source, err);
}

static bool set_patches(struct options *options, const struct option_info *option,
			const char *value, struct error *err)
{
	struct span text = span_of("");

	if (strcmp(value, "help") == 0) {
		options->request = REQUEST_PATCH_SETS;
		return true;
	}
	if (shipped_set_named(span_of(value)) == NULL) {
		if (strchr(value, '/') == NULL && sys_failed(SYS(access, value, F_OK)))
			return fail(err,
				    "there is no such file, and --patches=help lists no such set");
		if (!text_file_read(value, &options->arena, &text, err))
			return false;
	}
	return option_add_rules(options, option, value, text.start, err);
}

/* As pidof and pgrep print them. */
static bool add_pids(struct options *options, const struct option_info *option, const char *value,
		     struct error *err)
{
	static const char separators[] = ", \t\r\n";

	do {
		value += strspn(value, separators);

		const struct span word = {value, strcspn(value, separators)};
		uint64_t pid;

		if (!span_to_number(word, &pid) || pid < option->lowest || pid > option->highest)
			return fail_expecting(option, err);
		if (options->pid_count == OPTIONS_MAX_PIDS)
			return fail(err, "at most %d can be named; name their parent",
				    OPTIONS_MAX_PIDS);
		options->pids[options->pid_count++] = (uint32_t)pid;
		value += word.length;
	} while (value[strspn(value, separators)] != '\0');
	return true;
}

bool option_set(struct options *options, const struct option_info *option, const char *value,
		struct error *err)
{
	uint64_t number;

	if (option->value == NULL && value != NULL)
		return fail(err, "this option takes no value");
	if (option->type == OPTION_FLAG)
		return option_store(options, option, true, err);
	if (option->type == OPTION_REQUEST) {
		options->request = (enum options_request)option->field;
		options->snapshot_label = copy_of(options, value != NULL ? value : "");
		return options->snapshot_label != NULL || fail(err, "out of memory");
	}
	if (option->type == OPTION_CALLS && value == NULL)
		return option_add_rules(options, option, "", "", err);
	if (value == NULL || value[0] == '\0')
		return fail(err, "expected a value, as in --%s=%s", option->name, option->value);

	switch (option->type) {
	case OPTION_PATH:
		options->output = copy_of(options, value);
		return options->output != NULL || fail(err, "out of memory");
	case OPTION_PID:
		return add_pids(options, option, value, err);
	case OPTION_PATCHES:
		return set_patches(options, option, value, err);
	case OPTION_RULE:
	case OPTION_CALLS:
		return option_add_rules(options, option, value, "", err);
	default:
		return read_field(option, value, &number)
			       ? option_store(options, option, number, err)
			       : fail_expecting(option, err);
	}
}
