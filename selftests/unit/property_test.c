// SPDX-License-Identifier: MIT
/* What must hold of every operation, world, size and link, tried on random ones. */
#include "kselftest_harness.h"

#include "libemu/array.h"
#include "libemu/gloo/plan.h"
#include "libemu/gloo/rehearse.h"
#include "libemu/gloo/wire.h"
#include "libemu/nccl/plan.h"
#include "libemu/nccl/tuning.h"
#include "selftests/unit/draw.h"
#include "selftests/unit/timing_fixture.h"

#define CASES 300
#define MAX_RANKS 12
#define SIZE_SCALE 22
#define MAX_SOCKETS (EMU_NCCL_MAX_CHANNELS * EMU_NCCL_MAX_CONNECTIONS)
#define MUST(condition) ((condition) ? (void)0 : abort())

/* An operation on a cluster. */
struct trial {
	uint64_t state;
	enum emu_library library;
	struct emu_op op;
	struct emu_nccl_task task;
	struct emu_link_settings link;
	int64_t host_ns;
};

/* The real rank's part in it. */
struct outcome {
	struct emu_schedule schedule;
	int64_t end_ns;
	int64_t sent, received; /* without headers */
};

static struct emu_link_settings draw_link(uint64_t *state)
{
	struct emu_link_settings link = { .rate_bits_per_s = draw_scale(state, 26, 38) };

	link.latency_ns = draw_scale(state, 8, 22);
	link.mss = draw(state, 0, 1) ? 1448 : 8948;
	link.overhead = draw(state, 0, 1) * 90;
	link.window_bytes = draw(state, 0, 1) * EMU_STOCK_SEND_BUFFER;
	return link;
}

/* NCCL chooses once, for the link as it is drawn. */
static void draw_task(struct trial *trial, uint32_t ranks)
{
	static const uint32_t ways[][2] = {
		{ EMU_OP_ALL_REDUCE, EMU_NCCL_RING },
		{ EMU_OP_ALL_REDUCE, EMU_NCCL_TREE },
		{ EMU_OP_ALL_GATHER, EMU_NCCL_RING },
		{ EMU_OP_ALL_GATHER, EMU_NCCL_PAT },
		{ EMU_OP_REDUCE_SCATTER, EMU_NCCL_RING },
		{ EMU_OP_REDUCE_SCATTER, EMU_NCCL_PAT },
		{ EMU_OP_BROADCAST, EMU_NCCL_RING },
		{ EMU_OP_REDUCE, EMU_NCCL_RING },
		{ EMU_OP_SEND, EMU_NCCL_P2P },
		{ EMU_OP_RECV, EMU_NCCL_P2P },
	};
	const uint32_t *way = ways[draw(&trial->state, 0, EMU_LENGTH(ways) - 1)];
	const struct emu_nccl_setup setup = {
		.nic_mbits_per_s = emu_nccl_megabits(trial->link.rate_bits_per_s),
		.nic_latency_us = emu_nccl_microseconds(trial->link.latency_ns),
		.algorithms = 1u << way[1],
	};

	trial->op = draw_op(&trial->state, way[0], ranks, SIZE_SCALE);
	MUST(!emu_nccl_tune(&setup, &trial->op, &trial->task));
}

static struct trial draw_trial(uint64_t number)
{
	struct trial trial = { .state = number, .library = number % EMU_LIBRARIES };
	uint32_t ranks = draw(&trial.state, 2, MAX_RANKS);

	trial.link = draw_link(&trial.state);
	trial.host_ns = draw(&trial.state, 0, 20000);
	if (trial.library == EMU_NCCL)
		draw_task(&trial, ranks);
	else
		trial.op = draw_op(&trial.state, draw(&trial.state, 0, EMU_GLOO_OP_KINDS - 1),
				   ranks, SIZE_SCALE);
	return trial;
}

static int64_t count_inputs(const struct emu_schedule *schedule)
{
	int64_t frames = 0;

	for (uint32_t i = 0; i < schedule->nr_inputs; i++)
		frames += schedule->inputs[i].count;
	return frames;
}

static int64_t count_steps(const struct emu_schedule *schedule)
{
	int64_t frames = 0;

	for (uint32_t i = 0; i < schedule->nr_steps; i++)
		frames += schedule->steps[i].count;
	return frames;
}

static struct outcome play_gloo(const struct trial *trial, const struct emu_link_model *link)
{
	const struct emu_situation situation = { trial->op, link, .host_ns = trial->host_ns,
						 .send_buffer = EMU_STOCK_SEND_BUFFER };
	struct emu_rehearsal rehearsal;
	struct emu_plan plan;

