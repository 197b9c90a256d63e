/* SPDX-License-Identifier: MIT */
/* The description of a cluster: what a preset, an INI file and the command line add up to. */
#ifndef LIBEMU_CONFIG_H
#define LIBEMU_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "libemu/units.h"

#define EMU_MAX_WORLD 131072
#define EMU_AUTO (-1)
#define EMU_YEAR_NS (INT64_C(1000000000) * 3600 * 24 * 365)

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

enum emu_link_mode {
	EMU_LINK_MODE_AUTO,
	EMU_LINK_MODE_PACKET,
	EMU_LINK_MODE_MESSAGE,
};

enum emu_thinning {
	EMU_THINNING_AUTO,
	EMU_THINNING_ON,
	EMU_THINNING_OFF,
};

enum emu_window_kind {
	EMU_WINDOW_TCP,
	EMU_WINDOW_OPEN,
};

enum emu_transport {
	EMU_TRANSPORT_TCP,
	EMU_TRANSPORT_RDMA,
};

enum emu_interconnect {
	EMU_INTERCONNECT_NVLINK,
	EMU_INTERCONNECT_NVLS, /* NVLink whose switches can sum */
	EMU_INTERCONNECT_PCIE,
};

enum emu_topology {
	EMU_TOPOLOGY_AUTO, /* leaf-spine, whose defaults make it an ideal switch */
	EMU_TOPOLOGY_SWITCH,
	EMU_TOPOLOGY_LEAF_SPINE,
	EMU_TOPOLOGY_RAIL,
};

enum emu_routing {
	EMU_ROUTING_ADAPTIVE,
	EMU_ROUTING_HASHED,
};

enum emu_node_placement {
	EMU_PLACEMENT_PACKED,
	EMU_PLACEMENT_SCATTERED,
};

enum emu_distribution {
	EMU_DISTRIBUTION_EXPONENTIAL,
	EMU_DISTRIBUTION_NORMAL,
	EMU_DISTRIBUTION_LOGNORMAL,
};

/* Of an all-reduce, in place of the library's. */
enum emu_algorithm {
	EMU_ALGORITHM_AUTO,
	EMU_ALGORITHM_RING,
	EMU_ALGORITHM_TREE,
	EMU_ALGORITHM_HALVING_DOUBLING,
	EMU_ALGORITHM_HIERARCHICAL,
	EMU_ALGORITHM_PARAMETER_SERVER,
	EMU_ALGORITHM_SCATTER_REDUCE_ALLGATHER,
	EMU_ALGORITHM_SWITCH,
	EMU_ALGORITHM_SWITCH_PER_RACK,
	EMU_ALGORITHMS,
};

extern const char *const emu_algorithm_names[EMU_ALGORITHMS];

/* [fabric] and [wan]. Here and below, factors are in millionths and shares in billionths. */
struct emu_fabric_config {
	int64_t topology; /* enum emu_topology */
	int64_t leaf_ports, oversubscription;
	int64_t uplinks; /* of a leaf; or EMU_AUTO */
	int64_t spine_latency_ns;
	int64_t routing;   /* enum emu_routing */
	int64_t placement; /* enum emu_node_placement */
	int64_t background;
	int64_t sites, wan_rate_bits_per_s, wan_latency_ns;
};

struct emu_stragglers_config {
	int64_t scale_ns;     /* 0 for none */
	int64_t distribution; /* enum emu_distribution */
	int64_t sigma, seed;
};

struct emu_compression_config {
	int64_t bits; /* 0 for none */
	int64_t bucket, min_elements;
	char *layers;		       /* the path of a table, or NULL */
	int64_t codec_rate_bits_per_s; /* or EMU_AUTO, for no time */
	int64_t nic_ratio, nic_latency_ns;
};

/* One key of an [at T] or [at T peer A-B] section. */
struct emu_change {
	int64_t at_ns;
	int64_t first, last; /* first > last if it is the link's */
	int64_t option, value;
};

/* A [peer A-B] section. */
struct emu_peer_config {
	int64_t first, last;
	int64_t delay_ns;
	int64_t rate_bits_per_s, latency_ns, jitter_ns, loss_ppb; /* or EMU_AUTO, for the link's */
	int64_t forward_ns, backward_ns;	  /* or EMU_AUTO, for those of [parallel] */
	int64_t slowdown;			  /* or EMU_AUTO, for none */
	int64_t dies_ns, stalls_ns, stall_for_ns; /* each may be EMU_AUTO: never; for ever */
};

