// SPDX-License-Identifier: MIT
/*
 * libnccl has a table from collective, operator, type, algorithm and protocol to function number.
 * Its first row is for send and receive, and its last ends it.
 */
#include "selftests/rig/nccl/function.h"

#include "selftests/rig/redirect.h"
#include "selftests/rig/rig.h"

#define MAX_FUNCTIONS 2048

static const struct {
	size_t count;
	enum algorithm algorithms[6];
} choices[COLLECTIVES] = {
	[ALL_GATHER] = { 4, { RING, UNPLAYABLE, UNPLAYABLE, PAT } },
	[BROADCAST] = { 1, { RING } },
	[ALL_GATHER_V] = { 1, { RING } },
	[ALL_REDUCE] = { 6, { TREE, RING } },
	[REDUCE] = { 1, { RING } },
	[REDUCE_SCATTER] = { 4, { RING, UNPLAYABLE, UNPLAYABLE, PAT } },
};

static struct function functions[MAX_FUNCTIONS];

static size_t rows_of(enum collective collective)
{
	return PROTOCOLS * choices[collective].count *
	       (collective >= ALL_REDUCE ? OPERATIONS * TYPES : 1);
}

static struct function function_at(enum collective collective, size_t row)
{
	size_t algorithms = choices[collective].count, arithmetic = row / PROTOCOLS / algorithms;

	return (struct function){
		.collective = collective,
		.algorithm = choices[collective].algorithms[row / PROTOCOLS % algorithms],
		.protocol = row % PROTOCOLS,
		.operation = arithmetic / TYPES,
		.type = arithmetic % TYPES,
	};
}

void functions_load(void)
{
	size_t bytes = 0, rows = 2;
	const int *number = nccl_symbol("ncclDevFuncRowToId", &bytes);
	enum collective collective;
	bool before_2_29;

	for (collective = 0; collective < COLLECTIVES; collective++)
		rows += rows_of(collective);
	before_2_29 = bytes == (rows - rows_of(ALL_GATHER_V)) * sizeof(*number);
	if (!before_2_29 && bytes != rows * sizeof(*number))
		die("the table of functions in %s has an unknown size, %zu", nccl_path(), bytes);

	for (collective = 0; collective < COLLECTIVES; collective++) {
		if (collective == ALL_GATHER_V && before_2_29)
			continue;
		for (size_t row = 0; row < rows_of(collective); row++)
			if (*++number >= 0 && *number < MAX_FUNCTIONS)
				functions[*number] = function_at(collective, row);
	}
}

const struct function *function_find(unsigned int number)
{
	if (number >= MAX_FUNCTIONS || functions[number].algorithm == UNPLAYABLE)
		die("cannot play function %u: only ring, tree and PAT", number);
	return &functions[number];
}
