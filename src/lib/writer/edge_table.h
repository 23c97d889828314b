/*
 * The edges of a tree that do not fit in their nodes: a hash table from a node and a key to a
 * value. For one thread. It stays usable if an update is left by longjmp. Hit path.
 */
#pragma once

#include "base/hash.h"

struct edge {
	uint32_t from; /* 0 in an empty entry */
	uint32_t key;
	uint32_t value;
};

/* A zeroed one is empty. */
struct edge_table {
	struct edge *entries;
	size_t mask;
	size_t count;
};

/* 0 if there is none. */
uint32_t edge_table_find(const struct edge_table *table, uint32_t from, uint32_t key);

/* False when there is no memory. */
bool edge_table_set(struct edge_table *table, uint32_t from, uint32_t key, uint32_t value);

/* Forgets the values of the keys that have `bit`. */
void edge_table_forget(struct edge_table *table, uint32_t bit);

/* The memory stays mapped. */
void edge_table_clear(struct edge_table *table);