	MUST(!emu_gloo_plan(&situation, &plan));
	MUST(!emu_gloo_rehearse(&situation, &plan.schedule, &rehearsal));
	emu_outcome_free(&plan.outcome);
	return (struct outcome){
		plan.schedule, emu_max(rehearsal.end_ns, rehearsal.stats.end),
		rehearsal.stats.sent - EMU_GLOO_HEADER * count_inputs(&plan.schedule),
		rehearsal.stats.received - EMU_GLOO_HEADER * count_steps(&plan.schedule)
	};
}

static void count_pat_message(void *connections, const struct emu_nccl_pat_message *message)
{
	((struct emu_nccl_connection *)connections)[2 * message->dimension + message->sent]
		.messages++;
}

static struct outcome play_nccl(const struct trial *trial, const struct emu_link_model *link)
{
	static struct emu_nccl_connection connections[MAX_SOCKETS];
	struct emu_nccl_part parts[EMU_NCCL_MAX_CHANNELS];
	const struct emu_nccl_task *task = &trial->task;
	struct emu_nccl_situation situation = { parts, task->nr_shares, .link = link,
						.host_ns = trial->host_ns };
	struct emu_nccl_plan plan;

	for (uint32_t i = 0; i < task->nr_shares; i++) {
		struct emu_nccl_connection *list = connections + situation.nr_sockets;
		struct emu_nccl_pat pat;

		parts[i] = (struct emu_nccl_part){ trial->op,
						   task->algorithm,
						   task->protocol,
						   i,
						   2 * i >= task->channels,
						   task->shares[i],
						   list,
						   0 };
		parts[i].nr_connections = emu_nccl_connections(&parts[i], list);
		pat = emu_nccl_pat_of(&parts[i]);
		if (task->algorithm == EMU_NCCL_PAT)
			emu_nccl_pat_walk(&pat, count_pat_message, list);
		for (size_t k = 0; k < parts[i].nr_connections; k++) {
			list[k].socket = situation.nr_sockets++;
			list[k].messages = list[k].messages ?: emu_nccl_messages(&parts[i]);
		}
	}
	MUST(!emu_nccl_plan(&situation, &plan));
	return (struct outcome){ plan.schedule, plan.all_ns,
				 plan.sent - EMU_NCCL_HEADER * count_inputs(&plan.schedule),
				 plan.received - EMU_NCCL_HEADER * count_steps(&plan.schedule) };
}

static void forget(struct emu_schedule *schedule)
{
	free(schedule->inputs);
	free(schedule->steps);
}

/* With @schedule, that is to be forgotten. */
static struct outcome play(const struct trial *trial, struct emu_schedule *schedule)
{
	struct emu_link_model link;
	struct outcome outcome;

	MUST(!emu_link_model_init(&link, &trial->link));
	outcome = (trial->library == EMU_NCCL ? play_nccl : play_gloo)(trial, &link);
	if (schedule)
		*schedule = outcome.schedule;
	else
		forget(&outcome.schedule);
	return outcome;
}

#define TELL(number, trial)                                                                        \
	TH_LOG("case %d: %s's %s of %lu bytes on rank %u of %u, %ld bit/s", number,                \
	       emu_library_names[(trial).library], emu_op_name((trial).op.kind), (trial).op.bytes, \
	       (trial).op.rank, (trial).op.ranks, (trial).link.rate_bits_per_s)

/* By all ranks together, as the textbook has it. */
static int64_t bytes_to_move(const struct emu_op *op)
{
	int64_t bytes = (int64_t)op->bytes, peers = op->ranks - 1;

	if (emu_op_paired(op))
		return bytes;
	if (op->kind == EMU_OP_GATHER || op->kind == EMU_OP_SCATTER)
		return bytes / op->ranks * peers;
	return bytes * peers * (op->kind == EMU_OP_ALL_REDUCE ? 2 : 1);
}

/* Gloo's reduce ends with a gather, LL has flags, and PAT sends gaps where ranks are missing. */
static bool moves_more(const struct trial *trial)
{
	const struct emu_op *op = &trial->op;

	if (trial->library == EMU_GLOO)
		return op->kind == EMU_OP_REDUCE;
	return trial->task.protocol == EMU_NCCL_LL ||
	       (trial->task.algorithm == EMU_NCCL_PAT && op->kind == EMU_OP_REDUCE_SCATTER &&
		op->ranks & (op->ranks - 1));
}

