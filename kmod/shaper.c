// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Decides a packet's fate when it is sent: whether it is dropped or lost, and when it is due. An
 * offloaded packet stays whole, and is charged for each of its segments.
 */
#include <linux/ip.h>
#include <linux/tcp.h>
#include <net/ip.h>

#include "kmod/compat/compat.h"
#include "kmod/link.h"

/* A long cable holds more than any queue, and a sender without congestion control can fill it. */
#define TEMU_MAX_TRUESIZE (512 << 20)
#define TEMU_BIT_NS (8 * (u64)NSEC_PER_SEC)

struct temu_route {
	struct temu_link *link;
	enum temu_side side;
	struct temu_lane *lane;
	struct temu_peer *peer;
	struct temu_path path;
	s64 now;
};

u32 temu_frame_bytes(const struct sk_buff *skb)
{
	/* The devices offer no offload but TCP's. */
	return skb_is_gso(skb) ? skb->len + (temu_segments(skb) - 1) * skb_tcp_all_headers(skb) :
				 skb->len;
}

static const struct iphdr *temu_ip_header(const struct sk_buff *skb, struct iphdr *copy)
{
	if (skb->protocol != htons(ETH_P_IP))
		return NULL;
	return skb_header_pointer(skb, ETH_HLEN, sizeof(*copy), copy);
}

static struct temu_peer *temu_find_peer(struct temu_link *link, enum temu_side side,
					const struct sk_buff *skb)
{
	struct iphdr copy;
	const struct iphdr *ip = temu_ip_header(skb, &copy);
	u32 index;

	if (!ip)
		return &link->stranger;
	index = ntohl(side == TEMU_NIC ? ip->daddr : ip->saddr) - link->first_address;
	return index < link->nr_peers ? &link->peers[index] : &link->stranger;
}

/*
 * A reset is sent once, and a job that only receives would never learn of a lost one. Its TCP
 * challenges one that follows lost bytes, so the rest of that connection is spared as well.
 */
static bool temu_is_spared(const struct temu_route *route, const struct sk_buff *skb)
{
	const struct tcphdr *tcp = NULL;
	const struct iphdr *ip;
	struct tcphdr tcp_copy;
	struct iphdr ip_copy;
	u32 ports;

	ip = temu_ip_header(skb, &ip_copy);
	if (ip && ip->protocol == IPPROTO_TCP && !ip_is_fragment(ip))
		tcp = skb_header_pointer(skb, ETH_HLEN + 4 * ip->ihl, sizeof(tcp_copy), &tcp_copy);
	if (!tcp)
		return false;
	ports = (u32)ntohs(tcp->source) << 16 | ntohs(tcp->dest);
	if (route->side == TEMU_NIC)
		ports = swahw32(ports);
	else if (tcp->rst)
		route->peer->reset_ports = ports;
	if (tcp->syn && ports == route->peer->reset_ports)
		route->peer->reset_ports = 0;
	return ports == route->peer->reset_ports;
}

/* SplitMix64. It is a function of the count of draws, so one can be looked at before it is made. */
static u32 temu_random(const struct temu_route *route, u64 draw, u32 ceiling)
{
	u64 x = ((u64)route->link->settings.seed << 1 | route->side) * 0xd1342543de82ef95ULL;

	x += (draw + 1) * 0x9e3779b97f4a7c15ULL;
	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return reciprocal_scale(x >> 32, ceiling);
}

static bool temu_will_lose(const struct temu_route *route, u32 segments)
{
	for (u32 i = 0; route->path.loss && i < segments; i++)
		if (temu_random(route, route->lane->draws + i, TRAINEMU_MAX_LOSS) <
		    route->path.loss)
			return true;
	return false;
}

static bool temu_overflows(const struct temu_route *route, u64 rate)
{
	const struct temu_lane *lane = route->lane;
	s64 since = max(route->now, lane->old_until);

	if (lane->truesize > TEMU_MAX_TRUESIZE)
		return true;
	return rate && lane->busy_until > since &&
	       lane->busy_until - since > route->link->settings.queue * TEMU_BIT_NS / rate;
}

