// SPDX-License-Identifier: MIT
/* Plans a kernel for the cluster as it stands, and starts its schedules. */
#include "daemon/nccl/communicator.h"
#include "daemon/conditions.h"
#include "libemu/fabric.h"

/* A gap in which a GPU computes nothing to speak of. */
#define BACK_TO_BACK_NS 100000

/* The worst of the peers that the real rank has to wait for. */
struct worst {
	int64_t delay_ns;
	struct emu_path path;
};

static void consider(struct worst *worst, const struct emu_config *config, uint32_t global_rank)
{
	const struct emu_peer_config *peer = emu_config_peer(config, global_rank);

	worst->delay_ns = emu_max(worst->delay_ns, peer ? peer->delay_ns : 0);
	emu_path_worsen(&worst->path, emu_fabric_path(config, peer));
}

/* In a chain, that is those before it. */
static struct worst find_worst(const struct kernel *kernel, const struct emu_config *config)
{
	const uint32_t *members = kernel->communicator->base.members;
	struct worst worst = { .path = emu_fabric_path(config, NULL) };

	for (size_t i = 0; i < kernel->nr_tasks && config->nr_peers; i++) {
		const struct emu_op *op = &kernel->tasks[i].told.op;
		uint32_t rank = emu_nccl_runs_ahead(op->kind) ? emu_nccl_chain_head(op) :
								(op->rank + 1) % op->ranks;

		/* A kernel may have hundreds of like tasks, and each would walk all ranks. */
		if (i && op->kind == kernel->tasks[i - 1].told.op.kind &&
		    op->root == kernel->tasks[i - 1].told.op.root)
			continue;
		if (op->kind == EMU_OP_RECV)
			consider(&worst, config, members[op->root]);
		for (; !emu_op_paired(op) && rank != op->rank; rank = (rank + 1) % op->ranks)
			consider(&worst, config, members[rank]);
	}
	return worst;
}

static bool all_tasks_are(const struct kernel *kernel, bool (*test)(const struct emu_op *op))
{
	for (size_t i = 0; i < kernel->nr_tasks; i++)
		if (!test(&kernel->tasks[i].told.op))
			return false;
	return true;
}

static bool only_sends(const struct emu_op *op)
{
	if (emu_op_paired(op))
		return op->kind == EMU_OP_SEND;
	return emu_nccl_runs_ahead(op->kind) && emu_nccl_chain_head(op) == op->rank;
}

/*
 * Each peer leaves the same gap after its previous kernel as the real rank did. If that one only
 * sent, its buffers decided when it ended, and the peers go by the model's end instead. But
 * a send holds up only its receiver: a collective waits for that, and more sends for the link.
 */
static void keep_pace(struct kernel *kernel, int64_t latency, struct emu_nccl_lags *lags)
{
	const struct kernels *kernels = &kernel->communicator->kernels;
	int64_t end = emu_min(kernels->last_end ?: kernel->start, kernel->start);

	kernel->origin = kernel->start;
	if (!kernels->last_plan)
		return;
	emu_nccl_lags_after(&kernels->last_plan->plan, kernel->start - end, lags);
	if (kernels->last_received)
		return;
	if (!kernels->last_plan->plan.paired || !all_tasks_are(kernel, emu_op_paired))
		kernel->origin += emu_max(kernels->last_planned_end - end, 0);
	else if (all_tasks_are(kernel, only_sends))
		kernel->origin = emu_max(kernel->origin, kernels->last_planned_end - latency);
}

static struct emu_method method_of(const struct nccl_task *task)
{
	return (struct emu_method){ EMU_NCCL, .algorithms = 1u << task->algorithm,
				    .protocols = 1u << task->protocol };
}

/* Calls @visit with each of a kernel's operations, as the record has them, until it returns other
 * than 0. */
static int for_each_op(struct kernel *kernel,
		       int (*visit)(struct kernel *, const struct emu_op *, struct emu_method,
				    void *),
		       void *context)
{
	struct emu_op merged;
	int result = 0;

	if (kernel_merge(kernel, &merged))
		return visit(kernel, &merged, method_of(&kernel->tasks->told), context);
	for (size_t i = 0; i < kernel->nr_tasks && !result; i++)
		result = visit(kernel, &kernel->tasks[i].told.op, method_of(&kernel->tasks[i].told),
			       context);
	return result;
}

static int is_dictated(struct kernel *kernel, const struct emu_op *op, struct emu_method method,
		       void *unused)
{
	(void)unused;
	return route_is_dictated(&kernel->communicator->base, op, method);
}