/* Each rank is the real one in turn. */
TEST(what_all_ranks_send_is_what_they_receive_and_what_the_operation_needs)
{
	for (int number = 0; number < CASES; number++) {
		struct trial trial = draw_trial(number);
		struct emu_op *op = &trial.op;
		int64_t sent = 0, received = 0;

		for (uint32_t i = 0; i < (emu_op_paired(op) ? 2 : op->ranks); i++) {
			struct outcome outcome;

			if (emu_op_paired(op))
				*op = (struct emu_op){ EMU_OP_SEND + EMU_OP_RECV - op->kind,
						       op->ranks,
						       op->root,
						       op->rank,
						       op->bytes,
						       1 };
			else
				op->rank = i;
			outcome = play(&trial, NULL);
			sent += outcome.sent;
			received += outcome.received;
		}
		EXPECT_EQ(sent, received)
		TELL(number, trial);
		EXPECT_EQ(bytes_to_move(op),
			  moves_more(&trial) ? emu_min(sent, bytes_to_move(op)) : sent)
		TELL(number, trial);
	}
}

/* With bytes of whole nanoseconds nothing is rounded, so no threshold can hide in the model. */
TEST(a_cluster_that_is_slower_in_all_respects_takes_exactly_as_much_longer)
{
	for (int number = 0; number < CASES; number++) {
		struct trial trial = draw_trial(number), slower;
		int64_t factor = 1 << draw(&trial.state, 1, 2);

		trial.link.rate_bits_per_s =
			8000000000;	 /* a quarter of it still fills its packets */
		trial.link.overhead = 0; /* a slower link has more ACKs */
		slower = trial;
		slower.link.rate_bits_per_s /= factor;
		slower.link.latency_ns *= factor;
		slower.host_ns *= factor;
		EXPECT_EQ(factor * play(&trial, NULL).end_ns, play(&slower, NULL).end_ns)
		TELL(number, trial);
	}
}

/* Whether what a rank has received decides when it sends, while its link has more to send. */
static bool can_overtake(const struct trial *trial)
{
	enum emu_op_kind kind = trial->op.kind;

	if (trial->library == EMU_NCCL)
		return kind != EMU_OP_RECV && !emu_nccl_runs_ahead(kind);
	return kind <= EMU_OP_ALL_TO_ALL;
}

static int64_t packet_of(const struct trial *trial)
{
	struct emu_link_model link;

	MUST(!emu_link_model_init(&link, &trial->link));
	return link.quantum;
}

/* Larger packets make flows take their turns in another order. */
static int64_t allowance(const struct trial *trial, const struct trial *better, int64_t time)
{
	if (packet_of(better) != packet_of(trial))
		return time / 3;
	return can_overtake(trial) ? time / 10 : 0;
}

/*
 * NCCL may choose worse for a faster link, so its choice is held fixed. A link serves first what
 * comes first, so a payload that comes sooner can get ahead of a frame that more depends on. That
 * takes a change across the very point at which the two swap, and so must be rare.
 */
TEST(a_faster_link_is_never_slower_unless_frames_swap_places)
{
	int swaps = 0;

	for (int number = 0; number < 3 * CASES; number++) {
		struct trial trial = draw_trial(number), better[] = { trial, trial };
		int64_t time = play(&trial, NULL).end_ns;

		better[0].link.rate_bits_per_s +=
			trial.link.rate_bits_per_s / 1000 * draw_scale(&trial.state, 2, 9);
		better[1].link.latency_ns = draw(&trial.state, 0, trial.link.latency_ns);
		for (size_t i = 0; i < EMU_LENGTH(better); i++) {
			int64_t excess = play(&better[i], NULL).end_ns - time;

			swaps += excess > 0;
			EXPECT_LE(excess, allowance(&trial, &better[i], time))
			TELL(number, better[i]);
		}
	}
	EXPECT_LE(swaps, CASES / 100);
}

TEST(a_link_of_twice_the_rate_is_never_slower)
{
	for (int number = 0; number < CASES; number++) {
		struct trial trial = draw_trial(number), better = trial;

		better.link.rate_bits_per_s *= 2;
		EXPECT_LE(play(&better, NULL).end_ns, play(&trial, NULL).end_ns)
		TELL(number, better);
	}
}

