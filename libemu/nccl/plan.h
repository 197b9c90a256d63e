/* SPDX-License-Identifier: MIT */
/* Compiles what one NCCL kernel will do into the schedule that plays the other ranks' part in it.
 */
#ifndef LIBEMU_NCCL_PLAN_H
#define LIBEMU_NCCL_PLAN_H

#include "libemu/core/link.h"
#include "libemu/core/schedule.h"
#include "libemu/nccl/wire.h"

/* Up to this many ranks are all simulated. Of more, alike ones are folded into one node. */
#define EMU_NCCL_EXACT_RANKS 32
#define EMU_NCCL_MAX_NODES 40

/* How far the simulated nodes are behind the real rank. All zeros if they are not. */
struct emu_nccl_lags {
	int64_t cast; /* who the nodes are: only equal casts can be compared node by node */
	int64_t start[EMU_NCCL_MAX_NODES];
	int64_t busy[EMU_NCCL_MAX_NODES]; /* how long its link still sends after that */
};

/* Times count from the start of the real rank's kernel. */
struct emu_nccl_situation {
	const struct emu_nccl_part *parts; /* in the kernel's order, a task's side by side */
	size_t nr_parts;
	uint32_t nr_sockets;
	const struct emu_link_model *link;
	bool packets;	 /* a NIC will charge the real rank's link */
	bool thinned;	 /* no socket buffer fills, so the peers acknowledge what could run ahead */
	int64_t host_ns; /* a peer's time from receiving a message to acting on it */
	int64_t detour_bits_per_s, detour_ns; /* as in a schedule */
	struct emu_nccl_lags lags;
};

struct emu_nccl_plan {
	struct emu_schedule schedule;
	int64_t end_ns;		/* when the real rank's kernel ends */
	int64_t all_ns;		/* when the last rank's does */
	int64_t sent, received; /* bytes from and to the real rank, headers included */
	int64_t grain_ns;	/* a difference in lags below this does not matter */
	bool paired;		/* it ends with sends or receives */
	struct emu_nccl_lags lags;
};

/*
 * Returns 0 or a negative errno: -EPROTO if the connections' counts are not the algorithm's, and
 * -E2BIG if no engine could hold the schedule.
 */
int emu_nccl_plan(const struct emu_nccl_situation *situation, struct emu_nccl_plan *plan);
void emu_nccl_plan_free(struct emu_nccl_plan *plan);

int64_t emu_nccl_latest_lag(const struct emu_nccl_lags *lags);

/* The lags of a kernel that starts @gap_ns after @plan's. They are rounded, so that plans repeat.
 */
void emu_nccl_lags_after(const struct emu_nccl_plan *plan, int64_t gap_ns,
			 struct emu_nccl_lags *lags);

/* Whether the real rank's sends could run ahead of its link, with no receive to hold them back. */
static inline bool emu_nccl_runs_ahead(enum emu_op_kind kind)
{
	return kind == EMU_OP_BROADCAST || kind == EMU_OP_REDUCE || kind == EMU_OP_SEND;
}

#endif
