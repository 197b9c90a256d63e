/* SPDX-License-Identifier: MIT */
/* The peers' hosts are taken to be like this one. */
#ifndef DAEMON_PEER_HOST_H
#define DAEMON_PEER_HOST_H

#include "libemu/config.h"
#include "libemu/core/stepper.h"

#define HOST_SAMPLES 31

struct peer_host {
	int64_t delay_ns; /* from receiving a frame to acting on it */
	int64_t send_buffer;
	bool learns;
	int64_t samples[HOST_SAMPLES];
	size_t nr_samples;
};

void peer_host_init(struct peer_host *host, const struct emu_config *config);

/* Takes the real rank's delay in one operation into account. */
void peer_host_learn(struct peer_host *host, const struct emu_run_stats *stats);

#endif
