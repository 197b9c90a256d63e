/* SPDX-License-Identifier: MIT */
/* A communicator's data sockets. Each goes one way, and is known to the engine by its index. */
#ifndef DAEMON_NCCL_CONNECTION_H
#define DAEMON_NCCL_CONNECTION_H

#include "daemon/bytes.h"

struct communicator;

struct connection {
	uint32_t peer;
	uint32_t older; /* 1 + the index of another to that peer, or 0 */
	uint16_t port;	/* on which its receiver listened */
	bool sends;	/* the real rank does */
};

struct connections {
	struct connection *all;
	uint32_t count;
	uint32_t *newest;  /* by peer, like connection.older */
	uint8_t *unsynced; /* by distance: the sides that have yet to say that they are connected */
	uint32_t nr_unsynced;
	uint32_t partners;  /* as the shim has announced them */
	uint32_t nr_paired; /* those of all that are for sends and receives */
};

uint32_t connections_most(uint32_t ranks);

/* Returns 0 or -ENOMEM. */
int connections_init(struct connections *connections, uint32_t ranks);
void connections_free(struct connections *connections);

/* Answers a tagged message. False if it is not one about connections. */
bool connections_serve(struct communicator *communicator, uint32_t tag, struct bytes body);

/* Its index, or -1. */
int64_t connections_find(const struct connections *connections, uint32_t peer, bool sends,
			 uint32_t port);

static inline bool connections_under_way(const struct connections *connections)
{
	return connections->nr_unsynced;
}

#endif
