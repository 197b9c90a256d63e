// SPDX-License-Identifier: MIT
/* Every setting's name, type, default and range, for files, flags and JSON alike. */
#include "libemu/config_private.h"

#include "libemu/array.h"
#include "libemu/parallel.h"

#define FIELD(name) offsetof(struct emu_config, name)
#define PEER_FIELD(name) offsetof(struct emu_peer_config, name)
#define SECOND INT64_C(1000000000)
#define GBIT INT64_C(1000000000)
#define TBIT (1000 * GBIT)
#define LAST(words) (EMU_LENGTH(words) - 1)

static const char *const framing_words[] = {
	[EMU_FRAMING_ETHERNET] = "ethernet",
	[EMU_FRAMING_TC] = "tc",
	[EMU_FRAMING_NONE] = "none",
};

static const char *const thinning_words[] = {
	[EMU_THINNING_AUTO] = "auto",
	[EMU_THINNING_ON] = "on",
	[EMU_THINNING_OFF] = "off",
};

static const char *const window_words[] = {
	[EMU_WINDOW_TCP] = "tcp",
	[EMU_WINDOW_OPEN] = "open",
};

static const char *const mode_words[] = {
	[EMU_LINK_MODE_AUTO] = "auto",
	[EMU_LINK_MODE_PACKET] = "packet",
	[EMU_LINK_MODE_MESSAGE] = "message",
};

static const char *const schedule_words[] = {
	[EMU_PIPELINE_1F1B] = "1f1b",
	[EMU_PIPELINE_GPIPE] = "gpipe",
	[EMU_PIPELINE_INTERLEAVED] = "interleaved",
};

static const char *const transport_words[] = {
	[EMU_TRANSPORT_TCP] = "tcp",
	[EMU_TRANSPORT_RDMA] = "rdma",
};

static const char *const interconnect_words[] = {
	[EMU_INTERCONNECT_NVLINK] = "nvlink",
	[EMU_INTERCONNECT_NVLS] = "nvls",
	[EMU_INTERCONNECT_PCIE] = "pcie",
};

static const char *const topology_words[] = {
	[EMU_TOPOLOGY_AUTO] = "auto",
	[EMU_TOPOLOGY_SWITCH] = "switch",
	[EMU_TOPOLOGY_LEAF_SPINE] = "leaf-spine",
	[EMU_TOPOLOGY_RAIL] = "rail",
};

static const char *const routing_words[] = {
	[EMU_ROUTING_ADAPTIVE] = "adaptive",
	[EMU_ROUTING_HASHED] = "hashed",
};

static const char *const placement_words[] = {
	[EMU_PLACEMENT_PACKED] = "packed",
	[EMU_PLACEMENT_SCATTERED] = "scattered",
};

static const char *const distribution_words[] = {
	[EMU_DISTRIBUTION_EXPONENTIAL] = "exponential",
	[EMU_DISTRIBUTION_NORMAL] = "normal",
	[EMU_DISTRIBUTION_LOGNORMAL] = "lognormal",
};

static const char *const switch_words[] = { "off", "on" };

const char *const emu_algorithm_names[EMU_ALGORITHMS] = {
	[EMU_ALGORITHM_AUTO] = "auto",
	[EMU_ALGORITHM_RING] = "ring",
	[EMU_ALGORITHM_TREE] = "tree",
	[EMU_ALGORITHM_HALVING_DOUBLING] = "halving-doubling",
	[EMU_ALGORITHM_HIERARCHICAL] = "hierarchical",
	[EMU_ALGORITHM_PARAMETER_SERVER] = "parameter-server",
	[EMU_ALGORITHM_SCATTER_REDUCE_ALLGATHER] = "scatter-reduce-allgather",
	[EMU_ALGORITHM_SWITCH] = "switch",
	[EMU_ALGORITHM_SWITCH_PER_RACK] = "switch-per-rack",
};

