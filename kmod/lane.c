// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Holds one direction's packets until they are due. A timer plays the receiver's interrupt, and
 * its NAPI poll delivers.
 *
 * A packet stays charged to its socket until the link has come to it, as in a real NIC, so TCP
 * Small Queues keeps the queue short. It must not stay charged for the length of the cable, or a
 * flow could never fill that. One that finds the link idle has no queue to tell of, and is spared
 * the interrupt.
 */
#include <linux/delay.h>

#include "kmod/compat/compat.h"
#include "kmod/link.h"

#define TEMU_DRAIN_TRIES 100

static struct temu_times *temu_cb(const struct sk_buff *skb)
{
	return (struct temu_times *)skb->cb;
}

static bool temu_due_before(struct rb_node *a, const struct rb_node *b)
{
	return temu_cb(rb_to_skb(a))->due < temu_cb(rb_to_skb(b))->due;
}

static struct sk_buff *temu_lane_first(const struct temu_lane *lane)
{
	return rb_to_skb(rb_first_cached(&lane->cable));
}

/* Moves the packets that may be released at @time from the queue to the cable. */
static void temu_lane_release(struct temu_lane *lane, u64 time)
{
	struct sk_buff *skb;

	while ((skb = skb_peek(&lane->queue)) &&
	       min(temu_cb(skb)->release_from, temu_cb(skb)->release_by) <= time) {
		__skb_unlink(skb, &lane->queue);
		skb_orphan(skb);
		rb_add_cached(&skb->rbnode, &lane->cable, temu_due_before);
	}
}

/*
 * Senders are released here, ahead of the poll. After a delivery has woken a task, TCP's answer to
 * the release would be left to ksoftirqd.
 */
static enum hrtimer_restart temu_lane_expire(struct hrtimer *timer)
{
	struct temu_lane *lane = container_of(timer, struct temu_lane, timer);

	if (!skb_queue_empty_lockless(&lane->queue)) {
		temu_lane_release(lane, temu_link_lock(lane->link));
		temu_link_unlock(lane->link);
	}
	napi_schedule(&lane->napi);
	return HRTIMER_NORESTART;
}

