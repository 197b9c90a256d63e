// SPDX-License-Identifier: MIT
#include "libemu/fabric.h"

#define TCP_IP_HEADERS 52  /* IPv4, and TCP with time stamps */
#define ETHERNET_HEADER 14 /* all that tc counts */
#define ETHERNET_CABLE 24  /* checksum, preamble and the gap between frames */

struct emu_link_settings emu_fabric_link(const struct emu_config *config)
{
	static const int64_t overhead[] = {
		[EMU_FRAMING_ETHERNET] = TCP_IP_HEADERS + ETHERNET_HEADER + ETHERNET_CABLE,
		[EMU_FRAMING_TC] = TCP_IP_HEADERS + ETHERNET_HEADER,
		[EMU_FRAMING_NONE] = 0,
	};

	return (struct emu_link_settings){
		.rate_bits_per_s = config->rate_bits_per_s,
		.latency_ns = config->latency_ns,
		.burst_bytes = config->burst_bytes,
		.mss = config->mtu - TCP_IP_HEADERS,
		.overhead = overhead[config->framing],
	};
}

const char *emu_fabric_unsupported(const struct emu_config *config)
{
	if (config->ranks_per_node > 1)
		return "cluster.ranks_per_node above 1 is not "
		       "modelled: each rank has a link of its own";
	return NULL;
}