static const struct emu_option_type counts = { .parse = emu_parse_count,
					       .format = emu_format_count };
static const struct emu_option_type rates = { .parse = emu_parse_rate, .format = emu_format_rate };
static const struct emu_option_type sizes = { .parse = emu_parse_size, .format = emu_format_size };
static const struct emu_option_type times = { .parse = emu_parse_time, .format = emu_format_time };
static const struct emu_option_type shares = { .parse = emu_parse_share,
					       .format = emu_format_share };
static const struct emu_option_type auto_rates = { emu_parse_rate, emu_format_rate,
						   .may_be_auto = true };
static const struct emu_option_type auto_shares = { emu_parse_share, emu_format_share,
						    .may_be_auto = true };
static const struct emu_option_type auto_times = { emu_parse_time, emu_format_time,
						   .may_be_auto = true };
static const struct emu_option_type orders = { .parse = emu_parse_order,
					       .format = emu_format_order };
static const struct emu_option_type windows = { .words = window_words };
static const struct emu_option_type thinnings = { .words = thinning_words };
static const struct emu_option_type modes = { .words = mode_words };
static const struct emu_option_type framings = { .words = framing_words };
static const struct emu_option_type schedules = { .words = schedule_words };
static const struct emu_option_type factors = { .parse = emu_parse_factor,
						.format = emu_format_factor };
static const struct emu_option_type auto_factors = { emu_parse_factor, emu_format_factor,
						     .may_be_auto = true };
static const struct emu_option_type auto_counts = { emu_parse_count, emu_format_count,
						    .may_be_auto = true };
static const struct emu_option_type transports = { .words = transport_words };
static const struct emu_option_type interconnects = { .words = interconnect_words };
static const struct emu_option_type topologies = { .words = topology_words };
static const struct emu_option_type routings = { .words = routing_words };
static const struct emu_option_type placements = { .words = placement_words };
static const struct emu_option_type distributions = { .words = distribution_words };
static const struct emu_option_type switches = { .words = switch_words };
static const struct emu_option_type algorithms = { .words = emu_algorithm_names };
static const struct emu_option_type texts = { .text = true };
static const struct emu_option_type paths = { .text = true, .path = true };

