/*
 * Options in a profile's header: for each, three texts with their NULs. They are its name, its
 * value (in decimal, unless it is a path or adds rules) and the text of its patch file. Defaults
 * are left out.
 */
#include <stdio.h>
#include <string.h>

#include "config/option_table.h"

struct writer {
	char *bytes; /* NULL while measuring */
	size_t size;
};

static bool is_numeric(const struct option_info *option)
{
	return option->type < OPTION_PATH;
}

static void put_entry(struct writer *writer, const char *name, const char *value, const char *text)
{
	const char *const parts[] = {name, value, text};

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		const size_t size = strlen(parts[i]) + 1;

		if (writer->bytes != NULL)
			memcpy(writer->bytes + writer->size, parts[i], size);
		writer->size += size;
	}
}

static void put_options(struct writer *writer, const struct options *options)
{
	struct options defaults;

	options_init(&defaults);
	for (const struct option_info *option = option_table; option < option_table + option_count;
	     option++) {
		char number[24];

		if (option->type == OPTION_PATH && options->output != NULL)
			put_entry(writer, option->name, options->output, "");
		if (!is_numeric(option) ||
		    option_load(options, option) == option_load(&defaults, option))
			continue;
		(void)snprintf(number, sizeof(number), "%llu",
			       (unsigned long long)option_load(options, option));
		put_entry(writer, option->name, number, "");
	}
	for (const struct rule_source *source = options->first_source; source != NULL;
	     source = source->next)
		put_entry(writer, source->option->name, source->value, source->file_text);
}

bool options_encode(struct options *options, const char **bytes, size_t *size, struct error *err)
{
	struct writer writer = {0};

	put_options(&writer, options);
	writer = (struct writer){.bytes = arena_alloc(&options->arena, writer.size + 1)};
	if (writer.bytes == NULL)
		return fail(err, "out of memory");
	put_options(&writer, options);
	*bytes = writer.bytes;
	*size = writer.size;
	return true;
}

static bool decode_entry(struct options *options, struct span *rest, struct error *err)
{
	const struct span name = span_take_until(rest, '\0');
	struct span value = span_take_until(rest, '\0');
	const struct option_info *option = option_named(name);
	uint64_t number;

	if (rest->length == 0)
		return fail(err, "they are cut short");

	const struct span text = span_take_until(rest, '\0');

	if (option == NULL || option->type == OPTION_REQUEST || option->type == OPTION_PID)
		return fail(err, "--%.*s is unknown to this version", SPAN_SHOWN(name));
	if (option->type == OPTION_PATH)
		return option_set(options, option, value.start, err);
	if (!is_numeric(option))
		return option_add_rules(options, option, value.start, text.start, err);
	if (!span_take_number(&value, &number))
		return fail(err, "--%s has no value", option->name);
	return option_store(options, option, number, err);
}

bool options_decode(struct options *options, const char *bytes, size_t size, struct error *err)
{
	struct span rest = {bytes, size};
	bool is_good = size == 0 || bytes[size - 1] == '\0' || fail(err, "they are cut short");

	while (is_good && rest.length > 0)
		is_good = decode_entry(options, &rest, err);
	return (is_good && options_finish(options, err)) ||
	       fail_within(err, "the profile's options cannot be read");
}