void temu_lane_init(struct temu_lane *lane, struct temu_link *link)
{
	lane->link = link;
	lane->cable = RB_ROOT_CACHED;
	lane->expires = U64_MAX;
	__skb_queue_head_init(&lane->queue);
	hrtimer_setup(&lane->timer, temu_lane_expire, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
}

static void temu_lane_arm(struct temu_lane *lane, u64 now, u64 time)
{
	if (time >= lane->expires || !lane->open)
		return;
	lane->expires = time;
	if (time <= now || lane->link->draining)
		napi_schedule(&lane->napi);
	else
		hrtimer_start(&lane->timer, time, HRTIMER_MODE_ABS_SOFT);
}

void temu_lane_add(struct temu_lane *lane, struct sk_buff *skb, u64 now,
		   const struct temu_times *times)
{
	u64 release_by = min(times->release_by, times->due);
	struct sk_buff *earlier;

	*temu_cb(skb) = *times;
	lane->truesize += skb->truesize;
	temu_cb(skb)->release_by = release_by;
	if (release_by <= now || !skb->destructor) {
		skb_orphan(skb);
		rb_add_cached(&skb->rbnode, &lane->cable, temu_due_before);
		temu_lane_arm(lane, now, times->due);
		return;
	}
	skb_queue_reverse_walk(&lane->queue, earlier) {
		if (temu_cb(earlier)->release_by <= release_by)
			break;
		temu_cb(earlier)->release_by = release_by;
	}
	__skb_queue_tail(&lane->queue, skb);
	temu_lane_arm(lane, now, release_by);
}

/* Moves up to @budget packets that are due by @time to @list. */
static void temu_lane_take(struct temu_lane *lane, u64 time, int budget, struct sk_buff_head *list)
{
	struct sk_buff *skb;

	temu_lane_release(lane, time);
	while (budget-- && (skb = temu_lane_first(lane)) && temu_cb(skb)->due <= time) {
		rb_erase_cached(&skb->rbnode, &lane->cable);
		/* The tree's node lay over this. */
		skb->dev = lane->link->devs[lane - lane->link->lanes];
		lane->truesize -= skb->truesize;
		__skb_queue_tail(list, skb);
	}
}

static void temu_lane_count(struct temu_lane *lane, u64 now, const struct sk_buff_head *list)
{
	struct sk_buff *skb = skb_peek(list);
	struct temu_stats *stats = &lane->stats;

	if (skb && temu_cb(skb)->due < now) {
		stats->late += now - max(temu_cb(skb)->due, lane->polled);
		stats->worst = max(stats->worst, now - temu_cb(skb)->due);
	}
	lane->polled = now;
	skb_queue_walk(list, skb) {
		stats->segments += temu_segments(skb);
		stats->bytes += temu_frame_bytes(skb);
	}
}

static void temu_lane_rearm(struct temu_lane *lane, u64 now)
{
	struct sk_buff *queued = skb_peek(&lane->queue), *first = temu_lane_first(lane);

	lane->expires = U64_MAX;
	temu_lane_arm(lane, now,
		      min(queued ? temu_cb(queued)->release_by : U64_MAX,
			  first ? temu_cb(first)->due : U64_MAX));
}

static void temu_lane_deliver(struct napi_struct *napi, struct sk_buff *skb, bool merge)
{
	memset(skb->cb, 0, sizeof(struct temu_times));
	if (__dev_forward_skb(napi->dev, skb))
		return;
	/* Without ARP, the sender has put its own address on the frame. */
	skb->pkt_type = PACKET_HOST;
	/* GRO writes to what a clone shares with the sender's copy. */
	if (merge && !skb_unclone(skb, GFP_ATOMIC))
		napi_gro_receive(napi, skb);
	else
		netif_receive_skb(skb);
}

int temu_lane_poll(struct napi_struct *napi, int budget)
{
	struct temu_lane *lane = container_of(napi, struct temu_lane, napi);
	struct temu_link *link = lane->link;
	struct sk_buff_head list;
	struct sk_buff *skb;
	int done;
	u64 now;

	if (!budget)
		return 0;
	__skb_queue_head_init(&list);
	now = temu_link_lock(link);
	temu_lane_take(lane, link->draining ? U64_MAX : now, budget, &list);
	temu_lane_count(lane, now, &list);
	temu_lane_rearm(lane, now);
	temu_link_unlock(link);

	done = skb_queue_len(&list);
	/* A packet that comes alone has nothing to merge with, and none of GRO's to overtake. */
	lane->merging = done > 1 || (lane->merging && done);
	while ((skb = __skb_dequeue(&list)))
		temu_lane_deliver(napi, skb, lane->merging);
	if (done < budget) {
		lane->merging = false;
		napi_complete_done(napi, done);
	}
	return done;
}

void temu_lane_open(struct temu_lane *lane)
{
	napi_enable(&lane->napi);
	temu_link_lock(lane->link);
	lane->open = true;
	lane->busy_until = S64_MIN;
	lane->old_until = S64_MIN;
	temu_link_unlock(lane->link);
}

void temu_lane_close(struct temu_lane *lane)
{
	struct sk_buff_head list;

	__skb_queue_head_init(&list);
	temu_link_lock(lane->link);
	lane->open = false;
	lane->expires = U64_MAX;
	temu_lane_take(lane, U64_MAX, INT_MAX, &list);
	temu_link_unlock(lane->link);

	hrtimer_cancel(&lane->timer);
	napi_disable(&lane->napi);
	__skb_queue_purge(&list);
}

void temu_link_drain_begin(struct temu_link *link)
{
	u64 now = temu_link_lock(link);

	link->draining++;
	temu_lane_rearm(&link->lanes[TEMU_NIC], now);
	temu_lane_rearm(&link->lanes[TEMU_PEERS], now);
	temu_link_unlock(link);
}

/* A poll that is under way holds packets that may yet be answered. */
static bool temu_lane_idle(const struct temu_lane *lane)
{
	return !lane->truesize && !(lane->open && test_bit(NAPI_STATE_SCHED, &lane->napi.state));
}

/* A reset can take a round trip, when its receiver first challenges it. */
void temu_link_drain_end(struct temu_link *link)
{
	for (int tries = 1;; tries++) {
		bool done;

		usleep_range(USEC_PER_MSEC, 2 * USEC_PER_MSEC);
		temu_link_lock(link);
		done = temu_lane_idle(&link->lanes[TEMU_NIC]) &&
		       temu_lane_idle(&link->lanes[TEMU_PEERS]);
		done |= tries == TEMU_DRAIN_TRIES;
		link->draining -= done;
		temu_link_unlock(link);
		if (done)
			return;
	}
}
