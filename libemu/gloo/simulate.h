/* SPDX-License-Identifier: MIT */
/* Runs an operation on all ranks, packet by packet. The cost grows with the messages of all. */
#ifndef LIBEMU_GLOO_SIMULATE_H
#define LIBEMU_GLOO_SIMULATE_H

#include "libemu/gloo/situation.h"

/* A peer's side of its last message to or from the real rank. */
struct emu_sighting {
	int64_t posted_ns;  /* when it sent SEND_READY or RECV_READY */
	int64_t transit_ns; /* how long its DATA took */
};

/* @sightings is NULL, or has room for every rank. Returns 0 or a negative errno. */
int emu_gloo_simulate(const struct emu_situation *situation, struct emu_sighting *sightings,
		      struct emu_outcome *outcome);

#endif