/* What the configuration makes of a link must keep the order too. */
TEST_F(config, nor_is_it_slower_beside_other_links_or_among_many_ranks)
{
	static const struct {
		const char *settings;
		enum emu_library library;
		struct emu_op op;
	} cases[] = {
		{ "link.burst=1MiB wan.sites=2 wan.rate=1gbit",
		  EMU_NCCL,
		  { EMU_OP_ALL_TO_ALL, .bytes = 1 << 20 } },
		{ "link.burst=64KiB peer.1.rate=500mbit",
		  EMU_GLOO,
		  { EMU_OP_GATHER, .root = 2, .bytes = 1 << 14 } },
		{ "link.burst=64KiB peer.1.rate=500mbit",
		  EMU_GLOO,
		  { EMU_OP_ALL_GATHER, .bytes = 1 << 14 } },
		{ "cluster.world=9000", EMU_GLOO, { EMU_OP_SCATTER, .bytes = 36000 } },
		{ "cluster.world=9000", EMU_GLOO, { EMU_OP_BROADCAST, .bytes = 1 << 16 } },
	};

	for (size_t i = 0; i < EMU_LENGTH(cases); i++) {
		int64_t before = EMU_NEVER;

		for (int step = 0; step < 12; step++) {
			char settings[160];
			int64_t time;

			snprintf(settings, sizeof(settings),
				 "cluster.world=4 link.rate=%dmbit link.latency=%dus %s",
				 400 << emu_min(step, 6), 64 >> emu_max(step - 6, 0),
				 cases[i].settings);
			time = time_as(self, settings, cases[i].op,
				       (struct emu_method){ .library = cases[i].library })
				       .all_ns;
			EXPECT_LE(time, before)
			TH_LOG("%s", settings);
			before = time;
		}
	}
}

/* A frame of the real rank's, or a bound on one of the peers', or its arrival. */
struct moment {
	uint32_t peer, type;
	int64_t time;
};

struct moments {
	struct moment *all;
	size_t count;
};

static void note(struct moments *moments, struct moment moment)
{
	MUST(EMU_APPEND(moments->all, moments->count, &moment));
}

static int compare(const void *a, const void *b)
{
	const struct moment *x = a, *y = b;

	return (int)(x->peer - y->peer)		?:
		       (int)(x->type - y->type) ?:
						  (x->time > y->time) - (x->time < y->time);
}

/* A real rank that sends the inputs one after another, at random times. */
struct stage {
	const struct emu_schedule *schedule;
	struct emu_stepper stepper;
	struct emu_socket *sockets[MAX_SOCKETS];
	struct moments sent, arrived;
	size_t first_sent[EMU_MAX_INPUTS];
	bool complete;
};

static void wake(void *owner)
{
	(void)owner;
}

static void finished(void *owner, uint64_t cookie, const struct emu_run_stats *stats)
{
	(void)cookie;
	((struct stage *)owner)->complete = stats->complete;
}

/* The header of a long frame may come early, so it waits with all until the last byte is due. */
static void listen_until(struct stage *stage, int64_t until)
{
	struct emu_timeline *timeline = &stage->stepper.timeline;

	for (int64_t now; (now = emu_timeline_next_alarm(timeline)) < until;) {
		emu_timeline_run(timeline, now);
		for (uint32_t peer = 0; peer < stage->schedule->nr_peers; peer++) {
			struct emu_output output;
			struct emu_header header;

			while (emu_socket_output(stage->sockets[peer], &output)) {
				MUST(!emu_header_decode(&emu_gloo_format, output.header, &header));
				if (output.body < emu_header_payload(&emu_gloo_format, &header))
					break;
				emu_socket_wrote(stage->sockets[peer],
						 output.header_bytes + output.body, now);
				note(&stage->arrived, (struct moment){ peer, header.type, now });
			}
		}
	}
}

static void send_inputs(struct stage *stage, uint64_t *state, int64_t most_gap_ns)
{
	const struct emu_schedule *schedule = stage->schedule;
	int64_t now = 0;

	for (uint32_t i = 0; i < schedule->nr_inputs; i++) {
		const struct emu_input *input = &schedule->inputs[i];

		stage->first_sent[i] = stage->sent.count;
		for (uint32_t k = 0; k < input->count; k++) {
			uint32_t peer = peer_of_input(input, k, schedule->nr_peers);
			uint8_t header[EMU_GLOO_HEADER];

			now += draw(state, 0, most_gap_ns);
			listen_until(stage, now);
			emu_header_encode(&emu_gloo_format,
					  &(struct emu_header){ .type = input->type }, header);
			MUST(!emu_socket_feed(stage->sockets[peer], header, sizeof(header), now));
			note(&stage->sent, (struct moment){ peer, input->type, now });
		}
	}
	listen_until(stage, EMU_NEVER);
}

/* When each frame can arrive at the earliest, by the words of libemu/core/schedule.h. */
static struct moments find_bounds(const struct stage *stage, int64_t latency)
{
	const struct emu_schedule *schedule = stage->schedule;
	int64_t *leaves = calloc(schedule->nr_steps + 1, sizeof(*leaves));
	struct moments bounds = {};