/* A kernel has one route: that of its first operation to leave the node, if any does. */
static int find_route(struct kernel *kernel, const struct emu_op *op, struct emu_method method,
		      void *context)
{
	struct route *route = context;

	return route_find(&kernel->communicator->base, op, method, route->dictated, route) ?:
		       !route->config.share.inside;
}

static int find_arrival(struct kernel *kernel, const struct emu_op *op, struct emu_method method,
			void *context)
{
	int64_t *arrival = context;

	(void)method;
	*arrival = emu_max(*arrival,
			   conditions_arrive(&kernel->communicator->base, op, kernel->ready));
	return 0;
}

/* Operations of one kernel wait out their latencies together, and take turns in each direction. */
struct tally {
	int64_t latency, busy[2];
};

static int add_time(struct kernel *kernel, const struct emu_op *op, struct emu_method method,
		    void *context)
{
	struct tally *tally = context;
	struct emu_op_time time;
	int err = route_time(&kernel->communicator->base, op, method, &time);
	int64_t busy = emu_min(time.busy_ns, time.rank_ns);

	tally->latency = emu_max(tally->latency, time.rank_ns - busy);
	tally->busy[op->kind == EMU_OP_RECV] += busy;
	time.link_ns = emu_max(time.link_ns, kernel->dictation.link_ns);
	kernel->dictation = time;
	return err;
}

static int dictate(struct kernel *kernel, const struct emu_nccl_lags *lags)
{
	struct emu_op_time *time = &kernel->dictation;
	struct tally tally = {};
	int err = for_each_op(kernel, add_time, &tally);

	if (err || emu_is_for_ever(kernel->origin - kernel->start))
		return err;
	time->busy_ns = emu_max(tally.busy[0], tally.busy[1]);
	time->link_ns = time->link_ns ? time->busy_ns : 0;
	time->rank_ns = tally.latency + time->busy_ns;
	kernel->finish = route_reserve(&kernel->communicator->base, time,
				       kernel->origin + emu_nccl_latest_lag(lags));
	return 0;
}

/* One that was queued behind another has spent that time on its peers' delay too. */
static void find_ready(struct kernel *kernel)
{
	const struct kernels *kernels = &kernel->communicator->kernels;
	struct seat *seat = kernel->communicator->base.seat;
	int64_t end = kernels->last_end ?: kernel->start;

	kernel->ready = kernel->start;
	if (!kernels->last_plan)
		return;
	if (kernel->issue < end && kernel->start < end + BACK_TO_BACK_NS)
		kernel->ready =
			emu_min(emu_max(emu_max(kernel->issue, kernels->last_ready), seat->queued),
				kernel->start);
	else if (!seat->bracketed)
		emu_stragglers_waited(&seat->stragglers, kernels->last_ready, end);
}

/* A stage that was early has sent ahead, if the sockets' buffers could take it. */
static int64_t origin_in_pipeline(const struct kernel *kernel)
{
	for (size_t i = 0; i < kernel->nr_tasks; i++)
		if (kernel->tasks[i].told.op.bytes > EMU_STOCK_SEND_BUFFER)
			return emu_max(kernel->posted, kernel->start);
	return kernel->posted;
}

static void set_the_scene(struct kernel *kernel, const struct route *route, int64_t arrival,
			  struct emu_nccl_situation *situation)
{
	const struct communicator *communicator = kernel->communicator;
	const struct emu_link_settings *link = &route->link.settings;
	struct worst worst = find_worst(kernel, &route->config);

	*situation = (struct emu_nccl_situation){
		.nr_sockets = connections_most(communicator->base.size),
		.link = &route->link,
		.packets = communicator->daemon->engine->mode == EMU_MODE_PACKET,
		.thinned = communicator->library.welcome.rank_thins,
		.host_ns = communicator->host->delay_ns,
	};
	if (!route->dictated && worst.path.rate_bits_per_s < link->rate_bits_per_s)
		situation->detour_bits_per_s = worst.path.rate_bits_per_s;
	if (!route->dictated && !situation->packets)
		situation->detour_ns = worst.path.latency_ns - link->latency_ns;
	kernel->host_ns = situation->host_ns;
	if (kernel->posted) {
		kernel->origin = emu_max(origin_in_pipeline(kernel) + worst.delay_ns, arrival);
		return;
	}
	keep_pace(kernel, link->latency_ns, &situation->lags);
	arrival = emu_max(arrival,
			  emu_max(kernel->ready + worst.delay_ns, kernel->start) + kernel->delay);
	kernel->origin = emu_max(kernel->origin, arrival);
}

