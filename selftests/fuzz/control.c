// SPDX-License-Identifier: MIT
/* The socket of "trainemu show", "link set" and "down". */
#include "selftests/fuzz/job.h"

static void sow(void)
{
	static const struct link_change changes[] = {
		{ .values = { "2.5gbit", "1ms", "10us", "0.1%", "64kb", "1mb" } },
		{ true, 0, 1, 5 * JOB_MS, { "100mbit", "auto", [LINK_DELAY] = "3ms" } },
		{ true, 1, 1, JOB_MS, { [LINK_LATENCY] = "2ms" } },
	};

	for (enum cluster cluster = 0; cluster < CLUSTERS; cluster++) {
		struct seed seed = seed_begin(cluster, cluster % 2 * JOB_LASTING);
		struct buffer find = {};

		for (size_t i = 0; i < EMU_LENGTH(changes); i++)
			seed_steer(&seed, &changes[i]);
		seed_steer(&seed, NULL);
		ACT(&seed, ACT_SLEEP, 10 * JOB_MS);
		buffer_append(&find, &(struct steer_request){ .version = TRAINEMU_VERSION },
			      sizeof(struct steer_request));
		seed_send(&seed, seed_dial(&seed, AT_STEERING), &find);
		fuzz_seed(&seed.bytes);
	}
}

static bool run(struct bytes input)
{
	return job_run(input, 1 << AT_STEERING);
}

static const char *const words[] = { "auto", "tbit", "kibps", "100%", "ns", "gb", "1e9", NULL };

const struct fuzz_target fuzz_control = { "control", run, sow, words, 1024, 300 };
