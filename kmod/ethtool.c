// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "kmod/device.h"

#define TEMU_BITS_PER_MBIT 1000000

/* In the order of struct temu_stats. */
static const char temu_stat_names[][ETH_GSTRING_LEN] = {
	"tx_segments", "tx_bytes", "tx_overflows", "tx_lost", "tx_late_ns", "tx_worst_late_ns",
	"rx_segments", "rx_bytes", "rx_overflows", "rx_lost", "rx_late_ns", "rx_worst_late_ns",
};

static_assert(ARRAY_SIZE(temu_stat_names) * sizeof(u64) == 2 * sizeof(struct temu_stats));

static void temu_get_drvinfo(struct net_device *dev, struct ethtool_drvinfo *info)
{
	strscpy(info->driver, KBUILD_MODNAME, sizeof(info->driver));
	strscpy(info->version, TRAINEMU_VERSION, sizeof(info->version));
}

static int temu_get_link_ksettings(struct net_device *dev, struct ethtool_link_ksettings *settings)
{
	struct temu_device *device = netdev_priv(dev);
	u64 rate;

	temu_link_lock(device->link);
	rate = device->link->settings.rate[device->side];
	temu_link_unlock(device->link);

	settings->base.speed = rate ? DIV_ROUND_UP(rate, TEMU_BITS_PER_MBIT) : SPEED_UNKNOWN;
	settings->base.duplex = DUPLEX_FULL;
	settings->base.port = PORT_OTHER;
	return 0;
}

static int temu_get_sset_count(struct net_device *dev, int set)
{
	return set == ETH_SS_STATS ? ARRAY_SIZE(temu_stat_names) : -EOPNOTSUPP;
}

static void temu_get_strings(struct net_device *dev, u32 set, u8 *data)
{
	if (set == ETH_SS_STATS)
		memcpy(data, temu_stat_names, sizeof(temu_stat_names));
}

static void temu_get_ethtool_stats(struct net_device *dev, struct ethtool_stats *request, u64 *data)
{
	struct temu_stats *stats = (struct temu_stats *)data;

	temu_device_stats(dev, &stats[0], &stats[1]);
}

const struct ethtool_ops temu_ethtool_ops = {
	.get_drvinfo = temu_get_drvinfo,
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = temu_get_link_ksettings,
	.get_sset_count = temu_get_sset_count,
	.get_strings = temu_get_strings,
	.get_ethtool_stats = temu_get_ethtool_stats,
	.get_ts_info = ethtool_op_get_ts_info,
};
