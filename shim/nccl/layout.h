/* SPDX-License-Identifier: MIT */
/*
 * Where one build of NCCL keeps things in its private records. The daemon finds that out and
 * sends it to the shim as bytes. Each record has its whole size, then the members that we use.
 */
#ifndef SHIM_NCCL_LAYOUT_H
#define SHIM_NCCL_LAYOUT_H

#include <stdint.h>

/* In bytes, from the start of its record. @size is 0 for an optional one that a release lacks. */
struct nccl_field {
	uint32_t offset, size;
};

struct nccl_layout {
	/* ncclBootstrapHandle: the start of an ncclUniqueId. */
	struct {
		uint32_t size;
		struct nccl_field magic, address;
	} unique_id;
	/* extInfo: what a rank tells the root. @ring starts with its ring listener's address. */
	struct {
		uint32_t size;
		struct nccl_field rank, ranks, root, roots, callback, ring;
	} check_in;
	/* ringData: the first all-gather. */
	struct {
		uint32_t size;
		struct nccl_field listener, ras;
	} addresses;
	/* ncclPeerInfo: the second. @gpu_uuid is optional. */
	struct {
		uint32_t size;
		struct nccl_field rank, cuda_dev, nvml_dev, host_hash, pid_hash, bus_id, gpu_uuid,
			fabric;
	} peer_info;
	/* allGather3Data: the third. Arrays of ranks run from @ring_recv through @nvls_heads. */
	struct {
		uint32_t size;
		struct nccl_field topo_ranks, ring_recv, nvls_heads;
	} graphs;
	/* commSplitInfo */
	struct {
		uint32_t size;
		struct nccl_field key, color;
	} split;
	/* ncclConnect: one entry of a request for connections. */
	struct {
		uint32_t size;
	} connect;
	/* ncclNetSocketHandle: the start of a receiver's entry. */
	struct {
		uint32_t size;
		struct nccl_field address, magic, sockets, threads;
	} handle;

	/* ncclComm */
	struct {
		uint32_t size;
		struct nccl_field hash;
	} comm;
	/* ncclProxyArgs: @subs is an array of the next record. */
	struct {
		uint32_t size;
		struct nccl_field subs, slice_steps, chunk_steps;
	} proxy_args;
	/* ncclProxySubArgs: a ProxyOp event's handle is stored in @event_handle. */
	struct {
		uint32_t size;
		struct nccl_field event_handle, connection, loop_offset, loop_size, chunk_size,
			bytes, steps, base;
	} proxy_sub;
	/* ncclProxyConnection: @resources points to one of the next two. */
	struct {
		uint32_t size;
		struct nccl_field resources;
	} connection;
	/* sendNetResources and recvNetResources: @net_comm points to the next. */
	struct {
		uint32_t size;
		struct nccl_field net_comm;
	} send_resources, recv_resources;
	/* ncclNetSocketComm: @fd is the descriptor inside its control socket. */
	struct {
		uint32_t size;
		struct nccl_field fd;
	} net_comm;
};

#endif