/* Returns when the last bit has left. The remainder is carried, so the rate is not rounded. */
static u64 temu_serialise(const struct temu_route *route, const struct sk_buff *skb, u64 rate,
			  struct temu_times *times)
{
	const struct temu_settings *settings = &route->link->settings;
	s64 bytes = temu_frame_bytes(skb) + (s64)temu_segments(skb) * settings->overhead;
	struct temu_lane *lane = route->lane;
	s64 credit, start, cost;
	u64 work;

	*times = (struct temu_times){};
	if (!rate)
		return route->now;
	credit = settings->burst * TEMU_BIT_NS / rate;
	start = max(lane->busy_until, route->now - credit);
	work = max_t(s64, bytes, 0) * TEMU_BIT_NS + lane->remainder;
	cost = work / rate;
	lane->remainder = work % rate;
	lane->busy_until = start + cost;

	/* TCP has a second packet waiting, so there is time to share another event's interrupt. */
	if (start > route->now && settings->backpressure) {
		times->release_from = start;
		times->release_by = lane->busy_until + cost / 2;
	}
	return max(lane->busy_until, route->now);
}

static u64 temu_delay(const struct temu_route *route)
{
	u32 jitter = route->path.jitter;
	u64 delay = route->path.latency;

	if (!jitter)
		return delay;
	delay += temu_random(route, route->lane->draws++, 2 * jitter + 1);
	return delay > jitter ? delay - jitter : 0;
}

static void temu_send(const struct temu_route *route, struct sk_buff *skb, u64 rate)
{
	u64 *last_due = &route->peer->last_due[route->side];
	struct temu_lane *lane = route->lane;
	u32 segments = temu_segments(skb);
	struct temu_times times;
	bool lost;
	u64 left;

	if (temu_overflows(route, rate)) {
		lane->stats.overflows += segments;
		kfree_skb(skb);
		return;
	}
	left = temu_serialise(route, skb, rate, &times);
	lost = temu_will_lose(route, segments);
	if (route->path.loss)
		lane->draws += segments;
	if (lost) {
		lane->stats.lost += segments;
		kfree_skb(skb);
		return;
	}
	times.due = max(left + temu_delay(route), *last_due + 1);
	*last_due = times.due;
	route->peer->bytes[route->side] += temu_frame_bytes(skb);
	temu_lane_add(lane, skb, route->now, &times);
}

/* Loss takes single segments, so the packet that it strikes is cut up. */
static struct sk_buff *temu_cut_up(const struct temu_route *route, struct sk_buff *skb)
{
	struct sk_buff *segments;

	if (!skb_is_gso(skb) || !temu_will_lose(route, temu_segments(skb)))
		return skb;
	segments = skb_gso_segment(skb, NETIF_F_SG | NETIF_F_HW_CSUM | NETIF_F_HIGHDMA);
	if (IS_ERR_OR_NULL(segments))
		return skb;
	consume_skb(skb);
	return segments;
}

void temu_shape(struct temu_link *link, enum temu_side side, struct sk_buff *skb)
{
	struct temu_route route = { .link = link, .side = side, .lane = &link->lanes[side] };
	const struct temu_settings *settings = &link->settings;
	struct sk_buff *next;
	u64 rate = 0;

	route.now = temu_link_lock(link);
	if (!route.lane->open) {
		dev_core_stats_tx_dropped_inc(skb->dev);
		kfree_skb(skb);
		goto unlock;
	}
	route.peer = temu_find_peer(link, side, skb);
	if (!settings->passive && !link->draining) {
		rate = settings->rate[side];
		route.path.latency = max(settings->path.latency, route.peer->path.latency);
		route.path.jitter = max(settings->path.jitter, route.peer->path.jitter);
		route.path.loss = max(settings->path.loss, route.peer->path.loss);
	}
	if (route.path.loss && temu_is_spared(&route, skb))
		route.path.loss = 0;
	skb_mark_not_on_list(skb);
	skb_list_walk_safe(temu_cut_up(&route, skb), skb, next) {
		skb_mark_not_on_list(skb);
		temu_send(&route, skb, rate);
	}
unlock:
	temu_link_unlock(link);
}
