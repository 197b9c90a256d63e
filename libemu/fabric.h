/* SPDX-License-Identifier: MIT */
/* The links that a configuration describes, or that a view of it gives an operation. */
#ifndef LIBEMU_FABRIC_H
#define LIBEMU_FABRIC_H

#include "libemu/config.h"
#include "libemu/core/link.h"

/* What Linux lets a socket's buffer grow to, by default: see net.ipv4.tcp_wmem. */
#define EMU_STOCK_SEND_BUFFER (4 << 20)

/* Between one peer and any other rank: in each respect, the worse of [link] and its [peer]. */
struct emu_path {
	int64_t rate_bits_per_s, latency_ns, jitter_ns, loss_ppb;
};

/* For one operation on its own, whose connections are taken to be warm. */
struct emu_link_settings emu_fabric_link(const struct emu_config *config);
/* For an engine, whose connections last from one operation to the next. */
struct emu_link_settings emu_fabric_live_link(const struct emu_config *config);
/* @peer may be NULL. */
struct emu_path emu_fabric_path(const struct emu_config *config,
				const struct emu_peer_config *peer);

/* Makes @path as bad as @other, in each respect in which it is better. */
void emu_path_worsen(struct emu_path *path, struct emu_path other);

/*
 * The rate at which messages of @bytes cross a link like @link but of @bits_per_s, if it also
 * carries as many the other way, and @controls frames of @control_bytes for each.
 */
int64_t emu_fabric_duplex_rate(const struct emu_link_model *link, int64_t bits_per_s, int64_t bytes,
			       int64_t controls, int64_t control_bytes);

/*
 * Of tc's shapers, the one without a bucket is netem. Unlike a NIC, it takes all that TCP's window
 * allows into its queue, where other flows then wait behind that.
 */
static inline bool emu_fabric_is_netem(const struct emu_config *config)
{
	return config->framing == EMU_FRAMING_TC && !config->burst_bytes;
}

/* Whether operations are timed as something other than what the library sends. */
bool emu_fabric_has_what_ifs(const struct emu_config *config);
/* Whether every operation has [link] just as it is. */
bool emu_fabric_is_plain(const struct emu_config *config);
/* Whether one virtual NIC could not stand for the network. */
bool emu_fabric_needs_messages(const struct emu_config *config);

/* One thread copies all of NCCL's bytes into its sockets, and cannot be trusted with more. */
#define EMU_THIN_ABOVE_BITS_PER_S 5000000000

/* Whether NCCL's payloads are left off the sockets, which they cannot be if a NIC times @packets.
 */
bool emu_fabric_thins(const struct emu_config *config, bool packets);

#endif
