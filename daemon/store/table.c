// SPDX-License-Identifier: MIT
/* The keys that the job has set. */
#include <search.h>

#include "daemon/store/private.h"

/* An entry begins with its key, so a bare key can stand for one. */
static int compare(const void *a, const void *b)
{
	return bytes_compare(*(const struct bytes *)a, *(const struct bytes *)b);
}

void table_init(struct table *table)
{
	table->root = NULL;
	emu_list_init(&table->entries);
}

struct store_entry *table_find(struct table *table, struct bytes key)
{
	struct store_entry **found = tfind(&key, &table->root, compare);

	return found ? *found : NULL;
}

struct store_entry *table_add(struct table *table, struct bytes key)
{
	struct store_entry *entry = table_find(table, key);

	if (entry)
		return entry;
	entry = calloc(1, sizeof(*entry) + key.length);
	if (!entry)
		return NULL;
	entry->key = (struct bytes){ memcpy(entry + 1, key.data, key.length), key.length };
	if (!tsearch(entry, &table->root, compare)) {
		free(entry);
		return NULL;
	}
	emu_list_append(&table->entries, &entry->node);
	return entry;
}

void table_remove(struct table *table, struct store_entry *entry)
{
	tdelete(entry, &table->root, compare);
	emu_list_remove(&entry->node);
	buffer_free(&entry->value);
	free(entry);
}

void table_clear(struct table *table)
{
	emu_list_for_each(struct store_entry, entry, &table->entries, node)
		table_remove(table, entry);
}
