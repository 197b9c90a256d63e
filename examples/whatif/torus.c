// SPDX-License-Identifier: MIT
/*
 * A delay plug-in: all-reduce on a two-dimensional torus, by rings along the rows and then along
 * the columns. Its argument is the number of ranks in a row.
 *
 *     cc -shared -fPIC -I. -o torus.so examples/whatif/torus.c
 *     trainemu collective --world 64 --set plugin.path=torus.so --set plugin.argument=8 \
 *         --op all_reduce --size 64MiB
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libemu/trainemu_plugin.h"

static unsigned long row;

static int torus_open(const char *argument, void **state, char *why, size_t room)
{
	char *end;

	row = strtoul(argument, &end, 10);
	*state = &row;
	if (row && !*end)
		return 0;
	snprintf(why, room, "plugin.argument must be the number of ranks in a row");
	return -1;
}

/* A reduce-scatter and an all-gather, each half one way round and half the other. */
static double ring_seconds(const struct trainemu_operation *operation, double ranks, double bytes)
{
	return 2 * (ranks - 1) *
	       (operation->latency_s + 8 * bytes / ranks / 2 / operation->rate_bits_per_s);
}

static double torus_time(void *state, const struct trainemu_operation *operation)
{
	unsigned long width = *(unsigned long *)state, height = operation->ranks / width;

	if (strcmp(operation->name, "all_reduce") != 0 || operation->ranks % width)
		return operation->modelled_s;
	return ring_seconds(operation, width, operation->bytes) +
	       ring_seconds(operation, height, (double)operation->bytes / width);
}

const struct trainemu_plugin trainemu_plugin = {
	.version = TRAINEMU_PLUGIN_VERSION,
	.time = torus_time,
	.open = torus_open,
};
