// SPDX-License-Identifier: MIT
#include "libemu/remedy.h"

#include "libemu/array.h"

/* Of the waiting. A cause that explains less is not named. */
#define LEAST_SHARE 0.25

const char *const emu_remedy_names[EMU_REMEDIES] = {
	[EMU_REMEDY_BANDWIDTH] = "twice_bandwidth",
	[EMU_REMEDY_LATENCY] = "half_latency",
	[EMU_REMEDY_NODE_BANDWIDTH] = "twice_node_bandwidth",
	[EMU_REMEDY_OVERLAP] = "perfect_overlap",
	[EMU_REMEDY_PUNCTUALITY] = "no_late_ranks",
	[EMU_REMEDY_NO_BUBBLE] = "no_bubble",
};

const char *const emu_limit_names[EMU_LIMITS] = {
	[EMU_LIMIT_UNKNOWN] = "communication",
	[EMU_LIMIT_COMPUTE] = "compute",
	[EMU_LIMIT_BANDWIDTH] = "bandwidth",
	[EMU_LIMIT_LATENCY] = "latency",
	[EMU_LIMIT_NODE_BANDWIDTH] = "node_bandwidth",
	[EMU_LIMIT_PEERS] = "late_ranks",
	[EMU_LIMIT_BUBBLE] = "bubble",
	[EMU_LIMIT_OVERHEAD] = "overhead",
};

static void double_rates(struct emu_config *config)
{
	config->rate_bits_per_s *= 2;
	config->fabric.wan_rate_bits_per_s *= 2;
	for (size_t i = 0; i < config->nr_peers; i++)
		if (config->peers[i].rate_bits_per_s != EMU_AUTO)
			config->peers[i].rate_bits_per_s *= 2;
}

static void halve_latencies(struct emu_config *config)
{
	config->latency_ns /= 2;
	config->fabric.spine_latency_ns /= 2;
	config->fabric.wan_latency_ns /= 2;
	for (size_t i = 0; i < config->nr_peers; i++)
		if (config->peers[i].latency_ns != EMU_AUTO)
			config->peers[i].latency_ns /= 2;
}

/* A peer whose compute is slower stays so. */
static void remove_delays(struct emu_config *config)
{
	config->stragglers.scale_ns = 0;
	for (size_t i = 0; i < config->nr_peers; i++)
		config->peers[i].delay_ns = 0;
}

int emu_config_remedied(struct emu_config *copy, const struct emu_config *config,
			enum emu_remedy remedy)
{
	if (emu_config_copy(copy, config))
		return -1;
	if (remedy == EMU_REMEDY_BANDWIDTH)
		double_rates(copy);
	else if (remedy == EMU_REMEDY_LATENCY)
		halve_latencies(copy);
	else if (remedy == EMU_REMEDY_PUNCTUALITY)
		remove_delays(copy);
	else
		copy->node_rate_bits_per_s *= 2;
	return 0;
}

enum emu_limit emu_waiting_limit(const struct emu_estimates *estimates)
{
	static const struct {
		enum emu_remedy remedy;
		enum emu_limit limit;
		double removed; /* the part of its cause that the remedy takes away */
	} causes[] = {
		{ EMU_REMEDY_BANDWIDTH, EMU_LIMIT_BANDWIDTH, 0.5 },
		{ EMU_REMEDY_LATENCY, EMU_LIMIT_LATENCY, 0.5 },
		{ EMU_REMEDY_NODE_BANDWIDTH, EMU_LIMIT_NODE_BANDWIDTH, 0.5 },
		{ EMU_REMEDY_PUNCTUALITY, EMU_LIMIT_PEERS, 1 },
		{ EMU_REMEDY_NO_BUBBLE, EMU_LIMIT_BUBBLE, 1 },
	};
	enum emu_limit limit = EMU_LIMIT_OVERHEAD;
	double most = LEAST_SHARE * estimates->waiting;

	if (!estimates->with[EMU_REMEDY_BANDWIDTH])
		return EMU_LIMIT_UNKNOWN;
	for (size_t i = 0; i < EMU_LENGTH(causes); i++) {
		double with = estimates->with[causes[i].remedy];
		double explained = (estimates->step - with) / causes[i].removed;

		if (with && explained > most) {
			most = explained;
			limit = causes[i].limit;
		}
	}
	return limit;
}

enum emu_limit emu_step_limit(const struct emu_estimates *estimates)
{
	double compute = estimates->step - estimates->waiting;

	/* A link may be busy all the time, and still hold nothing up. */
	if (compute >= estimates->waiting + estimates->hidden ||
	    estimates->waiting < EMU_SLIGHT_WAITING * estimates->step)
		return EMU_LIMIT_COMPUTE;
	return emu_waiting_limit(estimates);
}
