// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "libemu/core/link.h"

#define BIT_NS_PER_BYTE_S ((int64_t)8000000000LL)
#define FRACTION_BITS 30
#define MAX_OFFLOAD 65536
#define FIRST_WINDOW 10
#define MAX_REMINDER_NS 10000000    /* the rate may rise meanwhile */
#define MAX_SPAN ((int64_t)1 << 50) /* 13 days, in nanoseconds */
/* More of either would change no time that anyone could measure, and would overflow. */
#define MAX_RATE ((int64_t)1 << 56)
#define MAX_BYTES ((int64_t)1 << 50)

static int64_t wire_time(const struct emu_link_model *model, int64_t bytes)
{
	const int64_t one = (int64_t)1 << FRACTION_BITS;

	if (model->byte_ns && bytes > MAX_SPAN / model->byte_ns)
		return MAX_SPAN;
	return bytes * model->byte_ns + bytes / one * model->byte_fraction +
	       (bytes % one * model->byte_fraction + one / 2) / one;
}

int64_t emu_link_time(const struct emu_link_model *model, int64_t bytes)
{
	const struct emu_link_settings *settings = &model->settings;

	return wire_time(model, bytes + emu_div_up(bytes, settings->mss) * settings->overhead);
}

static void model_window(struct emu_link_model *model)
{
	const struct emu_link_settings *settings = &model->settings;
	struct emu_window_model *window = &model->window;
	int64_t packet = model->quantum / settings->mss, packets;

	window->round_trip = settings->window_bytes ? 2 * settings->latency_ns : 0;
	packets = window->round_trip / emu_link_time(model, model->quantum) + EMU_FLOW_PACKETS;
	window->full = emu_min(packets, MAX_BYTES / packet) * packet;
	window->most = emu_div_up(emu_min(settings->window_bytes, MAX_BYTES), settings->mss);
	window->most = emu_min(window->most, window->full);
	window->first = settings->slow_start ? emu_min(FIRST_WINDOW, window->most) : window->most;
}

int emu_link_model_init(struct emu_link_model *model, const struct emu_link_settings *settings)
{
	int64_t rate = emu_min(settings->rate_bits_per_s, MAX_RATE), window, frames;

	if (rate < 1 || settings->latency_ns < 0 || settings->latency_ns > MAX_SPAN ||
	    settings->burst_bytes < 0 || settings->window_bytes < 0 || settings->mss < 1 ||
	    settings->mss > MAX_OFFLOAD || settings->overhead < 0 ||
	    settings->overhead > MAX_OFFLOAD)
		return -EINVAL;

	model->settings = *settings;
	model->byte_ns = BIT_NS_PER_BYTE_S / rate;
	model->byte_fraction = (BIT_NS_PER_BYTE_S % rate << FRACTION_BITS) / rate;
	model->burst_ns = wire_time(model, emu_min(settings->burst_bytes, MAX_BYTES));

	/* Linux queues a millisecond of a flow. A shaper's packets must also fit its bucket. */
	window = settings->burst_bytes ? settings->burst_bytes : rate / 8000;
	frames = emu_min(window / EMU_FLOW_PACKETS, MAX_OFFLOAD) /
		 (settings->mss + settings->overhead);
	model->offload = emu_max(frames, 1) * settings->mss;
	/* A microsecond of the link at least, or its packets would come faster than they are run.
	 */
	model->quantum = emu_div_up(emu_div_up(rate, 8000000), model->offload) * model->offload;
	model_window(model);
	return 0;
}

void emu_link_init(struct emu_link *link)
{
	link->egress = EMU_LONG_AGO;
	link->ingress = EMU_LONG_AGO;
	link->bulk = EMU_LONG_AGO;
	link->trickle = 0;
	link->trickled = EMU_LONG_AGO;
}

/* Returns when the work is done. The bucket has filled for at most @credit before @time. */
static int64_t serve(int64_t *busy_until, int64_t time, int64_t credit, int64_t cost)
{
	*busy_until = emu_min(emu_max(*busy_until, time - credit) + cost, EMU_NEVER);
	return emu_max(*busy_until, time);
}

static bool has_both_ends(const struct emu_flow *flow)
{
	return flow->from && flow->to;
}

static const struct emu_link_model *far_model(const struct emu_flow *flow)
{
	return flow->to_model ?: flow->model;
}

/*
 * A packet is served at the far end only when it has left the near one, but its first frames came
 * in while its last were going out. What is too short to queue must not claim that time first.
 */
