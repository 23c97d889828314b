/* Options from words, from a quoted text and from the environment. */
#include <string.h>

#include "base/ascii.h"
#include "config/option_table.h"

static const struct option_info *option_lettered(char letter)
{
	for (size_t i = 0; i < option_count; i++)
		if (option_table[i].letter == letter)
			return &option_table[i];
	return NULL;
}

static const struct option_info *nearest_option(struct span name)
{
	const struct option_info *nearest = NULL;
	size_t least = name.length > 4 ? 3 : 2;

	for (size_t i = 0; i < option_count; i++) {
		const struct span known = span_of(option_table[i].name);
		const size_t shared = MIN_OF(known.length, name.length);
		const bool is_prefix = shared >= 3 && memcmp(known.start, name.start, shared) == 0;
		const size_t distance = is_prefix ? 0 : span_distance(known, name);

		if (distance < least) {
			least = distance;
			nearest = &option_table[i];
		}
	}
	return nearest;
}

static bool fail_unknown(const char *word, struct error *err)
{
	struct span rest = span_of(word);
	const struct span typed = span_take_until(&rest, '=');
	const struct option_info *near = nearest_option(span_after(typed, strspn(word, "-")));

	if (near != NULL)
		return fail(err, "unknown option '%.*s': did you mean --%s?", SPAN_SHOWN(typed),
			    near->name);
	return fail(err, "unknown option '%.*s': trapprof --help lists the options",
		    SPAN_SHOWN(typed));
}

/* Finds the option of --name, --name=VALUE, -x or -xVALUE, and the value if the word holds one. */
static const struct option_info *split_word(const char *word, const char **value)
{
	const char *equals = strchr(word, '=');
	struct span rest = span_of(word);

	if (span_take(&rest, "--")) {
		*value = equals != NULL ? equals + 1 : NULL;
		return option_named(span_take_until(&rest, '='));
	}

	const struct option_info *option = option_lettered(word[1]);

	/* Not -o with the file "bjects". */
	rest = span_after(rest, 1);
	if (option == NULL || option_named(span_take_until(&rest, '=')) != NULL)
		return NULL;
	*value = word[2] != '\0' ? word + 2 + (word[2] == '=') : NULL;
	return option->value != NULL || *value == NULL ? option : NULL;
}

static bool set_from_word(struct options *options, const struct option_info *option,
			  const char *value, struct error *err)
{
	if (option->type == OPTION_NUMBER && option->field == offsetof(struct options, frequency))
		options->frequency_given = true;
	if (option_set(options, option, value, err))
		return true;
	if (value == NULL || value[0] == '\0')
		return fail_within(err, "--%s", option->name);
	if (option->type == OPTION_PATCHES && strstr(err->text, value) == err->text)
		return false;

	const char *quote = strchr(value, ' ') != NULL ? "'" : "";

	return fail_within(err, "--%s=%s%.200s%s", option->name, quote, value, quote);
}

bool options_parse_words(struct options *options, char *const *words, size_t count, size_t *taken,
			 struct error *err)
{
	*taken = 0;
	while (*taken < count && words[*taken][0] == '-' && words[*taken][1] != '\0') {
		const char *word = words[(*taken)++];
		const char *value = NULL;

		if (strcmp(word, "--") == 0)
			break;

		const struct option_info *option = split_word(word, &value);

		if (option == NULL)
			return fail_unknown(word, err);
		if (value == NULL && option->value != NULL && !option_value_is_optional(option) &&
		    *taken < count && strncmp(words[*taken], "--", 2) != 0)
			value = words[(*taken)++];
		if (!set_from_word(options, option, value, err))
			return false;
	}
	return true;
}

/* Copies one word to `*out` without its quotes, and moves both cursors past it. */
static bool unquote_word(const char **in, char **out, struct error *err)
{
	const char *at = *in;
	char quote = '\0';

	for (; *at != '\0' && (quote != '\0' || !ascii_is_space(*at)); at++) {
		const bool escapes = *at == '\\' && at[1] != '\0' && quote != '\'' &&
				     (quote == '\0' || strchr("\"\\$`", at[1]) != NULL);

		if (escapes)
			*(*out)++ = *++at;
		else if (*at == quote)
			quote = '\0';
		else if (quote == '\0' && (*at == '"' || *at == '\''))
			quote = *at;
		else
			*(*out)++ = *at;
	}
	*(*out)++ = '\0';
	*in = at;
	return quote == '\0' || fail(err, "a %c is never closed", quote);
}

