/* SPDX-License-Identifier: MIT */
/*
 * One listener on loopback is a communicator's root, the real rank's next in the ring, and every
 * peer's address for tagged messages. So start-up never crosses the emulated link.
 */
#ifndef DAEMON_NCCL_BOOTSTRAP_H
#define DAEMON_NCCL_BOOTSTRAP_H

#include <netinet/in.h>

#include "daemon/bytes.h"
#include "shim/nccl/announce.h"

/* NCCL's address is a union as large as IPv6's. */
#define NCCL_ADDRESS_BYTES 28

struct communicator;

struct bootstrap {
	struct sockaddr_in address;
	uint64_t magic;
	enum {
		AWAITS_CHECK_IN, /* or the message that takes its place in a split */
		AWAITS_RING,
		AWAITS_MESSAGES,
	} stage;
	bool inherits; /* its magic is a hash of NCCL's, which the ring's greeting will tell */
	char real_ring[NCCL_ADDRESS_BYTES], real_listener[NCCL_ADDRESS_BYTES];
};

/* Returns 0 or a negative errno. */
int bootstrap_listen(struct communicator *communicator);

ncclUniqueId bootstrap_unique_id(const struct communicator *communicator);

/* Sends a tagged message to the real rank. */
void bootstrap_send(struct communicator *communicator, uint32_t from, uint32_t tag,
		    struct bytes body);

void bootstrap_describe(const struct communicator *communicator, struct buffer *text);

#endif
