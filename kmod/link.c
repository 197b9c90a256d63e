// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A link's settings and its table of peers, and their changes over time. */
#include <linux/slab.h>

#include "kmod/link.h"

#define TEMU_DEFAULT_QUEUE (32 << 20)

struct temu_link *temu_link_create(void)
{
	struct temu_link *link = kzalloc(sizeof(*link), GFP_KERNEL);

	if (!link)
		return NULL;
	kref_init(&link->kref);
	spin_lock_init(&link->lock);
	INIT_LIST_HEAD(&link->changes);
	link->settings.queue = TEMU_DEFAULT_QUEUE;
	link->settings.backpressure = true;
	link->generation = 1;
	temu_lane_init(&link->lanes[TEMU_NIC], link);
	temu_lane_init(&link->lanes[TEMU_PEERS], link);
	return link;
}

static void temu_link_release(struct kref *kref)
{
	struct temu_link *link = container_of(kref, struct temu_link, kref);
	struct temu_change *change, *next;

	list_for_each_entry_safe(change, next, &link->changes, node)
		kfree(change);
	kvfree(link->peers);
	kfree(link);
}

void temu_link_put(struct temu_link *link)
{
	kref_put(&link->kref, temu_link_release);
}

static bool temu_given(const struct temu_change *change, enum trainemu_attr attr)
{
	return change->given & BIT_ULL(attr);
}

static void temu_apply_path(struct temu_path *path, const struct temu_change *change)
{
	if (temu_given(change, TRAINEMU_A_LATENCY))
		path->latency = change->settings.path.latency;
	if (temu_given(change, TRAINEMU_A_JITTER))
		path->jitter = change->settings.path.jitter;
	if (temu_given(change, TRAINEMU_A_LOSS))
		path->loss = change->settings.path.loss;
}

static void temu_apply_settings(struct temu_link *link, const struct temu_change *change)
{
	const struct temu_settings *from = &change->settings;
	struct temu_settings *to = &link->settings;

	temu_apply_path(&to->path, change);
	for (int side = 0; side < TEMU_SIDES; side++) {
		if (temu_given(change, TRAINEMU_A_TX_RATE + side)) {
			to->rate[side] = from->rate[side];
			link->lanes[side].remainder = 0;
			link->lanes[side].old_until = link->lanes[side].busy_until;
		}
		if (temu_given(change, TRAINEMU_A_SEED))
			link->lanes[side].draws = 0;
	}
	if (temu_given(change, TRAINEMU_A_OVERHEAD))
		to->overhead = from->overhead;
	if (temu_given(change, TRAINEMU_A_BURST))
		to->burst = from->burst;
	if (temu_given(change, TRAINEMU_A_QUEUE))
		to->queue = from->queue;
	if (temu_given(change, TRAINEMU_A_SEED))
		to->seed = from->seed;
	if (temu_given(change, TRAINEMU_A_PASSIVE))
		to->passive = from->passive;
	if (temu_given(change, TRAINEMU_A_BACKPRESSURE))
		to->backpressure = from->backpressure;
}

static bool temu_table_covers(const struct temu_link *link, const struct temu_change *change)
{
	u32 index = change->address - link->first_address;

	return index < link->nr_peers && change->count <= link->nr_peers - index;
}

static void temu_apply(struct temu_link *link, const struct temu_change *change)
{
	u32 index = change->address - link->first_address;

	if (!change->count)
		temu_apply_settings(link, change);
	else if (temu_table_covers(link, change)) /* it may have been replaced since */
		for (u32 i = 0; i < change->count; i++)
			temu_apply_path(&link->peers[index + i].path, change);
}

/* Only packets and readers can tell the settings, and both come here, so no timer is needed. */
u64 temu_link_lock(struct temu_link *link) __acquires(&link->lock)
{
	struct temu_change *change, *next;
	u64 now;

	spin_lock_bh(&link->lock);
	now = ktime_get_ns();
	list_for_each_entry_safe(change, next, &link->changes, node) {
		if (change->at > now)
			break;
		temu_apply(link, change);
		list_del(&change->node);
		link->nr_changes--;
		kfree(change);
	}
	return now;
}

static void temu_postpone(struct temu_link *link, struct temu_change *change)
{
	struct temu_change *earlier;

	list_for_each_entry_reverse(earlier, &link->changes, node)
		if (earlier->at <= change->at)
			break;
	list_add(&change->node, &earlier->node);
	link->nr_changes++;
}

int temu_link_change(struct temu_link *link, const struct temu_change *change,
		     struct netlink_ext_ack *extack)
{
	struct temu_change *copy = kmemdup(change, sizeof(*change), GFP_KERNEL);
	int err = 0;
	u64 now;

	if (!copy)
		return -ENOMEM;
	now = temu_link_lock(link);
	if (change->count && !temu_table_covers(link, change)) {
		NL_SET_ERR_MSG(extack, "the peers are not all in the link's table");
		err = -ERANGE;
	} else if (change->at <= now) {
		temu_apply(link, change);
	} else if (link->nr_changes == TRAINEMU_MAX_PENDING) {
		NL_SET_ERR_MSG(extack, "too many timed changes are pending");
		err = -ENOSPC;
	} else {
		temu_postpone(link, copy);
		copy = NULL;
	}
	temu_link_unlock(link);
	kfree(copy);
	return err;
}

int temu_link_set_table(struct temu_link *link, u32 first_address, u32 count)
{
	struct temu_peer *peers = kvcalloc(count, sizeof(*peers), GFP_KERNEL_ACCOUNT);

	if (!peers)
		return -ENOMEM;
	temu_link_lock(link);
	swap(link->peers, peers);
	link->first_address = first_address;
	link->nr_peers = count;
	link->generation = link->generation + 1 ?: 1;
	temu_link_unlock(link);
	kvfree(peers);
	return 0;
}
