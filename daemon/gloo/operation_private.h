/* SPDX-License-Identifier: MIT */
/* Shared by operation.c, which starts and ends operations, and operation_status.c. */
#ifndef DAEMON_GLOO_OPERATION_PRIVATE_H
#define DAEMON_GLOO_OPERATION_PRIVATE_H

#include "daemon/gloo/operation.h"
#include "daemon/gloo/plan.h"
#include "daemon/peer_host.h"
#include "daemon/pipeline.h"
#include "daemon/recorder.h"

/* It is over when the real rank has returned and its last frame has left the link, in any order. */
struct operation {
	struct emu_list node;
	struct operations *operations;
	struct run run;
	struct op_record record;
	struct gloo_plan *plan; /* NULL while it is held */
	int64_t finish;		/* if its time is dictated */
	uint64_t tag;
	struct emu_ticket ticket;
	uint64_t id; /* the shim's */
	int pid;
	uint32_t alias; /* of its group */
	bool in_engine;
	bool abandoned; /* Gloo threw an exception */
	bool recorded;	/* it began before the run was over */
	int warnings;
	int64_t frames_left; /* at the watchdog's latest look */
	bool moves;	     /* since the one before */
};

struct operations {
	struct daemon *daemon;
	struct seat *seat;
	struct emu_list list; /* oldest first */
	struct emu_pace *pace;
	struct peer_host host;
	uint64_t receives; /* in the engine */
	uint64_t held;
	int64_t host_ns; /* what plans are made with */
};

/* NULL once it has been closed. */
static inline struct group *group_of(const struct operation *operation)
{
	return groups_find(operation->operations->daemon->groups, operation->pid, operation->alias);
}

/* NULL unless it is a send or receive whose other end is real too. */
static inline struct seat *real_peer_of(const struct operation *operation)
{
	const struct emu_call *call = &operation->record.call;

	return emu_op_paired(&call->op) ?
		       seat_of(operation->operations->daemon, call->members[call->op.root]) :
		       NULL;
}

#endif
