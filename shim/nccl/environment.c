// SPDX-License-Identifier: MIT
#include "shim/nccl/environment.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shim/client.h"
#include "shim/nccl/topology.h"

#define ON_SOCKETS "the peers are played on TCP sockets"
#define ONE_SOCKET "one socket for each connection is enough here"
#define REAL_PEERS "that needs real peers"

static const struct setting {
	const char *name;
	const char *value; /* NULL to unset it */
	const char *reason;
} settings[] = {
	{ "NCCL_NET", "Socket", ON_SOCKETS },
	{ "NCCL_NET_PLUGIN", "none", ON_SOCKETS },
	{ "NCCL_OOB_NET_ENABLE", "0", ON_SOCKETS },
	{ "NCCL_SOCKET_FAMILY", "AF_INET", "the peers have IPv4 addresses" },
	{ "NCCL_SOCKET_NTHREADS", "0", ONE_SOCKET },
	{ "NCCL_NSOCKS_PERTHREAD", "0", ONE_SOCKET },
	{ "NCCL_SOCKET_INLINE", NULL, "the shim relies on its default" },
	{ "NCCL_SOCKET_MAGIC", NULL, "the peers rely on its default" },
	{ "NCCL_COMM_ID", NULL, "the daemon is the root" },
	{ "NCCL_UID_STAGGER_THRESHOLD", "2147483647", "only one rank checks in" },
	{ "NCCL_COMM_SPLIT_SHARE_RESOURCES", "0", "each communicator needs its own sockets" },
	{ "NCCL_COMM_SHRINK_SHARE_RESOURCES", "0", "each communicator needs its own sockets" },
	{ "NCCL_ALLOC_P2P_NET_LL_BUFFERS", "0", "sends and receives are played in Simple" },
	{ "NCCL_ALLGATHERV_ENABLE", "0", "NCCL does not announce grouped broadcasts otherwise" },
	{ "NCCL_RAS_ENABLE", "0", REAL_PEERS },
	{ "NCCL_MNNVL_ENABLE", "0", REAL_PEERS },
	{ "NCCL_NVLS_ENABLE", "0", REAL_PEERS },
	{ "NCCL_COLLNET_ENABLE", "0", REAL_PEERS },
	{ "NCCL_GIN_ENABLE", "0", REAL_PEERS },
};

static void enforce(const struct setting *setting)
{
	struct announcement override = { .type = ANNOUNCE_OVERRIDE };
	const char *asked = getenv(setting->name);

	if (asked && (!setting->value || strcmp(asked, setting->value) != 0)) {
		snprintf(override.text, sizeof(override.text), "%s=%.120s is %s%.120s: %s",
			 setting->name, asked, setting->value ? "set to " : "unset",
			 setting->value ?: "", setting->reason);
		announce(&override);
	}
	if (setting->value ? setenv(setting->name, setting->value, true) : unsetenv(setting->name))
		unsupported("cannot set %s: %m", setting->name);
}

void nccl_set_environment(void)
{
	char interface[sizeof(cluster.interface) + 1];
	Dl_info shim;

	for (size_t i = 0; i < sizeof(settings) / sizeof(*settings); i++)
		enforce(&settings[i]);
	snprintf(interface, sizeof(interface), "=%s", cluster.interface);
	enforce(&(struct setting){ "NCCL_SOCKET_IFNAME", interface, "the peers are behind that" });
	enforce(&(struct setting){ "NCCL_TOPO_FILE", topology_file(),
				   "a copy, with the emulated NIC added" });
	dladdr(nccl_set_environment, &shim);
	enforce(&(struct setting){ "NCCL_PROFILER_PLUGIN", shim.dli_fname,
				   "NCCL loads only one, and the peers need the shim's" });
}