/* clang-format off */
const struct emu_option emu_options[EMU_NR_OPTIONS] = {
	[EMU_OPTION_WORLD] =
	{ "cluster", "world", FIELD(world), &counts, 0, 2, EMU_MAX_WORLD },
	[EMU_OPTION_RANKS_PER_NODE] =
	{ "cluster", "ranks_per_node", FIELD(ranks_per_node), &counts, 1, 1, EMU_MAX_WORLD },
	[EMU_OPTION_HOST_DELAY] =
	{ "cluster", "host_delay", FIELD(host_delay_ns), &auto_times, EMU_AUTO, 0, 60 * SECOND },
	[EMU_OPTION_HOST_RATE] =
	{ "cluster", "host_rate", FIELD(host_rate_bits_per_s), &rates,
	  8600000000, 1000, 100 * TBIT },
	[EMU_OPTION_RATE] =
	{ "link", "rate", FIELD(rate_bits_per_s), &rates, 25 * GBIT, 1000, 100 * TBIT },
	[EMU_OPTION_LATENCY] =
	{ "link", "latency", FIELD(latency_ns), &times, 12000, 0, 60 * SECOND },
	[EMU_OPTION_MTU] =
	{ "link", "mtu", FIELD(mtu), &counts, 1500, 576, 65535 },
	[EMU_OPTION_FRAMING] =
	{ "link", "framing", FIELD(framing), &framings, EMU_FRAMING_ETHERNET,
	  0, LAST(framing_words) },
	[EMU_OPTION_BURST] =
	{ "link", "burst", FIELD(burst_bytes), &sizes, 0, 0, 1 << 30 },
	[EMU_OPTION_WINDOW] =
	{ "link", "window", FIELD(window), &windows, EMU_WINDOW_TCP, 0, LAST(window_words) },
	[EMU_OPTION_QUEUE] =
	{ "link", "queue", FIELD(queue_bytes), &sizes, 32 << 20, 1 << 10, 1 << 28 },
	[EMU_OPTION_JITTER] =
	{ "link", "jitter", FIELD(jitter_ns), &times, 0, 0, SECOND },
	[EMU_OPTION_LOSS] =
	{ "link", "loss", FIELD(loss_ppb), &shares, 0, 0, EMU_WHOLE },
	[EMU_OPTION_SEED] =
	{ "link", "seed", FIELD(seed), &counts, 1, 0, UINT32_MAX },
	[EMU_OPTION_MODE] =
	{ "link", "mode", FIELD(mode), &modes, EMU_LINK_MODE_AUTO, 0, LAST(mode_words) },
	[EMU_OPTION_THINNING] =
	{ "link", "thinning", FIELD(thinning), &thinnings, EMU_THINNING_AUTO,
	  0, LAST(thinning_words) },
	[EMU_OPTION_TRANSPORT] =
	{ "link", "transport", FIELD(transport), &transports, 0, 0, LAST(transport_words) },
	[EMU_OPTION_GPUDIRECT] =
	{ "link", "gpudirect", FIELD(gpudirect), &switches, true, false, true },
	[EMU_OPTION_EFFICIENCY] =
	{ "link", "efficiency", FIELD(efficiency), &shares,
	  EMU_WHOLE, EMU_WHOLE / 1000, EMU_WHOLE },
	[EMU_OPTION_NODE_RATE] =
	{ "node", "rate", FIELD(node_rate_bits_per_s), &rates, 3600 * GBIT, 1000, 100 * TBIT },
	[EMU_OPTION_NODE_LATENCY] =
	{ "node", "latency", FIELD(node_latency_ns), &times, 1000, 0, 60 * SECOND },
	[EMU_OPTION_NODE_EFFICIENCY] =
	{ "node", "efficiency", FIELD(node_efficiency), &shares,
	  EMU_WHOLE, EMU_WHOLE / 1000, EMU_WHOLE },
	[EMU_OPTION_INTERCONNECT] =
	{ "node", "interconnect", FIELD(interconnect), &interconnects,
	  0, 0, LAST(interconnect_words) },
	[EMU_OPTION_NICS] =
	{ "node", "nics", FIELD(nics), &auto_counts, 1, 1, EMU_MAX_WORLD },
	[EMU_OPTION_STAGING_RATE] =
	{ "node", "staging_rate", FIELD(staging_rate_bits_per_s), &rates,
	  96 * GBIT, 1000, 100 * TBIT },
	[EMU_OPTION_STAGING_LATENCY] =
	{ "node", "staging_latency", FIELD(staging_latency_ns), &times, 2000, 0, 60 * SECOND },
	[EMU_OPTION_TOPOLOGY] =
	{ "fabric", "topology", FIELD(fabric.topology), &topologies, 0, 0, LAST(topology_words) },
	[EMU_OPTION_LEAF_PORTS] =
	{ "fabric", "leaf_ports", FIELD(fabric.leaf_ports), &counts, 32, 1, EMU_MAX_WORLD },
	[EMU_OPTION_OVERSUBSCRIPTION] =
	{ "fabric", "oversubscription", FIELD(fabric.oversubscription), &factors,
	  EMU_ONCE, EMU_ONCE, 1000 * EMU_ONCE },
	[EMU_OPTION_UPLINKS] =
	{ "fabric", "uplinks", FIELD(fabric.uplinks), &auto_counts, EMU_AUTO, 1, EMU_MAX_WORLD },
	[EMU_OPTION_SPINE_LATENCY] =
	{ "fabric", "spine_latency", FIELD(fabric.spine_latency_ns), &times, 0, 0, 60 * SECOND },
	[EMU_OPTION_ROUTING] =
	{ "fabric", "routing", FIELD(fabric.routing), &routings, 0, 0, LAST(routing_words) },
	[EMU_OPTION_PLACEMENT] =
	{ "fabric", "placement", FIELD(fabric.placement), &placements,
	  0, 0, LAST(placement_words) },
	[EMU_OPTION_BACKGROUND] =
	{ "fabric", "background", FIELD(fabric.background), &shares, 0, 0, EMU_WHOLE },
	[EMU_OPTION_SITES] =
	{ "wan", "sites", FIELD(fabric.sites), &counts, 1, 1, EMU_MAX_WORLD },
	[EMU_OPTION_WAN_RATE] =
	{ "wan", "rate", FIELD(fabric.wan_rate_bits_per_s), &rates, 10 * GBIT, 1000, 100 * TBIT },
	[EMU_OPTION_WAN_LATENCY] =
	{ "wan", "latency", FIELD(fabric.wan_latency_ns), &times, SECOND / 100, 0, 60 * SECOND },
	[EMU_OPTION_TP] =
	{ "parallel", "tp", FIELD(tp), &counts, 1, 1, EMU_MAX_WORLD },
	[EMU_OPTION_CP] =
	{ "parallel", "cp", FIELD(cp), &counts, 1, 1, EMU_MAX_WORLD },
	[EMU_OPTION_EP] =
	{ "parallel", "ep", FIELD(ep), &counts, 1, 1, EMU_MAX_WORLD },
	[EMU_OPTION_PP] =
	{ "parallel", "pp", FIELD(pp), &counts, 1, 1, EMU_MAX_WORLD },
	[EMU_OPTION_ORDER] =
	{ "parallel", "order", FIELD(order), &orders, 0, 0, EMU_ORDERS - 1 },
	[EMU_OPTION_SCHEDULE] =
	{ "parallel", "schedule", FIELD(schedule), &schedules, EMU_PIPELINE_1F1B,
	  0, LAST(schedule_words) },
	[EMU_OPTION_MICRO_BATCHES] =
	{ "parallel", "micro_batches", FIELD(micro_batches), &counts, 1, 1, 1 << 20 },
	[EMU_OPTION_CHUNKS] =
	{ "parallel", "chunks", FIELD(chunks), &counts, 2, 2, 1024 },
	[EMU_OPTION_TENSORS] =
	{ "parallel", "tensors", FIELD(tensors), &counts, 1, 1, 1024 },
	[EMU_OPTION_FORWARD] =
	{ "parallel", "forward", FIELD(forward_ns), &auto_times, EMU_AUTO, 0, 3600 * SECOND },
	[EMU_OPTION_BACKWARD] =
	{ "parallel", "backward", FIELD(backward_ns), &auto_times, EMU_AUTO, 0, 3600 * SECOND },
	[EMU_OPTION_SCALE] =
	{ "stragglers", "scale", FIELD(stragglers.scale_ns), &times, 0, 0, 3600 * SECOND },
	[EMU_OPTION_DISTRIBUTION] =
	{ "stragglers", "distribution", FIELD(stragglers.distribution), &distributions,
	  0, 0, LAST(distribution_words) },
	[EMU_OPTION_SIGMA] =
	{ "stragglers", "sigma", FIELD(stragglers.sigma), &factors, EMU_ONCE, 0, 3 * EMU_ONCE },
	[EMU_OPTION_STRAGGLERS_SEED] =
	{ "stragglers", "seed", FIELD(stragglers.seed), &counts, 1, 0, UINT32_MAX },
	[EMU_OPTION_BITS] =
	{ "compression", "bits", FIELD(compression.bits), &counts, 0, 0, 16 },
	[EMU_OPTION_BUCKET] =
	{ "compression", "bucket", FIELD(compression.bucket), &counts, 1024, 1, 1 << 30 },
	[EMU_OPTION_MIN_ELEMENTS] =
	{ "compression", "min_elements", FIELD(compression.min_elements), &counts,
	  1024, 0, INT64_C(1) << 40 },
	[EMU_OPTION_LAYERS] =
	{ "compression", "layers", FIELD(compression.layers), &paths, 0, 0, 0 },
	[EMU_OPTION_CODEC_RATE] =
	{ "compression", "codec_rate", FIELD(compression.codec_rate_bits_per_s), &auto_rates,
	  EMU_AUTO, 1000, 100 * TBIT },
	[EMU_OPTION_NIC_RATIO] =
	{ "compression", "nic_ratio", FIELD(compression.nic_ratio), &factors,
	  EMU_ONCE, EMU_ONCE, 1000 * EMU_ONCE },
	[EMU_OPTION_NIC_LATENCY] =
	{ "compression", "nic_latency", FIELD(compression.nic_latency_ns), &times,
	  0, 0, 60 * SECOND },
	[EMU_OPTION_ALGORITHM] =
	{ "collective", "algorithm", FIELD(algorithm), &algorithms,
	  0, 0, LAST(emu_algorithm_names) },
	[EMU_OPTION_SERVERS] =
	{ "collective", "servers", FIELD(servers), &counts, 1, 1, EMU_MAX_WORLD },
	[EMU_OPTION_PLUGIN_PATH] =
	{ "plugin", "path", FIELD(plugin_path), &paths, 0, 0, 0 },
	[EMU_OPTION_PLUGIN_ARGUMENT] =
	{ "plugin", "argument", FIELD(plugin_argument), &texts, 0, 0, 0 },
	[EMU_OPTION_PEER_DELAY] =
	{ "peer", "delay", PEER_FIELD(delay_ns), &times, 0, 0, 3600 * SECOND },
	[EMU_OPTION_PEER_RATE] =
	{ "peer", "rate", PEER_FIELD(rate_bits_per_s), &auto_rates, EMU_AUTO, 1000, 100 * TBIT },
	[EMU_OPTION_PEER_LATENCY] =
	{ "peer", "latency", PEER_FIELD(latency_ns), &auto_times, EMU_AUTO, 0, 60 * SECOND },
	[EMU_OPTION_PEER_JITTER] =
	{ "peer", "jitter", PEER_FIELD(jitter_ns), &auto_times, EMU_AUTO, 0, SECOND },
	[EMU_OPTION_PEER_LOSS] =
	{ "peer", "loss", PEER_FIELD(loss_ppb), &auto_shares, EMU_AUTO, 0, EMU_WHOLE },
	[EMU_OPTION_PEER_FORWARD] =
	{ "peer", "forward", PEER_FIELD(forward_ns), &auto_times, EMU_AUTO, 0, 3600 * SECOND },
	[EMU_OPTION_PEER_BACKWARD] =
	{ "peer", "backward", PEER_FIELD(backward_ns), &auto_times, EMU_AUTO, 0, 3600 * SECOND },
	[EMU_OPTION_PEER_SLOWDOWN] =
	{ "peer", "slowdown", PEER_FIELD(slowdown), &auto_factors,
	  EMU_AUTO, EMU_ONCE, 1000 * EMU_ONCE },
	[EMU_OPTION_PEER_DIES] =
	{ "peer", "dies", PEER_FIELD(dies_ns), &auto_times, EMU_AUTO, 0, EMU_YEAR_NS },
	[EMU_OPTION_PEER_STALLS] =
	{ "peer", "stalls", PEER_FIELD(stalls_ns), &auto_times, EMU_AUTO, 0, EMU_YEAR_NS },
	[EMU_OPTION_PEER_STALL_FOR] =
	{ "peer", "stall_for", PEER_FIELD(stall_for_ns), &auto_times, EMU_AUTO, 0, EMU_YEAR_NS },
};
/* clang-format on */
