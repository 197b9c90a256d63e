/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* All that differs between kernels, from 6.1 on. probes.c finds which this one is. */
#ifndef KMOD_COMPAT_H
#define KMOD_COMPAT_H

#include <linux/bvec.h>
#include <linux/hrtimer.h>
#include <linux/net.h>
#include <linux/netdevice.h>
#include <net/inet_hashtables.h>
#include <net/rtnetlink.h>

#include "kernel-features.h"

#ifdef HAVE_GSO_HEADER
#include <net/gso.h>
#endif

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* Defines @name for rtnl_link_ops, which passes the requester's namespace on to @create. */
#ifdef HAVE_NEWLINK_PARAMS
#define COMPAT_NEWLINK(name, create)                                                \
	static int name(struct net_device *dev, struct rtnl_newlink_params *params, \
			struct netlink_ext_ack *extack)                             \
	{                                                                           \
		return create(rtnl_newlink_link_net(params), dev, extack);          \
	}
#else
#define COMPAT_NEWLINK(name, create)                                                  \
	static int name(struct net *net, struct net_device *dev, struct nlattr *tb[], \
			struct nlattr *data[], struct netlink_ext_ack *extack)        \
	{                                                                             \
		return create(net, dev, extack);                                      \
	}
#endif

static inline void compat_set_lltx(struct net_device *dev)
{
#ifdef HAVE_NETDEV_LLTX
	dev->lltx = true;
#else
	dev->features |= NETIF_F_LLTX;
#endif
}

/* The TCP socket in @net, bound to no device, that takes what @from sends to @to. Needs RCU. */
static inline struct sock *compat_find_connection(struct net *net, const struct sockaddr_in *from,
						  const struct sockaddr_in *to)
{
#ifdef HAVE_LOOKUP_HASHINFO
	return inet_lookup_established(net, net->ipv4.tcp_death_row.hashinfo, from->sin_addr.s_addr,
				       from->sin_port, to->sin_addr.s_addr, to->sin_port, 0);
#else
	return inet_lookup_established(net, from->sin_addr.s_addr, from->sin_port,
				       to->sin_addr.s_addr, to->sin_port, 0);
#endif
}

/* As sendmsg() on a locked socket, but by reference: @length bytes, from @skip into @vecs. */
static inline int compat_send_pages(struct socket *sock, const struct bio_vec *vecs, u32 count,
				    size_t skip, size_t length, int flags)
{
#ifdef HAVE_SENDPAGE
	size_t sent = 0;

	for (; sent < length; vecs++, skip = 0) {
		size_t size = min(vecs->bv_len - skip, length - sent);
		int more = sent + size < length ? MSG_SENDPAGE_NOTLAST : 0;
		int ret = kernel_sendpage_locked(sock->sk, vecs->bv_page, vecs->bv_offset + skip,
						 size, flags | more);

		if (ret < 0)
			return sent ?: ret;
		sent += ret;
		if (ret < size)
			break;
	}
	return sent;
#else
	struct msghdr msg = { .msg_flags = flags | MSG_SPLICE_PAGES };

	iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, vecs, count, skip + length);
	iov_iter_advance(&msg.msg_iter, skip);
	return sock->ops->sendmsg_locked(sock->sk, &msg, length);
#endif
}

#endif
