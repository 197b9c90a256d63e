/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef KMOD_DEVICE_H
#define KMOD_DEVICE_H

#include <linux/ethtool.h>
#include <net/rtnetlink.h>

#include "kmod/link.h"

struct temu_device {
	struct temu_link *link;
	enum temu_side side;
};

extern struct rtnl_link_ops temu_link_ops;
extern const struct ethtool_ops temu_ethtool_ops;

/* NULL if @dev is not one of ours. */
static inline struct temu_device *temu_device(const struct net_device *dev)
{
	return dev->rtnl_link_ops == &temu_link_ops ? netdev_priv(dev) : NULL;
}

/* The counters of what @dev sends and of what it receives. */
void temu_device_stats(const struct net_device *dev, struct temu_stats *tx, struct temu_stats *rx);

#endif
