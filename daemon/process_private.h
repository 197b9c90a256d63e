/* SPDX-License-Identifier: MIT */
/* process.c keeps the connections to the job's processes, and hearing.c acts on what they say. */
#ifndef DAEMON_PROCESS_PRIVATE_H
#define DAEMON_PROCESS_PRIVATE_H

#include "daemon/process.h"
#include "daemon/seat.h"
#include "shim/mailbox.h"

struct process {
	struct watch watch;
	struct emu_list node;
	struct processes *processes;
	struct seat *seat; /* NULL until it has spoken */
	struct correspondence correspondence;
	int pid;
	int pidfd; /* -1 on a kernel without them */
	bool expelled;
	bool made_groups;
	struct post_name post;
};

struct processes {
	struct daemon *daemon;
	struct watch listener;
	struct emu_list list;
	int64_t last_heard;
	struct process *speaker; /* whose announcement is being heard */
	int trainer;		 /* the process that made the latest update */
};

/* False for an announcement that makes no sense. */
bool process_hear(struct process *process, struct announcement *announcement);

#endif