static int64_t ingress_credit(const struct emu_flow *flow, const struct emu_link_model *end,
			      int64_t bytes)
{
	if (!has_both_ends(flow))
		return end->burst_ns;
	return emu_max(end->burst_ns, bytes < end->settings.mss ?
					      emu_link_time(end, end->quantum) :
					      emu_link_time(flow->model, bytes));
}

/* One ACK for each offloaded packet, or for every two frames. */
static int64_t ack_time(const struct emu_link_model *model, int64_t bytes)
{
	int64_t cost =
		wire_time(model, emu_div_up(bytes, model->offload) * model->settings.overhead);

	return model->offload == model->settings.mss ? cost / 2 : cost;
}

int64_t emu_link_duplex_time(const struct emu_link_model *model, int64_t sent, int64_t received)
{
	return emu_link_time(model, emu_max(sent, received)) +
	       ack_time(model, emu_min(sent, received));
}

static void acknowledge(const struct emu_flow *flow, int64_t bytes, int64_t time)
{
	const struct emu_link_model *model = flow->model, *far = far_model(flow);
	int64_t cost;

	if (bytes < model->settings.mss)
		return;
	cost = ack_time(model, bytes);
	if (flow->to)
		serve(&flow->to->egress, time, far->burst_ns,
		      far == model ? cost : ack_time(far, bytes));
	if (flow->from)
		serve(&flow->from->ingress, time, ingress_credit(flow, model, 0), cost);
}

static int64_t *first_hop(const struct emu_flow *flow)
{
	return flow->from ? &flow->from->egress : &flow->to->ingress;
}

/*
 * Returns when a packet has left the first hop. A peer that was ahead of the real rank has its
 * frame dated back, and may use the time in which the link has idled between short frames since.
 */
static int64_t serve_first_hop(const struct emu_flow *flow, int64_t bytes, int64_t time)
{
	const struct emu_link_model *model = flow->model;
	bool full = bytes >= model->settings.mss;
	int64_t cost = emu_link_time(model, bytes), leaves;
	struct emu_link *link = flow->to;

	if (!flow->from && full && time < link->trickled)
		link->ingress = emu_min(link->ingress, emu_max(link->bulk, time - model->burst_ns) +
							       link->trickle);
	leaves = serve(first_hop(flow), time, model->burst_ns, cost);
	if (!flow->from) {
		link->bulk = full ? link->ingress : link->bulk;
		link->trickle = full ? 0 : emu_min(link->trickle + cost, MAX_SPAN);
		link->trickled = full ? EMU_LONG_AGO : time;
	}
	return leaves;
}

/* For a packet that has left the first hop at @time; returns when it arrives. */
static int64_t second_hop(const struct emu_flow *flow, int64_t bytes, int64_t time)
{
	const struct emu_link_model *model = flow->model, *far = far_model(flow);
	int64_t cost, soonest;

	if (!has_both_ends(flow))
		return time + model->settings.latency_ns;
	cost = emu_link_time(far, bytes);
	/* A slower end takes longer even over what is too short to queue. */
	soonest = far == model ? time : time + cost - emu_link_time(model, bytes) - far->burst_ns;
	time = serve(&flow->to->ingress, time, ingress_credit(flow, far, bytes), cost);
	return emu_max(time, soonest) + model->settings.latency_ns;
}

static void message_arrived(struct emu_event *event)
{
	struct emu_message *message = emu_container_of(event, struct emu_message, event);

	message->arrived(message, event->time);
}

static void await_arrival(struct emu_message *message, int64_t left_at)
{
	message->event.fire = message_arrived;
	emu_timeline_alarm(message->flow->timeline, &message->event,
			   second_hop(message->flow, message->tail, left_at));
}

static void tail_left(struct emu_event *event)
{
	await_arrival(emu_container_of(event, struct emu_message, event), event->time);
}

/* The last packet travels on its message's event, so short messages take no room in the flow. */
static void send_tail(struct emu_flow *flow, struct emu_message *message, int64_t time)
{
	int64_t leaves;

	message->tail = message->left;
	message->left = 0;
	emu_list_remove(&message->node);
	leaves = serve_first_hop(flow, message->tail, time);
	acknowledge(flow, message->tail, time);
	if (has_both_ends(flow)) {
		message->event.fire = tail_left;
		emu_timeline_quiet(flow->timeline, &message->event, leaves);
	} else {
		await_arrival(message, leaves);
	}
}

