/* SPDX-License-Identifier: MIT */
/* The other stages of a real rank's pipeline, for either library. */
#ifndef DAEMON_PIPELINE_H
#define DAEMON_PIPELINE_H

#include "daemon/group.h"
#include "libemu/pipeline/player.h"

/* A send or receive, as the real rank has posted it. */
struct posting {
	const struct group *group;
	const struct emu_op *op;
	bool floating;
	int64_t time;
	int64_t host_ns;
};

/* NULL without memory. */
struct pipeline *pipeline_create(struct seat *seat);
void pipeline_destroy(struct pipeline *pipeline);

/* For the next job. */
void pipeline_reset(struct pipeline *pipeline);

struct emu_ticket pipeline_post(struct pipeline *pipeline, const struct posting *posting);

/* When the peer posts its half: 0 for with the real rank, and EMU_NEVER if it is not known yet. */
int64_t pipeline_peer_posts(struct pipeline *pipeline, struct emu_ticket ticket);

/* @since is 0 if it is not known when the wait began. */
void pipeline_awaited(struct pipeline *pipeline, struct emu_ticket ticket, int64_t since,
		      int64_t time);

/* A collective has sent this much, on a link where sends may not have finished. */
void pipeline_crowded(struct pipeline *pipeline, const struct emu_op *op,
		      struct emu_placement placement, uint64_t bytes);

/* How much later than the real rank the last of the other stages comes to a collective. */
int64_t pipeline_lag(struct pipeline *pipeline, const struct group *group, const struct emu_op *op);

/* The optimiser has made an update, so a step should be over. */
void pipeline_updated(struct pipeline *pipeline);

/* The real rank has waited too long for a transfer whose time is not known. */
void pipeline_stuck(struct pipeline *pipeline, const struct group *group, const struct emu_op *op);

#endif
