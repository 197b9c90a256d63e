// SPDX-License-Identifier: MIT
#include "shim/values/fold.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "shim/memory.h"

/* Stays in the first-level cache over all the passes of a block. */
#define BLOCK_BYTES 8192
#define TABLE_SIZE 65536

/* The result for every value of up to two bytes. These are never freed, and there are few. */
struct table {
	struct table *next;
	const void *identity;
	uint32_t ranks;
	uint16_t results[TABLE_SIZE];
};

static struct table *_Atomic tables;

#define DEFINE_SCALE(name, type)                                              \
	static void name(const struct fold *fold, void *values, size_t count) \
	{                                                                     \
		const type factor = (type)fold->ranks;                        \
                                                                              \
		for (size_t i = 0; i < count; i++)                            \
			((type *)values)[i] *= factor;                        \
	}

DEFINE_SCALE(scale_float, float)
DEFINE_SCALE(scale_double, double)
DEFINE_SCALE(scale_32_bits, uint32_t)
DEFINE_SCALE(scale_64_bits, uint64_t)

/* The values stay as they are, but the pass takes the time that a real reduction does. */
static void apply_once(const struct fold *fold, void *values, size_t count)
{
	fold->apply(fold, values, values, values, count);
}

static void double_and_add(const struct fold *fold, void *values, size_t count)
{
	_Alignas(64) char one[BLOCK_BYTES];

	for (size_t done = 0, part; done < count; done += part) {
		char *block = (char *)values + done * fold->width;

		part = BLOCK_BYTES / fold->width;
		part = part < count - done ? part : count - done;
		memcpy(one, block, part * fold->width);
		for (int bit = 30 - __builtin_clz(fold->ranks); bit >= 0; bit--) {
			fold->apply(fold, block, block, block, part);
			if (fold->ranks >> bit & 1)
				fold->apply(fold, block, block, one, part);
		}
	}
}

static void look_up(const struct fold *fold, void *values, size_t count)
{
	uint16_t *pairs = values;
	uint8_t *bytes = values;

	/* An entry is also the results for two bytes, and the low one is all that one needs. */
	if (fold->width == 1)
		for (size_t i = 0; i < count; i++)
			bytes[i] = (uint8_t)fold->table[bytes[i]];
	else
		for (size_t i = 0; i < count; i++)
			pairs[i] = fold->table[pairs[i]];
}

static const uint16_t *table_for(const struct fold *fold)
{
	struct table *table;

	for (table = tables; table; table = table->next)
		if (table->identity == fold->identity && table->ranks == fold->ranks)
			return table->results;

	table = scratch_alloc(sizeof(*table));
	table->identity = fold->identity;
	table->ranks = fold->ranks;
	for (size_t i = 0; i < TABLE_SIZE; i++)
		table->results[i] = (uint16_t)i;
	double_and_add(fold, table->results, sizeof(table->results) / fold->width);
	table->next = tables;
	while (!atomic_compare_exchange_weak(&tables, &table->next, table))
		continue;
	return table->results;
}

/* Operators have no names, so they are told by what they do. */
static bool gives(const struct fold *fold, const void *a, const void *b, const void *expected)
{
	uint64_t result;

	fold->apply(fold, &result, a, b, 1);
	return !memcmp(&result, expected, fold->width);
}

#define ADDS(fold, type, a, b)            \
	((fold)->width == sizeof(type) && \
	 gives(fold, &(type){ a }, &(type){ b }, &(type){ (a) + (b) }))

static bool is_idempotent(const struct fold *fold)
{
	static const uint64_t probe = 0x4343434343434343;

	return fold->width <= sizeof(probe) && gives(fold, &probe, &probe, &probe);
}

void fold_prepare(struct fold *fold, size_t count)
{
	if (ADDS(fold, float, 1.5f, 2.25f))
		fold->run = scale_float;
	else if (ADDS(fold, double, 1.5, 2.25))
		fold->run = scale_double;
	else if (ADDS(fold, uint32_t, 3, 5))
		fold->run = scale_32_bits;
	else if (ADDS(fold, uint64_t, 3, 5))
		fold->run = scale_64_bits;
	else if (is_idempotent(fold))
		fold->run = apply_once;
	else if (fold->width <= sizeof(*fold->table) && count >= TABLE_SIZE)
		fold->run = look_up;
	else
		fold->run = double_and_add;
	fold->table = fold->run == look_up ? table_for(fold) : NULL;
}
