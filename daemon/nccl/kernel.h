/* SPDX-License-Identifier: MIT */
/*
 * Follows each of a communicator's kernels from the profiler's events, through plan and engine,
 * into the record. The peers begin when the kernel does, which can be long after it was queued.
 */
#ifndef DAEMON_NCCL_KERNEL_H
#define DAEMON_NCCL_KERNEL_H

#include "daemon/bytes.h"
#include "daemon/nccl/plan.h"
#include "daemon/nccl/task.h"
#include "daemon/pipeline.h"
#include "daemon/run.h"

struct communicator;

/* A kernel has several only if it sends on more sockets than a schedule can name. */
struct kernel_run {
	struct run run;
	struct kernel *kernel;
	struct nccl_plan *plan;
	bool in_engine;
};

struct kernel {
	struct emu_list node;
	struct communicator *communicator;
	uint64_t name;	     /* the shim's */
	uint64_t first_task; /* likewise */
	struct task *tasks;
	size_t nr_tasks, whole, ended;
	bool recorded; /* it was queued before the run was over */

	int64_t issue, start, end; /* the last two are 0 until then */
	int64_t cpu;
	int64_t origin, planned; /* when the peers began, and how long after that it should end */
	int64_t host_ns;
	bool entered;	/* into the pipeline */
	int64_t posted; /* by the last of the stages that it receives from; or 0 */
	int64_t delay;	/* until the other stages come to it */
	struct emu_placement placement;
	int64_t ready;	/* when it could have started, but for the one before it */
	int64_t finish; /* if its time is dictated */
	struct emu_op_time dictation;

	struct kernel_run *runs; /* NULL until it is played */
	size_t nr_runs, running;
	struct emu_run_stats stats;
	int64_t planned_sent;
};

struct kernels {
	struct emu_list list; /* oldest first */
	uint32_t invented[EMU_OP_KINDS];
	bool miscounted; /* by NCCL, as the record has been told */

	/* The last that was played, whose lags the next one inherits. */
	struct nccl_plan *last_plan;
	uint64_t last_name;
	int64_t last_ready, last_end, last_planned_end;
	bool last_received;

	int64_t frames_left; /* of the oldest, when the watchdog last looked */
};

/* Of a task, a proxy operation or a kernel. False if it makes no sense. */
bool kernels_hear(struct communicator *communicator, const struct announcement *announcement);

/* Those that have begun, and that the pipeline does not hold. */
void kernels_play(struct communicator *communicator);

/* The receive for which the pipeline holds one, or NULL. */
const struct emu_op *kernels_held(const struct communicator *communicator);

/* After the engine has closed the group. Records what is left as unfinished. */
void kernels_free(struct communicator *communicator);

bool kernels_queued(const struct communicator *communicator);
/* Whether one runs that neither the link nor a straggler holds up. */
bool kernels_await_nccl(struct communicator *communicator);
void kernels_describe(struct communicator *communicator, struct buffer *text);
/* False if none runs. */
bool kernels_status(struct communicator *communicator, struct operation_status *status);

/* play.c: starts a kernel that has begun, and whose tasks are whole. Returns 0 or an errno. */
int kernel_play(struct kernel *kernel);
void kernel_run_finished(struct run *run, const struct emu_run_stats *stats);

/* kernel_record.c */

/* Whether its sends and receives make up the collective @op. */
bool kernel_merge(const struct kernel *kernel, struct emu_op *op);
void kernel_record(const struct kernel *kernel);

#endif
