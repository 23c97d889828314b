/* The answers about memory as JSON, for --json and the page. Each is null where there is none. */
#pragma once

#include "query/selection.h"
#include "report/export/json.h"

/* definitely_lost, indirectly_lost, possibly_lost and reachable: bytes, after the filters. */
void json_scan(struct json *json, const char *key, const struct selection *selection);

/* Two members: the parts of RSS under `key`, and their owners and the advice under `detail_key`. */
void json_rss(struct json *json, const char *key, const char *detail_key,
	      const struct selection *selection);

void json_lifetimes(struct json *json, const char *key, const struct selection *selection);

/* The first file's moments, and at each the live bytes of its `most` largest functions. */
void json_history(struct json *json, const char *key, const struct selection *selection,
		  size_t most);

/* The moments that --at and --since took, and the snapshots that there are. */
void json_moments(struct json *json, const struct selection *selection);
