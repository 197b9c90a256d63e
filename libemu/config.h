/* SPDX-License-Identifier: MIT */
/* The description of a cluster: what a preset, an INI file and the command line add up to. */
#ifndef LIBEMU_CONFIG_H
#define LIBEMU_CONFIG_H

#include <stddef.h>
#include <stdint.h>

#define EMU_MAX_WORLD 131072
#define EMU_AUTO (-1)

enum emu_framing {
	EMU_FRAMING_ETHERNET,
	EMU_FRAMING_TC,
	EMU_FRAMING_NONE,
};

enum emu_pipeline_schedule {
	EMU_PIPELINE_1F1B,
	EMU_PIPELINE_GPIPE,
	EMU_PIPELINE_INTERLEAVED,
};

/* A [peer A-B] section. */
struct emu_peer_config {
	int64_t first, last;
	int64_t delay_ns;
};

struct emu_config {
	int64_t world; /* 0 until it is given */
	int64_t ranks_per_node;
	int64_t host_delay_ns; /* a peer's time from receiving a message to its next; or EMU_AUTO */

	int64_t rate_bits_per_s;
	int64_t latency_ns;
	int64_t mtu;
	int64_t framing; /* enum emu_framing */
	int64_t burst_bytes;

	int64_t tp, pp, micro_batches;
	int64_t schedule; /* enum emu_pipeline_schedule */

	struct emu_peer_config *peers; /* sorted and disjoint */
	size_t nr_peers;
};

#endif
