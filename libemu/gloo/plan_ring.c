// SPDX-License-Identifier: MIT
/*
 * Plans all-reduce and reduce. Where no segment is empty all ranks are alike, and the peers mirror
 * the real rank. Otherwise the segments go round as a train with a gap behind it. The real rank
 * paces the train as it passes, but skips the gap at once, so the plan must say when the train's
 * front arrives. One pass round the ring finds that.
 */
#include "libemu/gloo/plan_private.h"
#include "libemu/gloo/ring.h"

#define MAX_LAPS 2

struct front {
	int64_t *ends;		   /* when each rank has passed on all that it has been sent */
	int64_t leaves[MAX_LAPS];  /* when the front leaves for the real rank */
	int64_t arrival[MAX_LAPS]; /* in which of the real rank's steps */
	int laps;
};

/* From one chunk to the next, at one rank: a window takes a round trip, or its time on the link. */
static int64_t cadence(const struct emu_situation *situation, const struct emu_ring *ring)
{
	int64_t trip = emu_situation_hop(situation, 0) + emu_situation_hop(situation, ring->length);
	int64_t wire = emu_link_time(situation->link, EMU_GLOO_HEADER + ring->length);

	return emu_max(trip, EMU_RING_WINDOW * wire) * ring->per_chunk / EMU_RING_WINDOW;
}

static void follow_front(struct front *front, const struct emu_situation *situation,
			 const struct emu_ring *ring)
{
	int64_t ranks = situation->op.ranks, chunks = emu_div_up(ring->filled, ring->per_chunk);
	int64_t hops = emu_div_up(ring->phases * ring->phase_steps, ring->per_chunk);
	int64_t grant = emu_situation_hop(situation, 0), pace = cadence(situation, ring);
	int64_t carry = emu_situation_hop(situation, ring->length), time;

	/* Some ranks start inside the train. */
	for (int64_t rank = 0; rank < ranks; rank++) {
		int64_t first = emu_wrap(rank + 2, ranks);

		front->ends[rank] = emu_situation_lag(situation, rank) +
				    (first ? emu_max(chunks - first, 0) : 0) * pace;
	}
	time = emu_situation_lag(situation, ranks - 1);
	for (int64_t hop = 0; hop < hops; hop++) {
		uint32_t receiver = emu_wrap(-2 - hop, ranks);

		time = emu_max(time, front->ends[receiver] + grant);
		if (receiver == situation->op.rank) {
			front->arrival[front->laps] = hop * ring->per_chunk;
			front->leaves[front->laps++] = time;
		}
		time += carry;
		front->ends[receiver] = time + (emu_min(chunks, hops - hop) - 1) * pace;
	}
}

static void plan_train_in(struct emu_plan *plan, const struct emu_situation *situation,
			  const struct emu_ring *ring, const struct front *front)
{
	int64_t rank = situation->op.rank, first = emu_ring_first_received(ring, rank);
	int64_t steps = ring->phases * ring->phase_steps, done = 0;
	struct emu_traffic traffic = { rank + 1, 0, emu_ring_messages(ring, first, steps) };
	uint32_t input = emu_plan_expect_recvs(plan, traffic), after = 0;
	int64_t at = emu_situation_lag(situation, emu_wrap(rank + 1, situation->op.ranks));

	for (int lap = 0; lap <= front->laps; lap++) {
		int64_t until = lap < front->laps ? front->arrival[lap] : steps;
		struct emu_step data;

		traffic.count = emu_ring_messages(ring, first, until) - done;
		data = emu_plan_answer(plan, traffic, emu_on_start(input, done), at);
		data.waits[0].delay_ns = situation->host_ns;
		data.after = after;
		after = emu_plan_add(plan, data);
		done += traffic.count;
		if (lap < front->laps)
			at = front->leaves[lap];
	}
}

