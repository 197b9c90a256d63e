/* SPDX-License-Identifier: MIT */
/* Turns NCCL's descriptions of work into lanes. */
#ifndef SELFTESTS_RIG_NCCL_WORK_H
#define SELFTESTS_RIG_NCCL_WORK_H

#include "selftests/rig/nccl/lane.h"

#define LANES_PER_WORK 2

/* Both return how many of @lanes they set up for the channel numbered @channel. */
size_t work_collective(struct lane *lanes, void *comm, unsigned int channel, const void *work,
		       const struct function *function);
size_t work_p2p(struct lane *lanes, void *comm, unsigned int channel, const void *work);

void *channel_record(const void *comm, unsigned int channel);

#endif
