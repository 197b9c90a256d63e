// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The two ends of a link, as network devices. */
#include <linux/etherdevice.h>

#include "kmod/compat/compat.h"
#include "kmod/device.h"

#define TEMU_FEATURES \
	(NETIF_F_SG | NETIF_F_HW_CSUM | NETIF_F_RXCSUM | NETIF_F_HIGHDMA | NETIF_F_ALL_TSO)

static enum temu_side temu_other_side(const struct temu_device *device)
{
	return device->side == TEMU_NIC ? TEMU_PEERS : TEMU_NIC;
}

static struct temu_lane *temu_rx_lane(const struct net_device *dev)
{
	const struct temu_device *device = netdev_priv(dev);

	return &device->link->lanes[temu_other_side(device)];
}

static int temu_init(struct net_device *dev)
{
	struct temu_device *device = netdev_priv(dev);

	kref_get(&device->link->kref);
	netif_napi_add(dev, &temu_rx_lane(dev)->napi, temu_lane_poll);
	return 0;
}

static void temu_uninit(struct net_device *dev)
{
	netif_napi_del(&temu_rx_lane(dev)->napi);
}

static void temu_destruct(struct net_device *dev)
{
	struct temu_device *device = netdev_priv(dev);

	temu_link_put(device->link);
}

static void temu_set_carrier(struct temu_link *link, bool on)
{
	for (int side = 0; side < TEMU_SIDES; side++) {
		if (on)
			netif_carrier_on(link->devs[side]);
		else
			netif_carrier_off(link->devs[side]);
	}
}

static int temu_open(struct net_device *dev)
{
	struct temu_device *device = netdev_priv(dev);

	temu_lane_open(temu_rx_lane(dev));
	temu_set_carrier(device->link, netif_running(device->link->devs[temu_other_side(device)]));
	return 0;
}

static int temu_stop(struct net_device *dev)
{
	struct temu_device *device = netdev_priv(dev);

	temu_set_carrier(device->link, false);
	temu_lane_close(temu_rx_lane(dev));
	return 0;
}

static netdev_tx_t temu_xmit(struct sk_buff *skb, struct net_device *dev)
{
	struct temu_device *device = netdev_priv(dev);

	if (unlikely(!pskb_may_pull(skb, ETH_HLEN))) {
		dev_core_stats_tx_dropped_inc(dev);
		kfree_skb(skb);
		return NETDEV_TX_OK;
	}
	skb_tx_timestamp(skb);
	temu_shape(device->link, device->side, skb);
	return NETDEV_TX_OK;
}

void temu_device_stats(const struct net_device *dev, struct temu_stats *tx, struct temu_stats *rx)
{
	const struct temu_device *device = netdev_priv(dev);

	temu_link_lock(device->link);
	*tx = device->link->lanes[device->side].stats;
	*rx = temu_rx_lane(dev)->stats;
	temu_link_unlock(device->link);
}

static void temu_get_stats64(struct net_device *dev, struct rtnl_link_stats64 *stats)
{
	struct temu_stats tx, rx;

	temu_device_stats(dev, &tx, &rx);
	stats->tx_packets = tx.segments;
	stats->tx_bytes = tx.bytes;
	stats->tx_dropped = tx.overflows + tx.lost;
	stats->rx_packets = rx.segments;
	stats->rx_bytes = rx.bytes;
}

static const struct net_device_ops temu_netdev_ops = {
	.ndo_init = temu_init,
	.ndo_uninit = temu_uninit,
	.ndo_open = temu_open,
	.ndo_stop = temu_stop,
	.ndo_start_xmit = temu_xmit,
	.ndo_get_stats64 = temu_get_stats64,
	.ndo_set_mac_address = eth_mac_addr,
};

