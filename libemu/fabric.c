// SPDX-License-Identifier: MIT
#include "libemu/fabric.h"

#include <math.h>

#include "libemu/topology.h"

#define TCP_IP_HEADERS 52  /* IPv4, and TCP with time stamps */
#define ETHERNET_HEADER 14 /* all that tc counts */
#define NODE_PACKET 65536
#define MAX_RATE INT64_C(100000000000000)
#define MIN_RETRANSMISSION_NS 200000000
#define ETHERNET_CABLE 24 /* checksum, preamble and the gap between frames */

struct emu_link_settings emu_fabric_link(const struct emu_config *config)
{
	static const int64_t overhead[] = {
		[EMU_FRAMING_ETHERNET] = TCP_IP_HEADERS + ETHERNET_HEADER + ETHERNET_CABLE,
		[EMU_FRAMING_TC] = TCP_IP_HEADERS + ETHERNET_HEADER,
		[EMU_FRAMING_NONE] = 0,
	};
	struct emu_path path = emu_fabric_path(config, NULL);

	if (config->share.inside)
		return (struct emu_link_settings){ .rate_bits_per_s = path.rate_bits_per_s,
						   .latency_ns = path.latency_ns,
						   .mss = NODE_PACKET };
	return (struct emu_link_settings){
		.rate_bits_per_s = path.rate_bits_per_s,
		.latency_ns = path.latency_ns,
		/* By its share of the NIC alone, or a faster NIC would give it less. */
		.burst_bytes = llround(config->burst_bytes * fmin(config->share.rate ?: 1, 1)),
		.mss = config->mtu - TCP_IP_HEADERS,
		.overhead = overhead[config->framing],
		.window_bytes = config->window == EMU_WINDOW_TCP ? EMU_STOCK_SEND_BUFFER : 0,
	};
}

struct emu_link_settings emu_fabric_live_link(const struct emu_config *config)
{
	struct emu_link_settings link = emu_fabric_link(config);

	link.slow_start = true;
	return link;
}

void emu_path_worsen(struct emu_path *path, struct emu_path other)
{
	if (other.rate_bits_per_s > 0)
		path->rate_bits_per_s = emu_min(path->rate_bits_per_s, other.rate_bits_per_s);
	path->latency_ns = emu_max(path->latency_ns, other.latency_ns);
	path->jitter_ns = emu_max(path->jitter_ns, other.jitter_ns);
	path->loss_ppb = emu_max(path->loss_ppb, other.loss_ppb);
}

int64_t emu_fabric_duplex_rate(const struct emu_link_model *link, int64_t bits_per_s, int64_t bytes,
			       int64_t controls, int64_t control_bytes)
{
	struct emu_link_settings settings = link->settings;
	struct emu_link_model slow;
	double whole;

	settings.rate_bits_per_s = bits_per_s;
	if (emu_link_model_init(&slow, &settings) || bytes < settings.mss)
		return bits_per_s;
	whole = emu_link_duplex_time(&slow, bytes, bytes) +
		controls * emu_link_time(&slow, control_bytes);
	return emu_max(llround((double)bits_per_s * emu_link_time(&slow, bytes) / fmax(whole, 1)),
		       1);
}

/* The mean effect of jitter and loss, for where no NIC applies them to each packet. */
static struct emu_path impair(const struct emu_config *config, struct emu_path path)
{
	double loss = (double)path.loss_ppb / EMU_WHOLE, rate = path.rate_bits_per_s * (1 - loss);
	double frame = 8.0 * (config->mtu - TCP_IP_HEADERS), round_trip;

	/* Packets stay in order, so a stream goes by its latest. */
	path.latency_ns += path.jitter_ns;
	round_trip = 2 * (path.latency_ns / 1e9 + frame / path.rate_bits_per_s);
	if (config->transport == EMU_TRANSPORT_RDMA) {
		/* Go-back-N sends all that was under way again. */
		rate /= 1 + loss * round_trip * path.rate_bits_per_s / frame;
	} else if (loss) {
		/* The window of Mathis et al., 1997. A message whose end is lost waits for a timer.
		 */
		rate = fmin(rate, sqrt(1.5 / loss) * frame / round_trip);
		path.latency_ns += llround(loss * MIN_RETRANSMISSION_NS);
	}
	return (struct emu_path){ emu_max(llround(rate), 1), path.latency_ns, 0, 0 };
}

static struct emu_path share_path(const struct emu_config *config, struct emu_path path)
{
	int64_t inside =
		llround((double)config->node_rate_bits_per_s * config->node_efficiency / EMU_WHOLE);
	const struct emu_share *share = &config->share;

	if (share->inside)
		return (struct emu_path){ inside, config->node_latency_ns, 0, 0 };
	if (!share->rate)
		return path;
	path.rate_bits_per_s = llround(fmin(fmax(path.rate_bits_per_s * share->rate, 1),
					    share->limit_bits_per_s ?: MAX_RATE));
	if (config->ranks_per_node > 1)
		path.rate_bits_per_s = emu_min(path.rate_bits_per_s, inside);
	path.latency_ns += share->farther_ns;
	path = impair(config, path);
	path.latency_ns = llround(share->crossing * path.latency_ns +
				  (1 - share->crossing) * config->node_latency_ns);
	return path;
}

struct emu_path emu_fabric_path(const struct emu_config *config, const struct emu_peer_config *peer)
{
	struct emu_path path = { config->rate_bits_per_s, config->latency_ns, config->jitter_ns,
				 config->loss_ppb };

	if (peer)
		emu_path_worsen(&path, (struct emu_path){ peer->rate_bits_per_s, peer->latency_ns,
							  peer->jitter_ns, peer->loss_ppb });
	return share_path(config, path);
}

static bool has_jitter_or_loss(const struct emu_config *config)
{
	for (size_t i = 0; i < config->nr_peers; i++)
		if (config->peers[i].jitter_ns > 0 || config->peers[i].loss_ppb > 0)
			return true;
	return config->jitter_ns || config->loss_ppb;
}

bool emu_fabric_has_what_ifs(const struct emu_config *config)
{
	return config->algorithm || config->compression.bits || config->compression.layers ||
	       config->plugin_path;
}

static bool gives_shares(const struct emu_config *config)
{
	return config->ranks_per_node > 1 || emu_nics(config) > 1 ||
	       !emu_topology_is_ideal(config) || config->efficiency < EMU_WHOLE ||
	       config->transport == EMU_TRANSPORT_RDMA ||
	       config->compression.nic_ratio > EMU_ONCE || config->compression.nic_latency_ns;
}

bool emu_fabric_is_plain(const struct emu_config *config)
{
	return !gives_shares(config) && !has_jitter_or_loss(config);
}

bool emu_fabric_needs_messages(const struct emu_config *config)
{
	return gives_shares(config) || emu_fabric_has_what_ifs(config);
}

bool emu_fabric_thins(const struct emu_config *config, bool packets)
{
	if (packets)
		return false;
	if (config->thinning == EMU_THINNING_AUTO)
		return config->rate_bits_per_s > EMU_THIN_ABOVE_BITS_PER_S ||
		       config->transport == EMU_TRANSPORT_RDMA || config->ranks_per_node > 1 ||
		       emu_fabric_has_what_ifs(config);
	return config->thinning == EMU_THINNING_ON;
}
