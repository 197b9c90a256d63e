/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The generic netlink family. uapi/trainemu.h has the protocol. */
#ifndef KMOD_NETLINK_H
#define KMOD_NETLINK_H

#include <net/genetlink.h>

#include "kmod/engine.h"

extern struct genl_family temu_family;

/* An attribute that was left out is 0. */
static inline u8 temu_u8(const struct nlattr *attr)
{
	return attr ? nla_get_u8(attr) : 0;
}

static inline u32 temu_u32(const struct nlattr *attr)
{
	return attr ? nla_get_u32(attr) : 0;
}

static inline u64 temu_u64(const struct nlattr *attr)
{
	return attr ? nla_get_u64(attr) : 0;
}

static inline int temu_put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, TRAINEMU_A_PAD);
}

/* Returns @err. @reason must be a constant. */
static inline int temu_refuse(struct genl_info *info, int err, const char *reason)
{
	info->extack->_msg = reason;
	return err;
}

/* Returns 0, or -EINVAL for a request that lacks one of the attributes. */
#define temu_require(info, ...) temu_require_all(info, (const int[]){ __VA_ARGS__, 0 })

/* netlink.c */
int temu_require_all(struct genl_info *info, const int *attrs);

/* netlink_link.c */
/* With a reference, or an ERR_PTR(). */
struct net_device *temu_nl_device(struct net *net, const struct nlattr *ifindex,
				  struct netlink_ext_ack *extack);
int temu_nl_link_get(struct sk_buff *skb, struct genl_info *info);
int temu_nl_link_dump(struct sk_buff *skb, struct netlink_callback *cb);
int temu_nl_link_set(struct sk_buff *skb, struct genl_info *info);
int temu_nl_peer_dump(struct sk_buff *skb, struct netlink_callback *cb);
int temu_nl_peer_set(struct sk_buff *skb, struct genl_info *info);

/* netlink_engine.c */
struct emu_link_settings temu_parse_settings(const struct nlattr *head, int len);
int temu_nl_engine_new(struct sk_buff *skb, struct genl_info *info);
/* Any of the commands that act on the requester's engine. */
int temu_nl_engine_do(struct sk_buff *skb, struct genl_info *info);

/* netlink_schedule.c */
int temu_nl_schedule_new(struct temu_engine *engine, struct genl_info *info);
int temu_nl_schedule_add(struct temu_engine *engine, struct genl_info *info);
int temu_nl_schedule_del(struct temu_engine *engine, struct genl_info *info);

/* owner.c */
int temu_owners_init(void);
void temu_owners_exit(void);
int temu_owner_add(struct genl_info *info, struct temu_link *link, enum emu_mode mode,
		   const struct emu_link_settings *settings, s64 late_after);
/* NULL if the requester has none. */
struct temu_engine *temu_owner_lock_engine(struct genl_info *info);

#endif
