/* Reads one of os/page_table.h's tables in another process. */
#pragma once

#include <sys/types.h>

#include "os/page_table.h"

/* `value` stands for `count` keys from `key` on. */
typedef void table_visitor(void *context, uint64_t key, uint64_t count, uint64_t value);

/* Visits the values that are not 0, in order. False if a part could not be read. */
bool remote_table_visit(pid_t tid, uint64_t address, table_visitor *visit, void *context);
