/* SPDX-License-Identifier: MIT */
/* NCCL's part of shim/announce.h, and the daemon's answers. */
#ifndef SHIM_NCCL_ANNOUNCE_H
#define SHIM_NCCL_ANNOUNCE_H

#include "libemu/op.h"
#include "shim/nccl/abi.h"
#include "shim/nccl/layout.h"

struct nccl_welcome {
	struct nccl_layout layout;
	int64_t rate_bits_per_s, latency_ns;
	bool miscounts_replays; /* of a graph, after a call that was not captured */
	/* Of a payload of THIN_MIN_BYTES, the peers send only a byte; and the real rank none. */
	bool peers_thin, rank_thins;
};

struct nccl_identity {
	uint64_t handle; /* 0 if the communicator has no peers */
	uint32_t number;
};

/* A communicator's tasks are numbered one after another. */
struct nccl_task {
	struct emu_op op;
	uint64_t kernel; /* the same for all that one kernel will run */
	uint64_t bytes;	 /* that its channels share out */
	uint32_t algorithm, protocol;
	uint32_t channels;
	uint32_t floating;   /* a send or receive of such numbers */
	uint32_t miscounted; /* NCCL will stamp this kernel and all later ones wrongly */
};

/* What the proxy thread will do for a task on one socket. */
struct nccl_proxy_op {
	uint32_t channel, peer, sends, messages;
	uint32_t port;		      /* on which the receiver accepted that socket */
	uint64_t offset, chunk_bytes; /* of the channel's share of a collective */
	uint64_t most_bytes;	      /* in a message of a send or a receive */
};

#endif
