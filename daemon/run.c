// SPDX-License-Identifier: MIT
#include "daemon/run.h"

static void engine_finished(void *owner, uint64_t cookie, const struct emu_run_stats *stats)
{
	struct operation_totals *totals = &((struct daemon *)owner)->totals;
	struct run *run = (void *)(uintptr_t)cookie;

	totals->finished += stats->complete;
	totals->sent += stats->sent;
	totals->received += stats->received;
	if (run->moving)
		run->moving->moving--;
	run->finished(run, stats);
}

static void engine_failed(void *owner, int err, const char *reason, bool for_good)
{
	struct daemon *daemon = owner;

	if (for_good)
		daemon_abort(daemon, "the engine failed: %s", reason);
	else if (err == -EPROTO || err == -ENOBUFS)
		daemon_fail(daemon, "the real rank sent %s; its PyTorch or NCCL is not supported",
			    err == -EPROTO ? "bytes that are not frames" :
					     "frames that belong to no announced operation");
	else if (reason)
		daemon_fail(daemon, "the engine failed: %s (%s)", reason, strerror(-err));
	else
		daemon_fail(daemon, "the engine failed: %s", explain_error(err));
}

void runs_init(struct daemon *daemon)
{
	daemon->engine->events = (struct engine_events){ daemon, engine_finished, engine_failed };
}

int run_start(struct daemon *daemon, struct run *run, struct group *group,
	      const struct loaded_plan *plan, struct emu_start start)
{
	start.cookie = (uintptr_t)run;
	run->moving = NULL;
	if (!emu_is_for_ever(start.origin - start.time)) {
		run->moving = group;
		group->moving++;
	}
	return daemon->engine->ops->start(daemon->engine, group->handle, plan->id, &start);
}

int run_query(struct daemon *daemon, const struct run *run, const struct group *group,
	      struct emu_run_state *state)
{
	return daemon->engine->ops->query(daemon->engine, group->handle, (uintptr_t)run, state);
}

void blame_lag(struct operation_status *status, int64_t lag)
{
	if (emu_is_for_ever(lag))
		snprintf(status->cause, sizeof(status->cause),
			 "a peer that has stalled or died, as configured");
	else
		snprintf(status->cause, sizeof(status->cause), "a peer that is %.1f s behind",
			 lag / 1e9);
}

void say_status(struct daemon *daemon, const struct operation_status *status)
{
	char size[EMU_UNIT_MAX];

	say_fault(daemon, "after %.0f s, %s of %s in group %u (%u ranks) waits for %s",
		  status->age_ns / 1e9, emu_op_name(status->op.kind),
		  emu_format_size((int64_t)status->op.bytes, size), status->group, status->op.ranks,
		  status->cause);
}
