// SPDX-License-Identifier: MIT
/*
 * Plans broadcast, gather and scatter, where no two ranks are alike, from a simulation of them
 * all. The real rank has at most one message with each peer, and nothing that a peer sends it
 * depends on the real rank's dealings with another.
 */
#include "libemu/gloo/algorithm.h"
#include "libemu/gloo/plan_private.h"
#include "libemu/gloo/simulate.h"

/* Like transfers with successive peers. */
struct batch {
	struct emu_gloo_action first;
	int64_t count;
};

static bool alike(const struct emu_sighting *a, const struct emu_sighting *b)
{
	return a->posted_ns == b->posted_ns && a->transit_ns == b->transit_ns;
}

static void plan_batch(struct emu_plan *plan, const struct emu_situation *situation,
		       const struct emu_sighting *sightings, const struct batch *batch)
{
	struct emu_traffic all = { batch->first.peer, 1, batch->count }, some = all;
	bool sends = batch->first.verb == EMU_GLOO_SEND;
	uint32_t input = 0;

	if (sends)
		emu_plan_expect_sends(plan, all, batch->first.length > situation->send_buffer);
	else
		input = emu_plan_expect_recvs(plan, all);

	for (; some.peer < all.peer + all.count; some.peer += some.count) {
		const struct emu_sighting *sighting = &sightings[some.peer];
		struct emu_step step;

		some.count = 1;
		while (some.peer + some.count < all.peer + all.count &&
		       alike(sighting, sighting + some.count))
			some.count++;
		if (sends) {
			step = emu_plan_frames(plan, some, EMU_GLOO_RECV_READY,
					       sighting->posted_ns);
			step.length = batch->first.length;
			plan->ends_with_send = true;
		} else {
			step = emu_plan_answer(plan, some,
					       emu_on_start(input, some.peer - all.peer),
					       sighting->posted_ns);
			step.waits[0].delay_ns = situation->host_ns;
			step.transit_ns = sighting->transit_ns;
		}
		emu_plan_add(plan, step);
	}
}

static void plan_transfers(struct emu_plan *plan, const struct emu_situation *situation,
			   const struct emu_sighting *sightings)
{
	struct emu_gloo_action action;
	struct batch batch = {};

	for (int64_t index = 0;
	     (action = emu_gloo_action(&situation->op, situation->op.rank, index)).verb; index++) {
		if (action.verb != EMU_GLOO_SEND && action.verb != EMU_GLOO_RECV)
			continue;
		if (action.verb != batch.first.verb ||
		    action.peer != batch.first.peer + batch.count) {
			plan_batch(plan, situation, sightings, &batch);
			batch = (struct batch){ .first = action };
		}
		batch.count++;
	}
	plan_batch(plan, situation, sightings, &batch);
}

/* Takes out of each message's transit what the real rank's own link will charge for, live. */
static void leave_to_link(const struct emu_situation *situation, struct emu_sighting *sightings)
{
	const struct emu_link_settings *link = &situation->link->settings;

	for (uint32_t rank = 0; rank < situation->op.ranks; rank++) {
		const struct emu_path *path = situation->paths ? &situation->paths[rank] : NULL;
		int64_t latency = path ? path->latency_ns : link->latency_ns;
		bool usual = latency == link->latency_ns &&
			     (!path || path->rate_bits_per_s == link->rate_bits_per_s);
		int64_t *transit = &sightings[rank].transit_ns;

		/* That link is all that slows a gather. */
		if (situation->op.kind == EMU_OP_GATHER && usual)
			*transit = 0;
		else if (situation->packets)
			*transit = emu_max(*transit - latency, 0);
	}
}

void emu_plan_simulated(struct emu_plan *plan, const struct emu_situation *situation)
{
	struct emu_sighting *sightings = calloc(situation->op.ranks, sizeof(*sightings));

	plan->error = sightings ? emu_gloo_simulate(situation, sightings, &plan->outcome) : -ENOMEM;
	if (!plan->error) {
		leave_to_link(situation, sightings);
		plan_transfers(plan, situation, sightings);
	}
	free(sightings);
}
