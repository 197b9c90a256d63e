/* SPDX-License-Identifier: MIT */
/*
 * NCCL's data sockets, as its proxy thread sees them. The peers send zeros or, if they thin, next
 * to nothing, and the rest is made up here: the missing bytes, and the flags for which an LL kernel
 * waits. Only that thread uses those sockets, and it ends before they are closed, so a flow belongs
 * to its thread and needs no lock.
 */
#ifndef SHIM_NCCL_FLOW_H
#define SHIM_NCCL_FLOW_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct flow;

struct flow_op {
	uint32_t messages;
	const uint64_t *first_step; /* NULL unless it is LL. NCCL sets it when the turn comes */
	bool acknowledged;	    /* by the peers, if the real rank thins */
};

/* Adds an operation to a socket. Returns the port on which its receiver accepted it, or 0. */
uint32_t flow_expect(int fd, bool sends, const struct flow_op *op);

/* NULL for any other socket. */
struct flow *flow_of(int fd);

ssize_t flow_send(struct flow *flow, const void *bytes, size_t length, int flags);
ssize_t flow_recv(struct flow *flow, void *bytes, size_t length, int flags);

#endif
