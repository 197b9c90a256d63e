/* SPDX-License-Identifier: MIT */
/* The state of a cluster when an operation begins, and the state that it leaves behind. */
#ifndef LIBEMU_GLOO_SITUATION_H
#define LIBEMU_GLOO_SITUATION_H

#include "libemu/fabric.h"
#include "libemu/op.h"

/* Bytes that a rank had written, but its link had not sent, when the rank returned. */
struct emu_leftover {
	uint32_t from, to;
	int64_t bytes;
};

/* Ranks are those of the group. Times count from the real rank's start. */
struct emu_situation {
	struct emu_op op;
	const struct emu_link_model *link;
	const struct emu_path *paths; /* of each rank; NULL if all are like the link */
	bool packets;	     /* a NIC will charge the real rank's link, and each peer's latency */
	int64_t host_ns;     /* a peer's time from receiving a frame to acting on it */
	int64_t send_buffer; /* a send is complete once no more than this is left of it */
	const int64_t *lags; /* when each rank starts; NULL if all start together */
	const struct emu_leftover *leftovers;
	size_t nr_leftovers;
	int64_t gap_ns; /* from a rank's leaving its leftovers to its start */
};

struct emu_outcome {
	int64_t end_ns;	       /* when the real rank returns */
	int64_t *lags;	       /* how much later each rank does; NULL if all return together */
	int64_t latest_lag_ns; /* the greatest of those, before they were rounded */
	struct emu_leftover *leftovers;
	size_t nr_leftovers;
	int64_t drain_ns; /* after a gap this long, the leftovers are gone */
};

static inline int64_t emu_situation_lag(const struct emu_situation *situation, uint32_t rank)
{
	return situation->lags ? situation->lags[rank] : 0;
}

/* From one rank's sending @bytes of payload, on an idle link, to another's acting on them. */
int64_t emu_situation_hop(const struct emu_situation *situation, int64_t bytes);

/* Takes over @ends, the time at which each rank returns. */
void emu_outcome_set(struct emu_outcome *outcome, const struct emu_op *op, int64_t *ends);
void emu_outcome_free(struct emu_outcome *outcome);

#endif
