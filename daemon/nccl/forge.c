// SPDX-License-Identifier: MIT
#include "daemon/nccl/forge.h"

#include "daemon/nccl/communicator.h"

#define NO_COLOR (-1)

void forge_addresses(const struct communicator *communicator, uint32_t peer, char *record)
{
	const __auto_type layout = &communicator->library.welcome.layout.addresses;
	const struct sockaddr_in *address = &communicator->bootstrap.address;

	(void)peer;
	memcpy(record + layout->listener.offset, address, sizeof(*address));
	memset(record + layout->ras.offset, 0, layout->ras.size);
}

/* NCCL would expect shared memory of a rank on its own host, and NVLink of one in its fabric. */
void forge_peer_info(const struct communicator *communicator, uint32_t peer, char *record)
{
	const __auto_type layout = &communicator->library.welcome.layout.peer_info;
	const struct nccl_field unique[] = { layout->host_hash, layout->pid_hash,
					     layout->gpu_uuid };

	field_put(record, layout->rank, peer);
	for (size_t i = 0; i < sizeof(unique) / sizeof(*unique); i++)
		field_put(record, unique[i], field_get(record, unique[i]) ^ (peer + 1));
	memset(record + layout->fabric.offset, 0, layout->fabric.size);
}

/* With one rank on a node, the only rank that its rings and trees name is that one. */
void forge_graphs(const struct communicator *communicator, uint32_t peer, char *record)
{
	const __auto_type layout = &communicator->library.welcome.layout.graphs;
	struct nccl_field rank = { layout->ring_recv.offset, sizeof(uint32_t) };

	for (; rank.offset < layout->nvls_heads.offset + layout->nvls_heads.size;
	     rank.offset += sizeof(uint32_t))
		if (field_get(record, rank) == communicator->base.rank)
			field_put(record, rank, peer);
}

void forge_color(const struct communicator *communicator, uint32_t peer, char *record)
{
	const __auto_type layout = &communicator->library.welcome.layout.split;
	const int32_t *places = communicator->gather.places;
	int64_t key = (int32_t)field_get(record, layout->key);

	if (!places || places[peer] < 0) {
		field_put(record, layout->color, (uint32_t)NO_COLOR);
		return;
	}
	key += places[peer] - places[communicator->base.rank];
	field_put(record, layout->key, (uint32_t)emu_max(emu_min(key, INT32_MAX), INT32_MIN));
}
