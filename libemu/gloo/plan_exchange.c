// SPDX-License-Identifier: MIT
/* Plans the operations in which all ranks are alike. */
#include "libemu/gloo/plan_private.h"

/*
 * No host time is assumed here: a peer's DATA leaves when the real rank's does, so the peers are
 * exactly as quick as the real rank is, under whatever load it has.
 */
static void mirror(struct emu_plan *plan, struct emu_traffic out, struct emu_send_inputs sends,
		   struct emu_step data)
{
	struct emu_step grant = emu_plan_frames(plan, out, EMU_GLOO_RECV_READY, 0);

	data.waits[1] = emu_on_start(sends.data, 0);
	grant.flags = EMU_STEP_ECHO_LENGTH;
	grant.waits[0] = emu_on_start(sends.ready, 0);
	emu_plan_add(plan, grant);
	emu_plan_add(plan, data);
}

/*
 * In an all-to-all, a rank posts its send to each of the next half of the ranks before its receive
 * from them. If it is the later of the two, its payload leaves at once and its grant waits behind
 * that. Some rank is always the latest, and all wait for it. This takes those frames off @data.
 */
static void hold_behind_sends(struct emu_plan *plan, uint32_t sent, struct emu_step *data)
{
	struct emu_step held = *data;

	held.count = (data->count + 1) / 2;
	data->count -= held.count;
	held.peer = emu_wrap((int64_t)data->peer - data->count, plan->schedule.nr_peers);
	held.waits[0].first -= data->count;
	held.waits[1] = emu_on_end(sent, held.count - 1, 0);
	held.waits[1].stride = -1;
	emu_plan_add(plan, held);
}

/*
 * Behind a NIC a frame is seen only when it has crossed the link, too late to be mirrored. So the
 * peer posts a window of receives, and another as each is filled, as a real one does.
 */
static void grant_in_turn(struct emu_plan *plan, const struct emu_exchange *exchange,
			  uint32_t data_input, int64_t host_ns)
{
	int64_t count = exchange->out.count / exchange->phases;
	int64_t window = emu_min(exchange->window, count);
	struct emu_traffic traffic = exchange->out;

	for (int64_t first = 0; first < exchange->out.count; first += count) {
		struct emu_step grant;

		traffic.count = window;
		grant = emu_plan_frames(plan, traffic, EMU_GLOO_RECV_READY, 0);
		if (first) {
			grant.waits[0] = emu_on_end(data_input, first - 1, host_ns);
			grant.waits[0].stride = 0;
		}
		emu_plan_add(plan, grant);
		traffic.count = count - window;
		grant = emu_plan_frames(plan, traffic, EMU_GLOO_RECV_READY, 0);
		grant.waits[0] = emu_on_end(data_input, first, host_ns);
		emu_plan_add(plan, grant);
	}
}

void emu_plan_exchange(struct emu_plan *plan, const struct emu_situation *situation,
		       struct emu_exchange exchange)
{
	struct emu_wait posted = emu_on_start(emu_plan_expect_recvs(plan, exchange.in), 0);
	struct emu_send_inputs sends = emu_plan_expect_sends(plan, exchange.out, false);
	struct emu_step data;

	if (exchange.in.peer_stride < 0) {
		posted.first = (uint32_t)exchange.in.count - 1;
		posted.stride = -1;
	}
	data = emu_plan_answer(plan, exchange.in, posted, 0);
	if (situation->packets)
		data.waits[0].delay_ns = situation->host_ns;
	if (exchange.in.peer_stride < 0 &&
	    (int64_t)situation->op.bytes / situation->op.ranks > situation->link->settings.mss)
		hold_behind_sends(plan, sends.data, &data);
	if (!situation->packets) {
		mirror(plan, exchange.out, sends, data);
		return;
	}
	grant_in_turn(plan, &exchange, sends.data, situation->host_ns);
	emu_plan_add(plan, data);
}
