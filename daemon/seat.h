/* SPDX-License-Identifier: MIT */
/* What the daemon keeps for each real rank. Each has peers, sockets and plans of its own. */
#ifndef DAEMON_SEAT_H
#define DAEMON_SEAT_H

#include "daemon/daemon.h"
#include "libemu/stragglers.h"
#include "libemu/bookings.h"

struct seat {
	struct daemon *daemon;
	uint32_t rank;
	struct operations *operations;
	struct nccl *nccl;
	struct pipeline *pipeline;
	struct emu_stragglers stragglers;
	struct emu_bookings bookings[2]; /* of the inside of the node, and of its NICs */
	int64_t queued; /* when the GPU's compute came to its latest call of NCCL's */
	int bracketed;	/* for how many more updates brackets are relied on for its waits */
};

/* False without memory. Either way they are to be destroyed. */
bool seats_create(struct daemon *daemon);
void seats_destroy(struct daemon *daemon);

/* NULL for a peer. */
static inline struct seat *seat_of(const struct daemon *daemon, uint32_t rank)
{
	return rank - daemon->rank < daemon->nr_seats ? &daemon->seats[rank - daemon->rank] : NULL;
}

#define for_each_seat(each, daemon)                  \
	for (struct seat * (each) = (daemon)->seats; \
	     (each) < (daemon)->seats + (daemon)->nr_seats; (each)++)

/* The record follows the first real rank, until the run is over. */
static inline bool seat_is_recorded(const struct seat *seat)
{
	return seat == seat->daemon->seats && !seat->daemon->stopping;
}

/* Starts what was held for the pipeline, if its time is known now. */
void seat_resume(struct seat *seat);

#endif
