/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A link joins the real node's NIC to the peers' side, with a lane in each direction. */
#ifndef KMOD_LINK_H
#define KMOD_LINK_H

#include <linux/hrtimer.h>
#include <linux/kref.h>
#include <linux/netdevice.h>
#include <linux/rbtree.h>

#include "kmod/uapi/trainemu.h"

/* Lanes, and whatever else there is for each direction, are indexed by the side that sends. */
enum temu_side {
	TEMU_NIC,
	TEMU_PEERS,
	TEMU_SIDES,
};

struct temu_path {
	u64 latency;
	u32 jitter, loss;
};

struct temu_settings {
	u64 rate[TEMU_SIDES];
	struct temu_path path;
	s32 overhead;
	u32 burst, queue, seed;
	bool passive, backpressure;
};

struct temu_change {
	struct list_head node;
	u64 at;
	u64 given; /* bit TRAINEMU_A_X is set for each of @settings that changes */
	struct temu_settings settings;
	u32 address, count; /* of the peers whose path changes; a count of 0 is the link */
};

struct temu_peer {
	struct temu_path path;
	u64 last_due[TEMU_SIDES];
	u64 bytes[TEMU_SIDES];
	u32 reset_ports; /* of the latest connection that it has reset, its own first */
};

struct temu_stats {
	u64 segments, bytes, overflows, lost, late, worst;
};

/* Of one packet. */
struct temu_times {
	u64 release_from, release_by; /* its socket is told in between that it has been sent */
	u64 due;
};

struct temu_lane {
	struct temu_link *link;
	struct sk_buff_head queue;   /* packets that are still charged to their sockets */
	struct rb_root_cached cable; /* the others, by the time at which they are due */
	size_t truesize;	     /* of both */
	s64 busy_until;		     /* in the past by as much as the bucket has filled */
	s64 old_until;		     /* up to here, that time was counted at an earlier rate */
	u64 remainder;
	u64 draws;
	u64 polled, expires;
	bool open;
	struct temu_stats stats;

	struct hrtimer timer;
	struct napi_struct napi; /* of the device that receives */
	bool merging;		 /* its poll has given packets to GRO */
};

struct temu_link {
	struct kref kref;
	struct net_device *devs[TEMU_SIDES]; /* valid while they are registered */

	spinlock_t lock; /* for all below, but what a lane has from its timer on */
	struct temu_settings settings;
	struct list_head changes; /* timed ones, earliest first */
	u32 nr_changes;
	u32 draining;
	struct temu_lane lanes[TEMU_SIDES];

	struct temu_peer *peers;
	u32 first_address, nr_peers;
	u32 generation;		   /* of that table; never 0 */
	struct temu_peer stranger; /* stands for every other address */
};

/* link.c */
struct temu_link *temu_link_create(void);
void temu_link_put(struct temu_link *link);
int temu_link_set_table(struct temu_link *link, u32 first_address, u32 count);
int temu_link_change(struct temu_link *link, const struct temu_change *change,
		     struct netlink_ext_ack *extack);
/* Takes the lock, and applies the changes that have come due. Returns the time. */
u64 temu_link_lock(struct temu_link *link) __acquires(&link->lock);

static inline void temu_link_unlock(struct temu_link *link) __releases(&link->lock)
{
	spin_unlock_bh(&link->lock);
}

/* lane.c */
void temu_lane_init(struct temu_lane *lane, struct temu_link *link);
int temu_lane_poll(struct napi_struct *napi, int budget);
void temu_lane_open(struct temu_lane *lane);
void temu_lane_close(struct temu_lane *lane);
/* Takes over @skb. The link is locked. */
void temu_lane_add(struct temu_lane *lane, struct sk_buff *skb, u64 now,
		   const struct temu_times *times);
/* From the first call to the second the link takes no time. The second waits until it is empty. */
void temu_link_drain_begin(struct temu_link *link);
void temu_link_drain_end(struct temu_link *link);

/* shaper.c */
void temu_shape(struct temu_link *link, enum temu_side side, struct sk_buff *skb);

static inline u32 temu_segments(const struct sk_buff *skb)
{
	return skb_is_gso(skb) ? max_t(u32, skb_shinfo(skb)->gso_segs, 1) : 1;
}

/* Every segment has headers of its own. */
u32 temu_frame_bytes(const struct sk_buff *skb);

#endif