/* What one operation gets of the links. All zeros are [link] as it is. See libemu/view.h. */
struct emu_share {
	double rate;		  /* over that of one NIC */
	double crossing;	  /* the part of its hops that leave the node */
	bool inside;		  /* none does */
	int64_t limit_bits_per_s; /* of a bottleneck beyond the NICs, or 0 */
	int64_t farther_ns;	  /* the latency that a hop between nodes has beyond the link's */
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
	int64_t window; /* enum emu_window_kind */
	int64_t queue_bytes;
	int64_t jitter_ns;
	int64_t loss_ppb;
	int64_t seed;
	int64_t mode;	  /* enum emu_link_mode */
	int64_t thinning; /* enum emu_thinning */

	int64_t tp, pp, micro_batches;
	int64_t schedule; /* enum emu_pipeline_schedule */

	struct emu_peer_config *peers; /* sorted and disjoint */
	size_t nr_peers;

	struct emu_origins *origins; /* where each value was given, for messages; may be NULL */

	int64_t node_rate_bits_per_s, node_latency_ns;
	int64_t cp, ep;
	int64_t order; /* see libemu/parallel.h */
	int64_t chunks, tensors;
	int64_t forward_ns, backward_ns; /* of a stage, for a micro-batch; or EMU_AUTO */

	struct emu_share share; /* not a setting */

	int64_t host_rate_bits_per_s; /* at which Gloo sums, where no real rank shows that */
	int64_t transport;	      /* enum emu_transport */
	int64_t gpudirect, efficiency;
	int64_t nics;	      /* of a node; or EMU_AUTO, for one a rank */
	int64_t interconnect; /* enum emu_interconnect */
	int64_t node_efficiency, staging_rate_bits_per_s, staging_latency_ns;
	struct emu_fabric_config fabric;
	struct emu_stragglers_config stragglers;
	struct emu_compression_config compression;
	int64_t algorithm; /* enum emu_algorithm */
	int64_t servers;
	char *plugin_path, *plugin_argument; /* or NULL */

	struct emu_change *changes; /* earliest first */
	size_t nr_changes;

	struct emu_loaded *loaded; /* see libemu/loaded.h */
};

struct json_object;

/* Fills in the defaults. */
void emu_config_init(struct emu_config *config);
void emu_config_free(struct emu_config *config);
/* Initialises @copy, without the origins. Returns 0, or -1 without memory. */
int emu_config_copy(struct emu_config *copy, const struct emu_config *config);

/*
 * Each of these lays settings over those already there, so the last call wins. They apply what is
 * valid, print a line on @errors for everything else, and return the number of errors.
 * @section is "link", "peer 17" or "peer.8-15"; @origin, such as "--rate", starts the message.
 */
int emu_config_read(struct emu_config *config, const char *path, FILE *errors);
int emu_config_set(struct emu_config *config, const char *section, const char *key,
		   const char *value, const char *origin, FILE *errors);
int emu_config_from_json(struct emu_config *config, struct json_object *json, FILE *errors);

/* Whether any layer has given this setting. */
bool emu_config_given(const struct emu_config *config, const char *section, const char *key);

/* The value of a setting that is not a peer's, in its canonical spelling; NULL if there is none. */
const char *emu_config_text(const struct emu_config *config, const char *section, const char *key,
			    char text[EMU_UNIT_MAX]);

/* After the last layer: is the world given, and do the values fit it? Returns as above. */
int emu_config_check(const struct emu_config *config, FILE *errors);

/* As INI, or as {section: {key: string}} (NULL without memory). Both read back unchanged. */
void emu_config_print(const struct emu_config *config, FILE *out);
struct json_object *emu_config_to_json(const struct emu_config *config);

/* Makes the changes that are due by @time. Returns 0, or -1 without memory. */
int emu_config_advance(struct emu_config *config, int64_t time);

/* Returns the change's key, and sets *@value to its canonical spelling. */
const char *emu_change_spell(const struct emu_change *change, const char **value,
			     char text[EMU_UNIT_MAX]);

/* NULL for a rank that no [peer] section covers. */
const struct emu_peer_config *emu_config_peer(const struct emu_config *config, uint32_t rank);
/* In nanoseconds; 0 for a rank that no [peer] section covers. */
int64_t emu_config_peer_delay(const struct emu_config *config, uint32_t rank);

#endif
