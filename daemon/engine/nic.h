/* SPDX-License-Identifier: MIT */
/*
 * The real node's virtual NIC, and the peers' network namespace behind it. The namespace has no
 * name, so when this process dies it goes, and takes the NIC and its route along.
 */
#ifndef DAEMON_ENGINE_NIC_H
#define DAEMON_ENGINE_NIC_H

#include <net/if.h>

#include "daemon/engine/prefix.h"

struct nic_settings {
	const char *prefix; /* empty for any */
	int64_t world, mtu;
	bool big_tcp;
};

struct nic {
	char name[IF_NAMESIZE];
	int index;
	struct prefix prefix;
	int own_namespace, peers_namespace;
	struct netlink own_routes, peers_routes;
};

/*
 * Returns 0, or a negative errno with the cause in @why; -EINVAL blames the prefix. Either way
 * @nic is to be destroyed.
 */
int nic_create(struct nic *nic, const struct nic_settings *settings, char why[EMU_WHY_MAX]);
void nic_destroy(struct nic *nic);

/* A non-blocking TCP socket on the peers' side, or a negative errno. */
int nic_peer_socket(const struct nic *nic);

#endif
