/* SPDX-License-Identifier: MIT */
/* Times operations on a cluster that is described in a line. */
#ifndef SELFTESTS_UNIT_TIMING_FIXTURE_H
#define SELFTESTS_UNIT_TIMING_FIXTURE_H

#include <math.h>

#include "selftests/unit/config_fixture.h"

#include "libemu/collective.h"
#include "libemu/loaded.h"
#include "libemu/nccl/task.h"

#define SIZE (64 << 20)
/* What SIZE takes on the link, in nanoseconds. */
#define ONCE (8.0 * SIZE / 10)

#define EXPECT_NEAR(expected, seen, part)                       \
	do {                                                    \
		double a = (expected), b = (seen);              \
		EXPECT_LE(fabs(b / a - 1) <= (part) ? 0 : 1, 0) \
		TH_LOG("%g is not near %g", b, a);              \
	} while (0)

/* @settings are as for --set, with spaces between. They go over 64 ranks on plain 10gbit. */
static inline int describe(FIXTURE_DATA(config) * self, const char *settings)
{
	char *text, *rest, *word;
	int count = 0;

	emu_config_free(&self->config);
	emu_config_init(&self->config);
	if (asprintf(
		    &text,
		    "cluster.world=64 link.rate=10gbit link.latency=0 link.framing=none link.window=open %s",
		    settings) < 0)
		abort();
	for (rest = text; (word = strsep(&rest, " ")) && *word;) {
		char *section = strsep(&word, "="), *key = strrchr(section, '.');

		*key++ = '\0';
		count += emu_config_set(&self->config, section, key, word, "--set", self->errors);
	}
	free(text);
	return count						     ?:
		       emu_config_check(&self->config, self->errors) ?:
		       emu_config_load(&self->config, self->errors);
}

static inline struct emu_op_time time_as(FIXTURE_DATA(config) * self, const char *settings,
					 struct emu_op op, struct emu_method method)
{
	struct emu_op_time time;

	if (describe(self, settings)) {
		fputs(messages(self), stderr);
		abort();
	}
	op.ranks = op.ranks ?: self->config.world;
	op.width = op.width ?: 4;
	if (emu_collective_time(&self->config, &op, &method, &time))
		abort();
	return time;
}

static inline double time_of(FIXTURE_DATA(config) * self, const char *settings,
			     enum emu_op_kind kind, uint32_t algorithms)
{
	return time_as(self, settings, (struct emu_op){ kind, .bytes = SIZE },
		       (struct emu_method){ EMU_NCCL, .algorithms = algorithms })
		.all_ns;
}

static inline double ring(FIXTURE_DATA(config) * self, const char *settings)
{
	return time_of(self, settings, EMU_OP_ALL_REDUCE, 1u << EMU_NCCL_RING);
}

#endif