/* The next rank posts a window of receives, and another as each is filled. */
static void plan_train_out(struct emu_plan *plan, const struct emu_situation *situation,
			   const struct emu_ring *ring)
{
	int64_t rank = situation->op.rank, steps = ring->phases * ring->phase_steps;
	int64_t count = emu_ring_messages(ring, emu_ring_first_sent(ring, rank), steps);
	struct emu_traffic traffic = { rank - 1, 0, count };
	struct emu_send_inputs sends = emu_plan_expect_sends(plan, traffic, false);
	int64_t at = emu_situation_lag(situation, emu_wrap(rank - 1, situation->op.ranks));
	struct emu_step grant = emu_plan_frames(plan, traffic, EMU_GLOO_RECV_READY, at);

	grant.length = ring->length;
	grant.count = emu_min(count, EMU_RING_WINDOW);
	emu_plan_add(plan, grant);
	grant.count = emu_min(count - grant.count, UINT32_MAX);
	grant.waits[0] = emu_on_end(sends.data, 0, situation->host_ns);
	emu_plan_add(plan, grant);
}

static void plan_chunks_in(struct emu_plan *plan, const struct emu_situation *situation,
			   struct emu_traffic traffic, int64_t at)
{
	uint32_t input = emu_plan_expect_recvs(plan, traffic);
	struct emu_step data = emu_plan_answer(plan, traffic, emu_on_start(input, 0), at);

	data.waits[0].delay_ns = situation->host_ns;
	emu_plan_add(plan, data);
}

/* A reduce ends with each owner of a chunk sending it to the root. */
static void plan_collection(struct emu_plan *plan, const struct emu_situation *situation,
			    const struct emu_ring *ring, int64_t *ends)
{
	const struct emu_op *op = &situation->op;
	int64_t owners = emu_div_up(ring->filled, ring->per_chunk), root = op->root;
	int64_t granted = ends[root] + emu_situation_hop(situation, 0), last = granted;
	int64_t bytes = ring->bytes - emu_ring_chunk_bytes(ring, root);

	if (op->rank == root) {
		plan_chunks_in(plan, situation, (struct emu_traffic){ 0, 1, emu_min(root, owners) },
			       ends[0]);
		plan_chunks_in(plan, situation,
			       (struct emu_traffic){ root + 1, 1, emu_max(owners - root - 1, 0) },
			       ends[owners - 1]);
	} else if (op->rank < owners) {
		struct emu_traffic traffic = { root, 0, 1 };
		struct emu_step grant =
			emu_plan_frames(plan, traffic, EMU_GLOO_RECV_READY, ends[root]);
		bool hold = emu_ring_chunk_bytes(ring, op->rank) > situation->send_buffer;

		grant.flags = EMU_STEP_ECHO_LENGTH;
		grant.waits[0] = emu_on_start(emu_plan_expect_sends(plan, traffic, hold).ready, 0);
		emu_plan_add(plan, grant);
	}
	for (int64_t rank = 0; rank < owners; rank++) {
		if (rank == root)
			continue;
		ends[rank] = emu_max(ends[rank], granted);
		last = emu_max(last, ends[rank]);
	}
	if (bytes)
		ends[root] = last + emu_situation_hop(situation, bytes);
}

void emu_plan_ring(struct emu_plan *plan, const struct emu_situation *situation)
{
	const struct emu_op *op = &situation->op;
	struct emu_ring ring = emu_ring_of(op);
	struct front front = { .ends = calloc(op->ranks, sizeof(*front.ends)) };
	int64_t rank = op->rank, steps = ring.phases * ring.phase_steps;

	if (!front.ends) {
		plan->error = -ENOMEM;
		return;
	}
	if (ring.filled == ring.segments) {
		emu_plan_exchange(plan, situation,
				  (struct emu_exchange){ .out = { rank - 1, 0, steps },
							 .in = { rank + 1, 0, steps },
							 .window = EMU_RING_WINDOW,
							 .phases = ring.phases });
	} else {
		follow_front(&front, situation, &ring);
		plan_train_in(plan, situation, &ring, &front);
		plan_train_out(plan, situation, &ring);
	}
	if (op->kind == EMU_OP_REDUCE)
		plan_collection(plan, situation, &ring, front.ends);
	else if (plan->kind == EMU_PLAN_IN_STEP)
		memset(front.ends, 0, op->ranks * sizeof(*front.ends));
	emu_outcome_set(&plan->outcome, op, front.ends);
}
