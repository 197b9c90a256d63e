// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Requests about links and their peers. */
#include "kmod/device.h"
#include "kmod/netlink.h"

struct net_device *temu_nl_device(struct net *net, const struct nlattr *ifindex,
				  struct netlink_ext_ack *extack)
{
	struct net_device *dev;

	if (!ifindex) {
		NL_SET_ERR_MSG(extack, "the index of a device is missing");
		return ERR_PTR(-EINVAL);
	}
	dev = dev_get_by_index(net, nla_get_u32(ifindex));
	if (dev && temu_device(dev))
		return dev;
	dev_put(dev);
	NL_SET_ERR_MSG_ATTR(extack, ifindex, "no trainemu device has this index");
	return ERR_PTR(-ENODEV);
}

static struct net_device *temu_requested_device(struct genl_info *info)
{
	return temu_nl_device(genl_info_net(info), info->attrs[TRAINEMU_A_IFINDEX], info->extack);
}

static int temu_put_path(struct sk_buff *skb, const struct temu_path *path)
{
	return temu_put_u64(skb, TRAINEMU_A_LATENCY, path->latency) ||
	       nla_put_u32(skb, TRAINEMU_A_JITTER, path->jitter) ||
	       nla_put_u32(skb, TRAINEMU_A_LOSS, path->loss);
}

static int temu_put_stats(struct sk_buff *skb, int type, const struct temu_stats *stats)
{
	const u64 values[] = {
		[TRAINEMU_A_STATS_SEGMENTS] = stats->segments,
		[TRAINEMU_A_STATS_BYTES] = stats->bytes,
		[TRAINEMU_A_STATS_OVERFLOWS] = stats->overflows,
		[TRAINEMU_A_STATS_LOST] = stats->lost,
		[TRAINEMU_A_STATS_LATE] = stats->late,
		[TRAINEMU_A_STATS_WORST] = stats->worst,
	};
	struct nlattr *nest = nla_nest_start(skb, type);

	if (!nest)
		return -EMSGSIZE;
	for (int attr = TRAINEMU_A_STATS_SEGMENTS; attr <= TRAINEMU_A_STATS_MAX; attr++)
		if (nla_put_u64_64bit(skb, attr, values[attr], TRAINEMU_A_STATS_PAD))
			return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int temu_put_link(struct sk_buff *skb, const struct temu_link *link)
{
	const struct temu_settings *settings = &link->settings;

	return temu_put_u64(skb, TRAINEMU_A_TX_RATE, settings->rate[TEMU_NIC]) ||
	       temu_put_u64(skb, TRAINEMU_A_RX_RATE, settings->rate[TEMU_PEERS]) ||
	       nla_put_s32(skb, TRAINEMU_A_OVERHEAD, settings->overhead) ||
	       nla_put_u32(skb, TRAINEMU_A_BURST, settings->burst) ||
	       nla_put_u32(skb, TRAINEMU_A_QUEUE, settings->queue) ||
	       temu_put_path(skb, &settings->path) ||
	       nla_put_u32(skb, TRAINEMU_A_SEED, settings->seed) ||
	       nla_put_u8(skb, TRAINEMU_A_PASSIVE, settings->passive) ||
	       nla_put_u8(skb, TRAINEMU_A_BACKPRESSURE, settings->backpressure) ||
	       nla_put_in_addr(skb, TRAINEMU_A_ADDRESS, htonl(link->first_address)) ||
	       nla_put_u32(skb, TRAINEMU_A_COUNT, link->nr_peers) ||
	       nla_put_u32(skb, TRAINEMU_A_PENDING, link->nr_changes) ||
	       temu_put_stats(skb, TRAINEMU_A_TX_STATS, &link->lanes[TEMU_NIC].stats) ||
	       temu_put_stats(skb, TRAINEMU_A_RX_STATS, &link->lanes[TEMU_PEERS].stats);
}

static int temu_fill_link(struct sk_buff *skb, const struct net_device *dev, u32 portid, u32 seq,
			  int flags)
{
	void *header = genlmsg_put(skb, portid, seq, &temu_family, flags, TRAINEMU_CMD_LINK_GET);
	struct temu_link *link = temu_device(dev)->link;
	bool full;

	if (!header)
		return -EMSGSIZE;
	temu_link_lock(link);
	full = nla_put_u32(skb, TRAINEMU_A_IFINDEX, dev->ifindex) || temu_put_link(skb, link);
	temu_link_unlock(link);
	if (full) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

int temu_nl_link_get(struct sk_buff *skb, struct genl_info *info)
{
	struct net_device *dev = temu_requested_device(info);
	struct sk_buff *reply;
	int err;

	if (IS_ERR(dev))
		return PTR_ERR(dev);
	reply = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);
	err = reply ? temu_fill_link(reply, dev, info->snd_portid, info->snd_seq, 0) : -ENOMEM;
	dev_put(dev);
	if (!err)
		return genlmsg_reply(reply, info);
	nlmsg_free(reply);
	return err;
}

int temu_nl_link_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct net *net = sock_net(skb->sk);
	struct net_device *dev;
	long index = 0;

	rcu_read_lock();
	cb->seq = READ_ONCE(net->dev_base_seq);
	for_each_netdev_rcu(net, dev) {
		if (!temu_device(dev) || temu_device(dev)->side != TEMU_NIC ||
		    index++ < cb->args[0])
			continue;
		if (temu_fill_link(skb, dev, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
				   NLM_F_MULTI))
			break;
		cb->args[0]++;
	}
	rcu_read_unlock();
	if (skb->len)
		nl_dump_check_consistent(cb, nlmsg_hdr(skb));
	return skb->len;
}

