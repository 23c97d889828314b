/* Writes JSON as it goes, so that no document is ever held whole. The only user of json-c. */
#pragma once

#include "base/compiler.h"

#include <stdio.h>

/* Set `out`, and leave the rest zero. */
struct json {
	FILE *out;
	bool needs_comma;
};

/* `key` is NULL in an array and at the top. Every `<` is escaped, so a <script> may hold it all. */
void json_open_object(struct json *json, const char *key);
void json_close_object(struct json *json);
void json_open_array(struct json *json, const char *key);
void json_close_array(struct json *json);

/* `text` is valid UTF-8, or NULL for null. */
void json_text(struct json *json, const char *key, const char *text);
void json_integer(struct json *json, const char *key, int64_t value);
void json_boolean(struct json *json, const char *key, bool value);
