/* SPDX-License-Identifier: MIT */
/* An operation as NCCL has decided to run it: by what algorithm, and how much on each channel. */
#ifndef LIBEMU_NCCL_TASK_H
#define LIBEMU_NCCL_TASK_H

#include "libemu/op.h"

#define EMU_NCCL_MAX_CHANNELS 64

enum emu_nccl_algorithm {
	EMU_NCCL_RING,
	EMU_NCCL_TREE,
	EMU_NCCL_PAT,
	EMU_NCCL_P2P, /* a send or a receive */
	EMU_NCCL_ALGORITHMS,
};

enum emu_nccl_protocol {
	EMU_NCCL_SIMPLE,
	EMU_NCCL_LL, /* four bytes of flag follow every four of data */
	EMU_NCCL_PROTOCOLS,
};

/* One channel's part. Both count data, without LL's flags. */
struct emu_nccl_share {
	uint64_t bytes; /* of one rank's block, in an all-gather or a reduce-scatter */
	uint64_t chunk_bytes;
};

struct emu_nccl_task {
	struct emu_op op;
	uint32_t algorithm; /* enum emu_nccl_algorithm */
	uint32_t protocol;  /* enum emu_nccl_protocol */
	uint32_t channels;  /* the communicator's; the upper half has the second tree */
	uint32_t nr_shares; /* on channels 0, 1 and so on */
	struct emu_nccl_share shares[EMU_NCCL_MAX_CHANNELS];
};

#endif
