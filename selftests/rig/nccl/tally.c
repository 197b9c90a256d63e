// SPDX-License-Identifier: MIT
#include "selftests/rig/nccl/tally.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "selftests/rig/rig.h"

#define TALLY_JSON "{\"messages\": %" PRIu64 ", \"bytes\": %" PRIu64 ", \"weighted\": %" PRIu64 "}"

static struct {
	_Atomic uint64_t messages, bytes, weighted;
} totals[TALLY_DIRECTIONS];

void tally_count(enum tally_direction direction, uint64_t bytes, uint64_t step)
{
	totals[direction].messages++;
	totals[direction].bytes += bytes;
	totals[direction].weighted += bytes * (step + 1);
}

void rig_tally(struct tally tallies[TALLY_DIRECTIONS])
{
	for (int i = 0; i < TALLY_DIRECTIONS; i++)
		tallies[i] =
			(struct tally){ totals[i].messages, totals[i].bytes, totals[i].weighted };
}

/* Launchers and other bystanders load the rig too, and have nothing to say. */
static __attribute__((destructor)) void write_tally(void)
{
	struct tally all[TALLY_DIRECTIONS], *in = &all[TALLY_AWAITED], *out = &all[TALLY_SENT];
	const char *path = getenv("RIG_TALLY");
	FILE *file;

	rig_tally(all);
	if (!path || (!in->messages && !out->messages))
		return;
	file = fopen(path, "ae");
	if (!file)
		die("%s: %m", path);
	fprintf(file, "{\"awaited\": " TALLY_JSON ", \"sent\": " TALLY_JSON "}\n", in->messages,
		in->bytes, in->weighted, out->messages, out->bytes, out->weighted);
	fclose(file);
}