static void temu_setup(struct net_device *dev)
{
	ether_setup(dev);
	eth_hw_addr_random(dev);
	dev->netdev_ops = &temu_netdev_ops;
	dev->ethtool_ops = &temu_ethtool_ops;
	dev->needs_free_netdev = true;
	dev->priv_destructor = temu_destruct;

	/* So that all peers share one entry in the table of neighbours. */
	dev->flags = IFF_POINTOPOINT | IFF_NOARP;
	dev->priv_flags |= IFF_NO_QUEUE | IFF_LIVE_ADDR_CHANGE;
	dev->priv_flags &= ~IFF_TX_SKB_SHARING;
	dev->max_mtu = ETH_MAX_MTU;
	dev->hw_features = TEMU_FEATURES;
	dev->features = TEMU_FEATURES;
	compat_set_lltx(dev);
	netif_set_tso_max_size(dev, GSO_MAX_SIZE);
}

static int temu_register(struct net_device *dev, struct temu_link *link, enum temu_side side)
{
	struct temu_device *device = netdev_priv(dev);

	device->link = link;
	device->side = side;
	link->devs[side] = dev;
	netif_carrier_off(dev);
	return register_netdevice(dev);
}

static struct net_device *temu_add_peers_side(struct net *net, const struct net_device *nic,
					      struct temu_link *link)
{
	struct net_device *dev = alloc_netdev(sizeof(struct temu_device), TRAINEMU_KIND "-p%d",
					      NET_NAME_ENUM, temu_setup);
	int err;

	if (!dev)
		return ERR_PTR(-ENOMEM);
	dev_net_set(dev, net);
	dev->rtnl_link_ops = &temu_link_ops;
	dev->mtu = nic->mtu;
	err = temu_register(dev, link, TEMU_PEERS);
	if (err) {
		free_netdev(dev);
		return ERR_PTR(err);
	}
	netif_inherit_tso_max(dev, nic);
	return dev;
}

static int temu_create(struct net *net, struct net_device *nic, struct netlink_ext_ack *extack)
{
	struct net_device *peers;
	struct temu_link *link;
	int err;

	/* A link holds packets that no one's limits count. */
	if (!capable(CAP_NET_ADMIN)) {
		NL_SET_ERR_MSG(extack, "a user namespace's privileges are not enough");
		return -EPERM;
	}
	link = temu_link_create();
	if (!link)
		return -ENOMEM;
	peers = temu_add_peers_side(net, nic, link);
	err = PTR_ERR_OR_ZERO(peers);
	if (!err) {
		err = temu_register(nic, link, TEMU_NIC);
		if (err)
			unregister_netdevice(peers);
	}
	temu_link_put(link);
	return err;
}

COMPAT_NEWLINK(temu_newlink, temu_create)

static void temu_dellink(struct net_device *dev, struct list_head *head)
{
	struct temu_device *device = netdev_priv(dev);

	unregister_netdevice_queue(device->link->devs[TEMU_NIC], head);
	unregister_netdevice_queue(device->link->devs[TEMU_PEERS], head);
}

static int temu_validate(struct nlattr *tb[], struct nlattr *data[], struct netlink_ext_ack *extack)
{
	struct nlattr *address = tb[IFLA_ADDRESS], *mtu = tb[IFLA_MTU];

	if (address && (nla_len(address) != ETH_ALEN || !is_valid_ether_addr(nla_data(address)))) {
		NL_SET_ERR_MSG_ATTR(extack, address, "not an Ethernet address");
		return -EINVAL;
	}
	if (mtu && (nla_get_u32(mtu) < ETH_MIN_MTU || nla_get_u32(mtu) > ETH_MAX_MTU)) {
		NL_SET_ERR_MSG_ATTR(extack, mtu, "the MTU is out of range");
		return -EINVAL;
	}
	return 0;
}

struct rtnl_link_ops temu_link_ops __read_mostly = {
	.kind = TRAINEMU_KIND,
	.priv_size = sizeof(struct temu_device),
	.setup = temu_setup,
	.validate = temu_validate,
	.newlink = temu_newlink,
	.dellink = temu_dellink,
};
