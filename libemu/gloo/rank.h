/* SPDX-License-Identifier: MIT */
/* A modelled rank: carries out its part of an algorithm by Gloo's rules, over any network. */
#ifndef LIBEMU_GLOO_RANK_H
#define LIBEMU_GLOO_RANK_H

#include "libemu/gloo/algorithm.h"
#include "libemu/gloo/ring.h"
#include "libemu/gloo/wire.h"

/* A rank's sends to one peer. Starts zeroed. */
struct emu_gloo_pair {
	uint32_t granted;
	uint32_t nr_posted;
	int64_t posted[EMU_RING_WINDOW];
};

struct emu_gloo_rank;

struct emu_gloo_rank_ops {
	/* NULL without memory; the rank then never finishes. */
	struct emu_gloo_pair *(*pair)(struct emu_gloo_rank *rank, uint32_t peer);
	/* False if the socket could not take it all; call emu_gloo_rank_sent() once it has. */
	bool (*emit)(struct emu_gloo_rank *rank, uint32_t peer, enum emu_gloo_opcode opcode,
		     int64_t length, int64_t time);
	void (*finished)(struct emu_gloo_rank *rank, int64_t time);
};

/* The owner fills in the first three. */
struct emu_gloo_rank {
	const struct emu_gloo_rank_ops *ops;
	const struct emu_op *op;
	uint32_t rank;
	bool running;
	int64_t index;
	int64_t sends, recvs; /* completed, and not yet waited for */
};

void emu_gloo_rank_start(struct emu_gloo_rank *rank, int64_t time);
void emu_gloo_rank_receive(struct emu_gloo_rank *rank, uint32_t peer, enum emu_gloo_opcode opcode,
			   int64_t time);
void emu_gloo_rank_sent(struct emu_gloo_rank *rank, int64_t time);

#endif
