// SPDX-License-Identifier: MIT
/* Pushes the configuration's links to the virtual NIC, and reads its counters. */
#include <arpa/inet.h>

#include "daemon/engine/kernel.h"
#include "libemu/fabric.h"

/* The NIC counts a segment's Ethernet, IP and TCP headers by itself. */
#define FRAME_HEADERS 66

static struct nl_msg *link_command(struct kernel_engine *kernel, enum trainemu_cmd command)
{
	struct nl_msg *message = netlink_command(&kernel->netlink, command);

	nla_put_u32(message, TRAINEMU_A_IFINDEX, kernel->nic.index);
	return message;
}

static void put_path(struct nl_msg *message, uint32_t keys, struct emu_path path)
{
	if (keys & 1u << LINK_LATENCY)
		nla_put_u64(message, TRAINEMU_A_LATENCY, emu_max(path.latency_ns, 0));
	if (keys & 1u << LINK_JITTER)
		nla_put_u32(message, TRAINEMU_A_JITTER, emu_max(path.jitter_ns, 0));
	if (keys & 1u << LINK_LOSS)
		nla_put_u32(message, TRAINEMU_A_LOSS, emu_max(path.loss_ppb, 0));
}

static void put_link(struct nl_msg *message, uint32_t keys, const struct emu_config *config)
{
	put_path(message, keys, emu_fabric_path(config, NULL));
	if (keys & 1u << LINK_RATE) {
		nla_put_u64(message, TRAINEMU_A_TX_RATE, config->rate_bits_per_s);
		nla_put_u64(message, TRAINEMU_A_RX_RATE, config->rate_bits_per_s);
	}
	if (keys & 1u << LINK_BURST) {
		nla_put_u32(message, TRAINEMU_A_BURST, config->burst_bytes);
		nla_put_u8(message, TRAINEMU_A_BACKPRESSURE, !emu_fabric_is_netem(config));
	}
	if (keys & 1u << LINK_QUEUE)
		nla_put_u32(message, TRAINEMU_A_QUEUE, config->queue_bytes);
}

/* A peer's rate is not the NIC's to keep: it reaches the engine as a schedule's detour. */
static int shape_peers(struct kernel_engine *kernel, uint32_t keys,
		       const struct emu_peer_config *peer, int64_t at)
{
	struct nl_msg *message = link_command(kernel, TRAINEMU_CMD_PEER_SET);

	nla_put_u64(message, TRAINEMU_A_AT, at);
	nla_put_u32(message, TRAINEMU_A_ADDRESS,
		    htonl(engine_peer_address(&kernel->engine, peer->first)));
	nla_put_u32(message, TRAINEMU_A_COUNT, peer->last - peer->first + 1);
	put_path(message, keys,
		 (struct emu_path){ 0, peer->latency_ns, peer->jitter_ns, peer->loss_ppb });
	return kernel_request(kernel, message);
}

int kernel_shape_all(struct kernel_engine *kernel, const struct emu_config *config)
{
	struct nl_msg *message = link_command(kernel, TRAINEMU_CMD_LINK_SET);
	int err;

	put_link(message, UINT32_MAX, config);
	nla_put_s32(message, TRAINEMU_A_OVERHEAD, emu_fabric_link(config).overhead - FRAME_HEADERS);
	nla_put_u32(message, TRAINEMU_A_SEED, config->seed);
	nla_put_u8(message, TRAINEMU_A_PASSIVE, kernel->engine.mode == EMU_MODE_MESSAGE);
	nla_put_u32(message, TRAINEMU_A_ADDRESS, htonl(engine_peer_address(&kernel->engine, 0)));
	nla_put_u32(message, TRAINEMU_A_COUNT, config->world);
	err = kernel_request(kernel, message);
	for (size_t i = 0; i < config->nr_peers && !err; i++)
		err = shape_peers(kernel, UINT32_MAX, &config->peers[i], 0);
	return err;
}

int kernel_shape(struct engine *engine, const struct link_change *change,
		 const struct emu_config *changed, int64_t at)
{
	struct kernel_engine *kernel = kernel_of(engine);
	struct nl_msg *message;

	if (change->of_peers) {
		struct emu_peer_config peer = *emu_config_peer(changed, change->first);

		peer.first = change->first;
		peer.last = change->last;
		return shape_peers(kernel, link_change_keys(change), &peer, at);
	}
	message = link_command(kernel, TRAINEMU_CMD_LINK_SET);
	nla_put_u64(message, TRAINEMU_A_AT, at);
	put_link(message, link_change_keys(change), changed);
	return kernel_request(kernel, message);
}

static int64_t stat_of(const struct nlattr *stats, enum trainemu_stats_attr type)
{
	return stats ? netlink_number(nla_find(nla_data(stats), nla_len(stats), type)) : 0;
}

static void read_counters(void *context, struct nlmsghdr *message)
{
	struct engine_counters *counters = context;

	for (int type = TRAINEMU_A_TX_STATS; type <= TRAINEMU_A_RX_STATS; type++) {
		const struct nlattr *stats = netlink_find(message, type);

		counters->segments += stat_of(stats, TRAINEMU_A_STATS_SEGMENTS);
		counters->overflows += stat_of(stats, TRAINEMU_A_STATS_OVERFLOWS);
		counters->lost += stat_of(stats, TRAINEMU_A_STATS_LOST);
		counters->worst_late_ns =
			emu_max(counters->worst_late_ns, stat_of(stats, TRAINEMU_A_STATS_WORST));
	}
}

void kernel_count(struct engine *engine, struct engine_counters *counters)
{
	struct kernel_engine *kernel = kernel_of(engine);

	*counters = (struct engine_counters){ .worst_late_ns = kernel->worst_late_ns };
	netlink_request(&kernel->netlink, link_command(kernel, TRAINEMU_CMD_LINK_GET),
			read_counters, counters);
}
