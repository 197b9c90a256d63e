/* SPDX-License-Identifier: MIT */
/* One of the real rank's communicators. Each part of it is the business of the file named there. */
#ifndef DAEMON_NCCL_COMMUNICATOR_H
#define DAEMON_NCCL_COMMUNICATOR_H

#include "daemon/nccl/bootstrap.h"
#include "daemon/nccl/connection.h"
#include "daemon/nccl/gather.h"
#include "daemon/nccl/kernel.h"
#include "daemon/peer_host.h"

/* The libnccl of one process. */
struct library {
	int pid;
	int version;
	struct nccl_welcome welcome;
};

struct communicator {
	struct group base;
	struct daemon *daemon;
	struct library library;
	struct peer_host *host;
	bool ready;  /* NCCL has loaded the profiler plugin for it */
	bool failed; /* so it says no more */

	/* Until its ring is connected, if it is made from another: */
	struct communicator *parent;
	bool shrinks;  /* its members are still ranks of the parent */
	bool gathered; /* the parent's ranks have told their colours */

	size_t next_axis; /* of [parallel], for a child whose members are not told */

	struct emu_list streams;
	struct bootstrap bootstrap;
	struct gather gather;
	struct connections connections;
	struct kernels kernels;

	uint64_t progress; /* counts what the real rank has been heard to do */
	uint64_t watched;  /* that count, when it last stood still */
	int64_t still_since;
	int warnings;
};

/* NULL for another library's group. */
static inline struct communicator *communicator_of(struct group *group)
{
	if (!group || group->library != EMU_NCCL)
		return NULL;
	return emu_container_of(group, struct communicator, base);
}

/* NULL, with the job ended, on failure. */
struct communicator *communicator_open(struct seat *seat, const struct library *library,
				       struct peer_host *host, uint32_t alias,
				       const struct place *place);

/* Ends the job. The message also has NCCL's version, and what each socket awaits. */
__attribute__((format(printf, 2, 3))) void communicator_fail(struct communicator *communicator,
							     const char *format, ...);

/* Returns whether NCCL is in the middle of something with it. */
bool communicator_check(struct communicator *communicator, int64_t now, int64_t patience);

/* As in "2.28.9". */
#define VERSION_FORMAT "%d.%d.%d"
#define VERSION_ARGS(version) (version) / 10000, (version) / 100 % 100, (version) % 100

#endif