static struct emu_packet *free_packet(struct emu_flow *flow)
{
	for (int i = 0; i < EMU_FLOW_PACKETS; i++)
		if (!emu_event_pending(&flow->packets[i].event))
			return &flow->packets[i];
	return NULL;
}

/* Packets are quiet, so an alarm stands at the earliest time at which the message could arrive. */
static void remind(struct emu_flow *flow)
{
	const struct emu_message *message = emu_list_first(&flow->queue, struct emu_message, node);
	int64_t earliest;

	if (!message || has_both_ends(flow) || emu_event_pending(&flow->reminder))
		return;
	earliest = *first_hop(flow) +
		   emu_min(emu_link_time(flow->model, message->left), MAX_REMINDER_NS);
	for (int i = 0; i < EMU_FLOW_PACKETS; i++)
		earliest = emu_max(earliest, flow->packets[i].event.time);
	if (emu_event_pending(&flow->reopen))
		earliest = emu_max(earliest, flow->reopen.time);
	emu_timeline_alarm(flow->timeline, &flow->reminder,
			   earliest + flow->model->settings.latency_ns);
}

static void reminded(struct emu_event *event)
{
	remind(emu_container_of(event, struct emu_flow, reminder));
}

static bool window_admits(struct emu_flow *flow, int64_t bytes, int64_t time)
{
	const struct emu_link_model *model = flow->model;
	int64_t opens;

	if (flow->admitted) {
		flow->admitted = emu_event_pending(&flow->reopen);
		return !flow->admitted;
	}
	opens = emu_window_admit(&flow->window, &model->window,
				 emu_div_up(bytes, model->settings.mss), time);
	flow->admitted = opens > time;
	if (flow->admitted)
		emu_timeline_quiet(flow->timeline, &flow->reopen, opens);
	return !flow->admitted;
}

static void pump(struct emu_flow *flow, int64_t time)
{
	const struct emu_link_model *model = flow->model;
	struct emu_message *message;
	struct emu_packet *packet;

	while ((message = emu_list_first(&flow->queue, struct emu_message, node)) &&
	       (packet = free_packet(flow)) &&
	       window_admits(flow, emu_min(message->left, model->quantum), time)) {
		if (message->left <= model->quantum) {
			send_tail(flow, message, time);
			continue;
		}
		message->left -= model->quantum;
		emu_timeline_quiet(flow->timeline, &packet->event,
				   serve_first_hop(flow, model->quantum, time));
		acknowledge(flow, model->quantum, time);
	}
	remind(flow);
}

static void packet_left(struct emu_event *event)
{
	struct emu_flow *flow = emu_container_of(event, struct emu_packet, event)->flow;

	second_hop(flow, flow->model->quantum, event->time);
	pump(flow, event->time);
}

static void reopened(struct emu_event *event)
{
	pump(emu_container_of(event, struct emu_flow, reopen), event->time);
}

void emu_flow_init(struct emu_flow *flow, struct emu_timeline *timeline,
		   const struct emu_link_model *model, struct emu_link *from, struct emu_link *to)
{
	*flow = (struct emu_flow){
		.timeline = timeline,
		.model = model,
		.from = from,
		.to = to,
		.reminder.fire = reminded,
		.reopen.fire = reopened,
	};
	emu_list_init(&flow->queue);
	for (int i = 0; i < EMU_FLOW_PACKETS; i++)
		flow->packets[i] = (struct emu_packet){ .event.fire = packet_left, .flow = flow };
}

void emu_flow_send(struct emu_flow *flow, struct emu_message *message, int64_t bytes, int64_t time)
{
	message->flow = flow;
	message->left = bytes;
	emu_list_append(&flow->queue, &message->node);
	pump(flow, time);
}

int64_t emu_flow_backlog(const struct emu_flow *flow)
{
	int64_t bytes = 0;

	emu_list_for_each(const struct emu_message, message, &flow->queue, node)
		bytes += message->left;
	for (int i = 0; i < EMU_FLOW_PACKETS; i++)
		if (emu_event_pending(&flow->packets[i].event))
			bytes += flow->model->quantum;
	return bytes;
}

void emu_flow_cancel(struct emu_flow *flow)
{
	for (int i = 0; i < EMU_FLOW_PACKETS; i++)
		emu_event_cancel(&flow->packets[i].event);
	emu_event_cancel(&flow->reminder);
	emu_event_cancel(&flow->reopen);
}

void emu_message_cancel(struct emu_message *message)
{
	emu_list_remove(&message->node);
	emu_event_cancel(&message->event);
}
