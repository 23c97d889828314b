/*
 * Memory for the two tools. Running out of it ends the tool with a message, so no caller checks.
 */
#pragma once

#include "base/compiler.h"

#include <stdarg.h>

/* The exit status for running out of memory. */
extern int memory_failure_status;

/* For a job that will fill many MiB, where faults on small pages take a fifth of the time. */
void memory_use_huge_pages(void);

/* Room for `count` items, zeroed; never NULL. */
void *memory_new(size_t count, size_t size);
#define NEW_ARRAY(type, count) ((type *)memory_new((count), sizeof(type)))

/* As reallocarray; never NULL. */
void *memory_resize(void *items, size_t count, size_t size);

/* As asprintf. */
char *memory_format(const char *format, ...) PRINTF_LIKE(1, 2);
char *memory_vformat(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/* A copy of `length` bytes, cleaned as by text_clean. */
char *memory_clean(const char *text, size_t length);

/* Returns `pointer`, unless it is NULL: for the results of other allocators. */
void *memory_checked(void *pointer);

/* For `AUTO(memory_release) TYPE *pointer`: frees it at the end of its scope. */
void memory_release(void *pointer_place);

/* Makes room for item number `count` in an array that only this function has grown, from NULL. */
void *memory_grow(void *items, size_t count, size_t size);

/* Appends to such an array: APPEND(points, point_count) = (struct point){1, 2}; */
#define APPEND(items, count)                                                                       \
	(*((items) = memory_grow((items), (count), sizeof(__typeof__(*(items)))),                  \
	   &(items)[(count)++]))

/* As qsort, but `items` may be NULL when there are none. */
void memory_sort(void *items, size_t count, size_t size,
		 int (*compare)(const void *, const void *));

/* Sorts items by the uint64_t that they begin with, in linear time. Equal ones keep their order. */
void memory_sort_by_key(void *items, size_t count, size_t size);

/* In items sorted by the uint64_t that they begin with: how many have one of at most `key`. */
size_t memory_rank(const void *items, size_t count, size_t size, uint64_t key);

/* -1, 0 or 1, for comparison functions. */
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))