/* Collectives share their sockets. Each send has its own, and a schedule can name only so many. */
static size_t parts_that_fit(const struct emu_nccl_part *parts, size_t count)
{
	size_t sends = 0;

	for (size_t i = 0; i < count; i++) {
		bool paired = parts[i].algorithm == EMU_NCCL_P2P;

		if (i && paired != (parts[0].algorithm == EMU_NCCL_P2P))
			return i;
		if (parts[i].op.kind == EMU_OP_SEND && ++sends > EMU_MAX_INPUTS)
			return i;
	}
	return count;
}

static int start_run(struct kernel *kernel, const struct route *route,
		     struct emu_nccl_situation *situation, bool last)
{
	struct communicator *communicator = kernel->communicator;
	const struct emu_start start = { .time = kernel->start,
					 .origin = kernel->origin + kernel->planned,
					 .finish = last ? kernel->finish : 0 };
	struct kernel_run *run = &kernel->runs[kernel->nr_runs];
	int err = nccl_plan_get(communicator->daemon->plans, situation, route, &run->plan);

	if (err)
		return err;
	kernel->nr_runs++;
	kernel->planned += run->plan->plan.end_ns;
	if (start.finish)
		kernel->planned = start.finish - kernel->origin;
	kernel->planned_sent += run->plan->plan.sent;
	emu_nccl_lags_after(&run->plan->plan, 0, &situation->lags);
	run->run.finished = kernel_run_finished;
	run->kernel = kernel;
	run->in_engine = true;
	kernel->running++;
	return run_start(communicator->daemon, &run->run, &communicator->base, &run->plan->loaded,
			 start);
}

static void remember(const struct kernel *kernel, const struct emu_nccl_part *last)
{
	struct kernels *kernels = &kernel->communicator->kernels;

	if (kernels->last_plan)
		plan_put(&kernels->last_plan->loaded);
	kernels->last_plan = kernel->runs[kernel->nr_runs - 1].plan;
	kernels->last_plan->loaded.users++;
	kernels->last_name = kernel->name;
	kernels->last_ready = kernel->ready;
	kernels->last_end = kernel->end;
	kernels->last_planned_end = kernel->origin + kernel->planned;
	kernels->last_received = emu_op_paired(&last->op) ? !all_tasks_are(kernel, only_sends) :
							    !only_sends(&last->op);
}

static int prepare(struct kernel *kernel, struct route *route, struct emu_nccl_situation *situation)
{
	int64_t arrival = 0;
	int err;

	find_ready(kernel);
	for_each_op(kernel, find_arrival, &arrival);
	route->dictated = for_each_op(kernel, is_dictated, NULL);
	err = for_each_op(kernel, find_route, route);
	if (err < 0)
		return err;
	kernel->placement = route->placement;
	set_the_scene(kernel, route, arrival, situation);
	return route->dictated ? dictate(kernel, &situation->lags) : 0;
}

static int start_runs(struct kernel *kernel, const struct emu_nccl_part *parts, size_t count)
{
	struct emu_nccl_situation situation;
	struct route route;
	size_t nr_runs = 0;
	int err;

	for (size_t done = 0; done < count; nr_runs++)
		done += parts_that_fit(parts + done, count - done);
	kernel->runs = calloc(nr_runs, sizeof(*kernel->runs));
	if (!kernel->runs)
		return -ENOMEM;
	err = prepare(kernel, &route, &situation);
	for (size_t done = 0; done < count && !err; done += situation.nr_parts) {
		situation.parts = parts + done;
		situation.nr_parts = parts_that_fit(parts + done, count - done);
		err = start_run(kernel, &route, &situation, done + situation.nr_parts == count);
	}
	if (!err)
		remember(kernel, &parts[count - 1]);
	return err;
}

int kernel_play(struct kernel *kernel)
{
	struct emu_nccl_part *parts;
	size_t count = 0;
	int err;

	for (size_t i = 0; i < kernel->nr_tasks; i++)
		count += kernel->tasks[i].nr_channels;
	parts = count ? calloc(count, sizeof(*parts)) : NULL;
	if (!parts)
		return -ENOMEM;
	for (size_t i = 0, done = 0; done < count; done += kernel->tasks[i++].nr_channels)
		task_parts(&kernel->tasks[i], parts + done);
	err = start_runs(kernel, parts, count);
	free(parts);
	return err;
}