	MUST(leaves);
	for (uint32_t i = 0; i < schedule->nr_steps; i++) {
		const struct emu_step *step = &schedule->steps[i];

		leaves[i] =
			step->after ? emu_max(leaves[step->after - 1], step->at_ns) : step->at_ns;
		for (uint32_t k = 0; k < step->count; k++) {
			for (const struct emu_wait *wait = step->waits;
			     wait < step->waits + EMU_STEP_WAITS; wait++) {
				size_t cause = stage->first_sent[wait->input] + wait->first +
					       (int64_t)k * wait->stride;

				if (wait->edge != EMU_EDGE_NONE && cause < stage->sent.count)
					leaves[i] = emu_max(
						leaves[i],
						stage->sent.all[cause].time + wait->delay_ns +
							(wait->edge == EMU_EDGE_END ? latency : 0));
			}
			note(&bounds,
			     (struct moment){ peer_of_step(step, k, schedule->nr_peers), step->type,
					      leaves[i] + emu_max(latency, step->transit_ns) });
		}
	}
	free(leaves);
	return bounds;
}

/* Frames of one peer and type look alike, so the nth to arrive is held to the nth bound. */
static bool keeps_to_causes(struct trial *trial, const struct emu_schedule *schedule)
{
	static const struct emu_stepper_ops ops = { .wake = wake, .finished = finished };
	struct stage stage = { .schedule = schedule };
	struct emu_script *script;
	struct emu_group *group;
	struct moments bounds;
	bool kept;

	MUST(!emu_stepper_init(&stage.stepper, &ops, &stage, &trial->link));
	MUST(!emu_group_open(&stage.stepper, schedule->nr_peers, &emu_gloo_format, &group));
	for (uint32_t peer = 0; peer < schedule->nr_peers; peer++)
		MUST(!emu_group_attach(group, peer, &stage, &stage.sockets[peer]));
	MUST(!emu_script_load(&stage.stepper, schedule, &script));
	MUST(!emu_group_start(group, script, &(struct emu_start){ 0 }));
	emu_script_put(script);
	send_inputs(&stage, &trial->state, 2 * trial->link.latency_ns);
	emu_group_close(group);
	bounds = find_bounds(&stage, trial->link.latency_ns);
	kept = stage.complete && bounds.count == stage.arrived.count;
	if (kept && bounds.count) {
		qsort(bounds.all, bounds.count, sizeof(struct moment), compare);
		qsort(stage.arrived.all, bounds.count, sizeof(struct moment), compare);
	}
	for (size_t i = 0; kept && i < bounds.count; i++) {
		const struct moment *arrival = &stage.arrived.all[i], *bound = &bounds.all[i];

		kept = arrival->peer == bound->peer && arrival->type == bound->type &&
		       arrival->time >= bound->time;
	}
	free(bounds.all);
	free(stage.sent.all);
	free(stage.arrived.all);
	return kept;
}

TEST(no_frame_comes_before_its_cause_could_have_brought_it)
{
	for (int number = 0; number < CASES; number++) {
		struct trial trial = draw_trial(number);
		struct drawn_schedule drawn;
		struct emu_schedule planned;

		play(&trial, &planned);
		EXPECT_TRUE(keeps_to_causes(&trial, &planned))
		TELL(number, trial);
		forget(&planned);
		draw_schedule(&trial.state, trial.op.ranks, 2 * trial.link.latency_ns, &drawn);
		EXPECT_TRUE(keeps_to_causes(&trial, &drawn.schedule))
		TH_LOG("the random schedule of case %d", number);
	}
}

/* One after another, on the data's longest way. */
static int64_t least_hops(const struct trial *trial)
{
	const struct emu_op *op = &trial->op;
	bool ring = trial->library == EMU_NCCL ? trial->task.algorithm == EMU_NCCL_RING :
						 op->kind <= EMU_OP_ALL_GATHER_V;

	return ring ? (op->ranks - 1) * (op->kind == EMU_OP_ALL_REDUCE ? 2 : 1) : 1;
}

/* That holds the plans themselves to their causes. */
TEST(no_operation_ends_before_its_data_could_have_come)
{
	for (int number = 0; number < CASES; number++) {
		struct trial trial = draw_trial(number);
		struct outcome outcome = play(&trial, NULL);

		EXPECT_GE(outcome.end_ns, least_hops(&trial) * trial.link.latency_ns)
		TELL(number, trial);
		EXPECT_GE(outcome.end_ns,
			  (int64_t)(8e9 * outcome.received / trial.link.rate_bits_per_s))
		TELL(number, trial);
	}
}

TEST_HARNESS_MAIN