bool options_parse_text(struct options *options, const char *text, struct error *err)
{
	const size_t length = strlen(text);
	char *out = arena_alloc(&options->arena, length + 1);
	char **words = arena_alloc(&options->arena, (length / 2 + 1) * sizeof(*words));
	size_t count = 0;
	size_t taken;

	if (out == NULL || words == NULL)
		return fail(err, "out of memory");
	while (*text != '\0') {
		if (ascii_is_space(*text)) {
			text++;
			continue;
		}
		words[count++] = out;
		if (!unquote_word(&text, &out, err))
			return false;
	}
	if (!options_parse_words(options, words, count, &taken, err))
		return false;
	if (taken < count)
		return fail(err,
			    "expected an option, not '%.200s'; quote a value that holds blanks",
			    words[taken]);
	if (options->scan || options->request == REQUEST_SNAPSHOT)
		return fail(err, "--scan and --snapshot need the trapprof command, since another "
				 "process does the scan; give --mmap here, and run trapprof "
				 "--snapshot FILE");
	if (options->pid_count > 0 || options->detach_pid != 0)
		return fail(err, "-p and --detach need the trapprof command");
	if (options->list || options->exec || options->request != REQUEST_NONE)
		return fail(
			err,
			"--list, --exec, --help, --version and --patches=help need the trapprof "
			"command");
	return true;
}

char **options_find_variable(char **envp, const char *name, const char **value)
{
	const size_t length = strlen(name);

	for (; envp != NULL && *envp != NULL; envp++) {
		if (strncmp(*envp, name, length) != 0 || (*envp)[length] != '=')
			continue;
		*value = *envp + length + 1;

		const struct span given = span_trim(span_of(*value));

		return given.length > 0 && !span_is(given, "0") ? envp : NULL;
	}
	return NULL;
}

static bool set_from_variable(struct options *options, const char *name, const char *value,
			      struct error *err)
{
	if (name[0] == '\0')
		return options_parse_text(options, value, err);

	const struct option_info *option = option_named(span_of(name));
	const struct span given = span_trim(span_of(value));

	if (option->type == OPTION_SIGNAL)
		options->paused = true;
	if (option->type != OPTION_FLAG && option->type != OPTION_CALLS)
		return option_set(options, option, value, err);
	if (!span_is(given, "1") && !span_is(given, "true") && !span_is(given, "yes") &&
	    !span_is(given, "on"))
		return fail(err, "expected 1, or 0 for off");
	return option_set(options, option, NULL, err);
}

bool options_parse_environment(struct options *options, char **envp, char ***trigger,
			       struct error *err)
{
	/* Later ones override earlier ones. */
	static const struct {
		char variable[24];
		char option[12];
		bool triggers;
	} variables[] = {
		{"CPUPROFILE_OBJECTS", "objects", true},
		{"CPUPROFILE_METHODS", "calls", true},
		{"CPUPROFILE", "output", true},
		{"CPUPROFILE_REALTIME", "wall", true},
		{"CPUPROFILE_FREQUENCY", "frequency", false},
		{"CPUPROFILESIGNAL", "signal", true},
		{"TRAPPROF_OPTIONS", "", true},
	};
	const char *value;

	*trigger = NULL;
	for (size_t i = 0; i < COUNT_OF(variables); i++) {
		const char *variable = variables[i].variable;
		char **entry = options_find_variable(envp, variable, &value);

		if (entry == NULL)
			continue;
		if (variables[i].triggers && *trigger == NULL)
			*trigger = entry;
		if (set_from_variable(options, variables[i].option, value, err))
			continue;
		return variables[i].option[0] == '\0'
			       ? fail_within(err, "%s", variable)
			       : fail_within(err, "%s=%.200s", variable, value);
	}
	if (options_find_variable(envp, "CPUPROFILE", &value) != NULL &&
	    !options_ask_for_something(options))
		options->cpu = true;
	return true;
}
