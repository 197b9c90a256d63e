// SPDX-License-Identifier: MIT
#include "libemu/pipeline/hop.h"

#include "libemu/view.h"

int emu_hop_link(const struct emu_config *config, enum emu_library library, uint32_t rank,
		 uint32_t next, struct emu_link_model *link)
{
	const struct emu_op send = { .kind = EMU_OP_SEND, .ranks = 2, .root = 1, .width = 1 };
	const struct emu_method method = { .library = library,
					   .placement = emu_place_pair(config, rank, next) };
	struct emu_link_settings settings;
	struct emu_config view;
	struct emu_path path;
	int err = emu_view(config, &send, &method, &view);

	settings = emu_fabric_link(&view);
	path = emu_fabric_path(&view, emu_config_peer(config, rank));
	emu_path_worsen(&path, emu_fabric_path(&view, emu_config_peer(config, next)));
	settings.rate_bits_per_s = path.rate_bits_per_s;
	settings.latency_ns = path.latency_ns;
	return emu_link_model_init(link, &settings) ?: err;
}

/* Gloo sends when it is asked to. NCCL does at once, as far as the sockets' buffers reach. */
struct emu_pipeline_hop emu_hop_over(const struct emu_link_model *link, enum emu_library library,
				     int64_t bytes, int64_t host_ns)
{
	return (struct emu_pipeline_hop){
		.wire_ns = emu_link_time(link, bytes),
		.burst_ns = link->burst_ns,
		.latency_ns = link->settings.latency_ns + host_ns,
		.blocks_ns = emu_link_time(link, emu_max(bytes - EMU_STOCK_SEND_BUFFER, 0)),
		.eager = library != EMU_GLOO && bytes <= EMU_STOCK_SEND_BUFFER,
		.granted = library == EMU_GLOO,
	};
}
