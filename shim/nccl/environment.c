// SPDX-License-Identifier: MIT
#include "shim/nccl/environment.h"

#include <dlfcn.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shim/client.h"
#include "shim/interpose.h"
#include "shim/nccl/topology.h"

#define ON_SOCKETS "the peers are played on TCP sockets"
#define ONE_SOCKET "one socket for each connection is enough here"
#define REAL_PEERS "that needs real peers"

/* Their values are known only in the job. */
enum {
	INTERFACE,
	TOPOLOGY,
	PROFILER,
	NVLS,
};

static struct setting {
	const char *name;
	const char *value; /* NULL to unset it */
	const char *reason;
} settings[] = {
	[INTERFACE] = { "NCCL_SOCKET_IFNAME", NULL, "the peers are behind that interface" },
	[TOPOLOGY] = { "NCCL_TOPO_FILE", NULL, "a copy, with the emulated NIC added" },
	[PROFILER] = { "NCCL_PROFILER_PLUGIN", NULL, "the peers need the shim's events" },
	[NVLS] = { "NCCL_NVLS_ENABLE", "0", REAL_PEERS },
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
	{ "NCCL_COLLNET_ENABLE", "0", REAL_PEERS },
	{ "NCCL_GIN_ENABLE", "0", REAL_PEERS },
};

#define NR_SETTINGS (sizeof(settings) / sizeof(*settings))

static _Atomic bool enforced;

/* Allocators ask before dlsym() can work, so this cannot be left to libc's. */
static char *look_up(const char *name)
{
	size_t length = strlen(name);

	for (char **entry = environ; length && entry && *entry; entry++)
		if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
			return *entry + length + 1;
	return NULL;
}

char *diverted_getenv(const char *name) EXPORTED_AS("getenv");

char *diverted_getenv(const char *name)
{
	if (!emulated() || strncmp(name, "NCCL_", strlen("NCCL_")) != 0)
		return look_up(name);
	/* An NCCL that has gone past the shim would wait for its peers for ever. */
	if (!enforced && !strcmp(name, "NCCL_SOCKET_FAMILY"))
		refuse("the job's NCCL is linked statically or called through dlsym(), where the "
		       "shim cannot reach it. Link to libnccl.so.2, as PyPI's PyTorch does: "
		       "pip install --upgrade torch nvidia-nccl-cu13");
	for (size_t i = 0; enforced && i < NR_SETTINGS; i++)
		if (!strcmp(name, settings[i].name))
			return (char *)settings[i].value;
	return look_up(name);
}

/* As NCCL does, this lets the environment and an earlier file win. */
static void adopt_file(const char *folder, const char *name)
{
	char path[PATH_MAX], *line = NULL;
	size_t room = 0;
	FILE *file;

	snprintf(path, sizeof(path), "%s%s", folder, name);
	file = fopen(path, "re");
	while (file && getline(&line, &room, file) > 0) {
		char *value = line;

		line[strcspn(line, "\n")] = '\0';
		strsep(&value, "=");
		for (size_t i = 0; value && i < NR_SETTINGS; i++)
			if (!strcmp(line, settings[i].name))
				setenv(line, value, false);
	}
	free(line);
	if (file)
		fclose(file);
}

/* NCCL will read its files only after the shim has decided. */
static void adopt_files(void)
{
	const struct passwd *user = getpwuid(getuid());
	const char *named = look_up("NCCL_CONF_FILE");

	if (named && *named)
		adopt_file("", named);
	else if (user)
		adopt_file(user->pw_dir, "/.nccl.conf");
	adopt_file("/etc", "/nccl.conf");
}

static void report_override(const struct setting *setting)
{
	struct announcement override = { .type = ANNOUNCE_OVERRIDE };
	const char *asked = look_up(setting->name), *value = setting->value ?: "";

	/* An interface's name begins with a "=", so that no longer one matches too. */
	value += *value == '=';
	if (!asked || !strcmp(asked + (*asked == '='), value))
		return;
	snprintf(override.text, sizeof(override.text), "%s=%.120s is %s%.120s: %s", setting->name,
		 asked, setting->value ? "set to " : "unset", value, setting->reason);
	announce(&override);
}

void nccl_enforce_variables(void)
{
	static char interface[sizeof(cluster.interface) + 1];
	Dl_info shim;

	adopt_files();
	snprintf(interface, sizeof(interface), "=%s", cluster.interface);
	dladdr(nccl_enforce_variables, &shim);
	settings[INTERFACE].value = interface;
	settings[TOPOLOGY].value = topology_file();
	settings[PROFILER].value = shim.dli_fname;
	if (cluster.real_ranks == cluster.world && cluster.ranks_per_node == cluster.world)
		settings[NVLS].value = look_up(settings[NVLS].name);
	for (size_t i = 0; i < NR_SETTINGS; i++)
		report_override(&settings[i]);
	enforced = true;
}
