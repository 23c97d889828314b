#include "report/export/json.h"

#include "util/xalloc.h"

#include <inttypes.h>
#include <json_object.h>
#include <string.h>

static void put_text(FILE *out, const char *text)
{
	struct json_object *object = memory_checked(json_object_new_string(text));
	const char *quoted = memory_checked(
		(void *)json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));

	for (const char *bracket; (bracket = strchr(quoted, '<')) != NULL; quoted = bracket + 1) {
		fwrite(quoted, 1, (size_t)(bracket - quoted), out);
		fputs("\\u003c", out);
	}
	fputs(quoted, out);
	json_object_put(object);
}

static void begin_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		putc(',', json->out);
	json->needs_comma = true;
	if (key != NULL) {
		put_text(json->out, key);
		putc(':', json->out);
	}
}

static void open_bracket(struct json *json, const char *key, char bracket)
{
	begin_value(json, key);
	putc(bracket, json->out);
	json->needs_comma = false;
}

static void close_bracket(struct json *json, char bracket)
{
	putc(bracket, json->out);
	json->needs_comma = true;
}

void json_open_object(struct json *json, const char *key)
{
	open_bracket(json, key, '{');
}

void json_close_object(struct json *json)
{
	close_bracket(json, '}');
}

void json_open_array(struct json *json, const char *key)
{
	open_bracket(json, key, '[');
}

void json_close_array(struct json *json)
{
	close_bracket(json, ']');
}

void json_text(struct json *json, const char *key, const char *text)
{
	begin_value(json, key);
	if (text != NULL)
		put_text(json->out, text);
	else
		fputs("null", json->out);
}

void json_integer(struct json *json, const char *key, int64_t value)
{
	begin_value(json, key);
	fprintf(json->out, "%" PRId64, value);
}

void json_boolean(struct json *json, const char *key, bool value)
{
	begin_value(json, key);
	fputs(value ? "true" : "false", json->out);
}
