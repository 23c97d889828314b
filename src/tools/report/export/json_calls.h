/* The parts of --json that tell of latency, conditions and keys. */
#pragma once

#include "query/probe_list.h"
#include "report/export/json.h"

/* Adds fields to the open object of a probe. */
void json_write_probe_details(struct json *json, const struct listed_probe *probe);

/* The arrays "keys" and "slowest". */
void json_write_keys(struct json *json, const struct selection *selection);
void json_write_slowest(struct json *json, const struct selection *selection);
