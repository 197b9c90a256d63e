/* SPDX-License-Identifier: MIT */
/* The peers' part in NCCL, as the rest of the daemon sees it. */
#ifndef DAEMON_NCCL_NCCL_H
#define DAEMON_NCCL_NCCL_H

#include "daemon/run.h"

/* A process of the job, and the socket on which it is answered. */
struct speaker {
	int pid, fd;
};

struct nccl *nccl_create(struct seat *seat);
/* After the groups. */
void nccl_destroy(struct nccl *nccl);

/* @group is the one that it names, or NULL. False for an announcement that makes no sense. */
bool nccl_hear(struct nccl *nccl, const struct speaker *speaker, struct group *group,
	       const struct announcement *announcement);

/* Like operations_list() and operations_check(). A communicator that is stuck ends the job. */
size_t nccl_list(struct nccl *nccl, struct operation_status *list, size_t room);
bool nccl_check(struct nccl *nccl, int64_t now, int64_t patience);

/* Plays the kernels that were held for the pipeline, if their time is known now. */
void nccl_resume(struct nccl *nccl);

#endif
