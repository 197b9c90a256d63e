// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What an engine tells its owner unasked. An owner that falls behind reads ENOBUFS. */
#include "kmod/netlink.h"

#define TEMU_EVENT_BYTES 256

static struct sk_buff *temu_event_begin(const struct temu_engine *engine, enum trainemu_cmd cmd)
{
	/* Small, since the owner's buffer is charged for all of it. */
	struct sk_buff *skb =
		engine->disowned ? NULL : genlmsg_new(TEMU_EVENT_BYTES, GFP_KERNEL | __GFP_NOFAIL);

	if (skb)
		genlmsg_put(skb, engine->portid, 0, &temu_family, 0, cmd);
	return skb;
}

static void temu_event_send(const struct temu_engine *engine, struct sk_buff *skb, bool overflowed)
{
	if (WARN_ON_ONCE(overflowed)) {
		nlmsg_free(skb);
		return;
	}
	nlmsg_end(skb, (struct nlmsghdr *)skb->data);
	genlmsg_unicast(engine->net, skb, engine->portid);
}

void temu_event_done(struct temu_engine *engine, u64 cookie, const struct emu_run_stats *stats)
{
	struct sk_buff *skb = temu_event_begin(engine, TRAINEMU_CMD_RUN_DONE);

	if (!skb)
		return;
	temu_event_send(engine, skb,
			temu_put_u64(skb, TRAINEMU_A_COOKIE, cookie) ||
				temu_put_u64(skb, TRAINEMU_A_SENT, stats->sent) ||
				temu_put_u64(skb, TRAINEMU_A_RECEIVED, stats->received) ||
				temu_put_u64(skb, TRAINEMU_A_AT, stats->end) ||
				temu_put_u64(skb, TRAINEMU_A_LATE, stats->late_ns) ||
				temu_put_u64(skb, TRAINEMU_A_STALL, stats->stall_ns) ||
				temu_put_u64(skb, TRAINEMU_A_TURN_TIME, stats->turn_ns) ||
				temu_put_u64(skb, TRAINEMU_A_TURNS, stats->turns) ||
				(stats->complete && nla_put_flag(skb, TRAINEMU_A_COMPLETE)));
}

void temu_event_late(struct temu_engine *engine, u64 late)
{
	struct sk_buff *skb = temu_event_begin(engine, TRAINEMU_CMD_LATE);

	if (skb)
		temu_event_send(engine, skb, temu_put_u64(skb, TRAINEMU_A_LATE, late));
}

void temu_event_fault(struct temu_engine *engine, const struct temu_socket *socket, int err,
		      const char *reason)
{
	struct sk_buff *skb = temu_event_begin(engine, TRAINEMU_CMD_FAULT);

	if (!skb)
		return;
	temu_event_send(engine, skb,
			nla_put_u32(skb, TRAINEMU_A_ERROR, -err) ||
				nla_put_string(skb, TRAINEMU_A_REASON, reason) ||
				(socket && (nla_put_u32(skb, TRAINEMU_A_GROUP, socket->group) ||
					    nla_put_u32(skb, TRAINEMU_A_PEER, socket->peer))));
}