static int temu_fill_peer(struct sk_buff *skb, struct netlink_callback *cb,
			  const struct temu_link *link, u32 index)
{
	void *header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
				   &temu_family, NLM_F_MULTI, TRAINEMU_CMD_PEER_GET);
	const struct temu_peer *peer = &link->peers[index];

	if (!header)
		return -EMSGSIZE;
	if (nla_put_in_addr(skb, TRAINEMU_A_ADDRESS, htonl(link->first_address + index)) ||
	    temu_put_path(skb, &peer->path) ||
	    temu_put_u64(skb, TRAINEMU_A_SENT, peer->bytes[TEMU_NIC]) ||
	    temu_put_u64(skb, TRAINEMU_A_RECEIVED, peer->bytes[TEMU_PEERS])) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genl_dump_check_consistent(cb, header);
	genlmsg_end(skb, header);
	return 0;
}

int temu_nl_peer_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct nlattr *ifindex = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, TRAINEMU_A_IFINDEX);
	struct net_device *dev = temu_nl_device(sock_net(skb->sk), ifindex, cb->extack);
	struct temu_link *link;

	if (IS_ERR(dev))
		return PTR_ERR(dev);
	link = temu_device(dev)->link;
	/* Anyone may ask, so packets get the lock between one peer and the next. */
	for (bool more = true; more; cb->args[0] += more) {
		temu_link_lock(link);
		cb->seq = link->generation;
		more = cb->args[0] < link->nr_peers && !temu_fill_peer(skb, cb, link, cb->args[0]);
		temu_link_unlock(link);
	}
	dev_put(dev);
	return skb->len;
}

/* @attrs reaches to TRAINEMU_A_COUNT in both of the policies that come here. */
static void temu_parse_change(struct nlattr **attrs, struct temu_change *change)
{
	*change = (struct temu_change){
		.at = temu_u64(attrs[TRAINEMU_A_AT]),
		.settings = {
			.rate[TEMU_NIC] = temu_u64(attrs[TRAINEMU_A_TX_RATE]),
			.rate[TEMU_PEERS] = temu_u64(attrs[TRAINEMU_A_RX_RATE]),
			.path.latency = temu_u64(attrs[TRAINEMU_A_LATENCY]),
			.path.jitter = temu_u32(attrs[TRAINEMU_A_JITTER]),
			.path.loss = temu_u32(attrs[TRAINEMU_A_LOSS]),
			.overhead = temu_u32(attrs[TRAINEMU_A_OVERHEAD]),
			.burst = temu_u32(attrs[TRAINEMU_A_BURST]),
			.queue = temu_u32(attrs[TRAINEMU_A_QUEUE]),
			.seed = temu_u32(attrs[TRAINEMU_A_SEED]),
			.backpressure = temu_u8(attrs[TRAINEMU_A_BACKPRESSURE]),
			.passive = temu_u8(attrs[TRAINEMU_A_PASSIVE]),
		},
	};
	for (int attr = 0; attr <= TRAINEMU_A_COUNT; attr++)
		if (attrs[attr])
			change->given |= BIT_ULL(attr);
}

static int temu_replace_table(struct temu_link *link, struct genl_info *info)
{
	int err = temu_require(info, TRAINEMU_A_ADDRESS, TRAINEMU_A_COUNT);
	u32 first, count;

	if (err)
		return err;
	first = ntohl(nla_get_in_addr(info->attrs[TRAINEMU_A_ADDRESS]));
	count = nla_get_u32(info->attrs[TRAINEMU_A_COUNT]);
	if (info->attrs[TRAINEMU_A_AT])
		return temu_refuse(info, -EINVAL, "the table of peers cannot be replaced later");
	if (count - 1 > U32_MAX - first)
		return temu_refuse(info, -ERANGE, "the peers run past the last address");
	return temu_link_set_table(link, first, count);
}

int temu_nl_link_set(struct sk_buff *skb, struct genl_info *info)
{
	struct net_device *dev = temu_requested_device(info);
	struct temu_change change;
	int err = 0;

	if (IS_ERR(dev))
		return PTR_ERR(dev);
	temu_parse_change(info->attrs, &change);
	if (info->attrs[TRAINEMU_A_ADDRESS] || info->attrs[TRAINEMU_A_COUNT])
		err = temu_replace_table(temu_device(dev)->link, info);
	if (!err)
		err = temu_link_change(temu_device(dev)->link, &change, info->extack);
	dev_put(dev);
	return err;
}

int temu_nl_peer_set(struct sk_buff *skb, struct genl_info *info)
{
	int err = temu_require(info, TRAINEMU_A_ADDRESS);
	struct temu_change change;
	struct net_device *dev;

	if (err)
		return err;
	dev = temu_requested_device(info);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	temu_parse_change(info->attrs, &change);
	change.address = ntohl(nla_get_in_addr(info->attrs[TRAINEMU_A_ADDRESS]));
	change.count = temu_u32(info->attrs[TRAINEMU_A_COUNT]) ?: 1;
	err = temu_link_change(temu_device(dev)->link, &change, info->extack);
	dev_put(dev);
	return err;
}
