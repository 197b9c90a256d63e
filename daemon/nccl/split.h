/* SPDX-License-Identifier: MIT */
/* Who is in a communicator: as the job tells, or else as [parallel] suggests. */
#ifndef DAEMON_NCCL_SPLIT_H
#define DAEMON_NCCL_SPLIT_H

#include "daemon/nccl/communicator.h"

/* For a communicator whose size is known, but whose members will not be told. */
void split_assume_members(struct communicator *communicator);

/* Makes the child. Returns false if the job has been ended. */
bool split_announce(struct communicator *parent, uint32_t alias, const struct split *split);

/* The real rank has told its colour. Sets the places in the parent's gather. */
void split_take_color(struct communicator *parent, int32_t color);

/* The oldest that has yet to connect its ring, or NULL. */
struct communicator *split_next_child(const struct communicator *parent);
/* The parent's rank that comes after the real one in @child's ring; or -1. */
int64_t split_next_member(struct communicator *child);

#endif
