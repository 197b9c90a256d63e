// SPDX-License-Identifier: MIT
/* Which of NCCL's records and members make up a layout, and what we rely on about each. */
#include "daemon/nccl/layout_private.h"

#include <string.h>

#define ADDRESS_BYTES 28
#define UNIQUE_ID_BYTES 128
/* Of records that are sent between ranks, for which the daemon makes room. */
#define WIRE_BYTES_MAX 65536
#define MEMBERS_MAX 8

struct member {
	/* Its name and place in struct nccl_layout. */
	const char *name;
	size_t place;
	const char *path;
	/* 0 for any. */
	uint32_t size;
	/* Where later releases keep it. */
	const char *later_path;
	bool optional;
};

struct record {
	const char *name;
	size_t place;
	const char *unit;
	/* If @local, a variable that points to the type. */
	const char *type;
	bool local;
	uint32_t size_max;
	struct member members[MEMBERS_MAX];
};

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define RECORD(name) #name, offsetof(struct nccl_layout, name.size)
#define FIELD(name) #name, offsetof(struct nccl_layout, name)
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
static const struct record records[] = {
	{ RECORD(unique_id), "bootstrap.cc", "ncclBootstrapHandle", .size_max = UNIQUE_ID_BYTES, {
		{ FIELD(unique_id.magic), "magic", .size = 8 },
		{ FIELD(unique_id.address), "addr", .size = ADDRESS_BYTES },
	} },
	{ RECORD(check_in), "bootstrap.cc", "extInfo", .size_max = WIRE_BYTES_MAX, {
		{ FIELD(check_in.rank), "rank", .size = 4 },
		{ FIELD(check_in.ranks), "nranks", .size = 4 },
		{ FIELD(check_in.root), "iroot", .size = 4 },
		{ FIELD(check_in.roots), "nroots", .size = 4 },
		{ FIELD(check_in.callback), "listenRootAddress", .size = ADDRESS_BYTES },
		{ FIELD(check_in.ring), "connectInfo", .size = 128 },
	} },
	{ RECORD(addresses), "bootstrap.cc", "ringData", .local = true, WIRE_BYTES_MAX, {
		{ FIELD(addresses.listener), "peerAddress", .size = ADDRESS_BYTES },
		{ FIELD(addresses.ras), "rasRank", .size = 0 },
	} },
	{ RECORD(peer_info), "init.cc", "ncclPeerInfo", .size_max = WIRE_BYTES_MAX, {
		{ FIELD(peer_info.rank), "rank", .size = 4 },
		{ FIELD(peer_info.cuda_dev), "cudaDev", .size = 4 },
		{ FIELD(peer_info.nvml_dev), "nvmlDev", .size = 4 },
		{ FIELD(peer_info.host_hash), "hostHash", .size = 8 },
		{ FIELD(peer_info.pid_hash), "pidHash", .size = 8 },
		{ FIELD(peer_info.bus_id), "busId", .size = 8 },
		{ FIELD(peer_info.gpu_uuid), "gpuUuid", .size = 16, .optional = true },
		{ FIELD(peer_info.fabric), "fabricInfo", .size = 0 },
	} },
	{ RECORD(graphs), "init.cc", "allGather3Data", .local = true, WIRE_BYTES_MAX, {
		{ FIELD(graphs.topo_ranks), "topoRanks", .size = 0 },
		{ FIELD(graphs.ring_recv), "topoRanks.ringRecv", .size = 0 },
		{ FIELD(graphs.nvls_heads), "topoRanks.nvlsHeads", .size = 0 },
	} },
	{ RECORD(split), "init.cc", "commSplitInfo", .size_max = WIRE_BYTES_MAX, {
		{ FIELD(split.key), "key", .size = 4 },
		{ FIELD(split.color), "color", .size = 4 },
	} },
	{ RECORD(connect), "transport.cc", "ncclConnect", .size_max = WIRE_BYTES_MAX },
	{ RECORD(handle), "transport/net_socket.cc", "ncclNetSocketHandle", .size_max = 128, {
		{ FIELD(handle.address), "connectAddr", .size = ADDRESS_BYTES },
		{ FIELD(handle.magic), "magic", .size = 8 },
		{ FIELD(handle.sockets), "nSocks", .size = 4 },
		{ FIELD(handle.threads), "nThreads", .size = 4 },
	} },
	{ RECORD(comm), "init.cc", "ncclComm", .size_max = INT32_MAX, {
		{ FIELD(comm.hash), "commHash", .size = 8 },
	} },
	{ RECORD(proxy_args), "transport/net.cc", "ncclProxyArgs", .size_max = INT32_MAX, {
		{ FIELD(proxy_args.subs), "subs", .size = 0 },
		{ FIELD(proxy_args.slice_steps), "sliceSteps", .size = 4 },
		{ FIELD(proxy_args.chunk_steps), "chunkSteps", .size = 4 },
	} },
	{ RECORD(proxy_sub), "transport/net.cc", "ncclProxySubArgs", .size_max = INT32_MAX, {
		{ FIELD(proxy_sub.event_handle), "opEventHandle", .size = 8 },
		{ FIELD(proxy_sub.connection), "connection", .size = 8 },
		{ FIELD(proxy_sub.loop_offset), "loopOffset", .size = 8 },
		{ FIELD(proxy_sub.loop_size), "loopSize", .size = 8 },
		{ FIELD(proxy_sub.chunk_size), "chunkSize", .size = 8 },
		{ FIELD(proxy_sub.bytes), "nbytes", .size = 8 },
		{ FIELD(proxy_sub.steps), "nsteps", .size = 4 },
		{ FIELD(proxy_sub.base), "base", .size = 8 },
	} },
	{ RECORD(connection), "transport/net.cc", "ncclProxyConnection", .size_max = INT32_MAX, {
		{ FIELD(connection.resources), "transportResources", .size = 8 },
	} },
	{ RECORD(send_resources), "transport/net.cc", "sendNetResources", .size_max = INT32_MAX, {
		{ FIELD(send_resources.net_comm), "netSendComm", .size = 8 },
	} },
	{ RECORD(recv_resources), "transport/net.cc", "recvNetResources", .size_max = INT32_MAX, {
		{ FIELD(recv_resources.net_comm), "netRecvComm", .size = 8 },
	} },
	{ RECORD(net_comm), "transport/net_socket.cc", "ncclNetSocketComm", .size_max = INT32_MAX, {
		{ FIELD(net_comm.fd), "ctrlSock.fd", .size = 4, "ctrlSock.socketDescriptor" },
	} },
};
/* clang-format on */

#define RECORD_COUNT (sizeof(records) / sizeof(records[0]))

static size_t member_count(const struct record *record)
{
	size_t count = 0;

	while (count < MEMBERS_MAX && record->members[count].name)
		count++;
	return count;
}

static uint32_t size_of(const struct nccl_layout *layout, const struct record *record)
{
	return *(const uint32_t *)((const char *)layout + record->place);
}

static struct nccl_field field_of(const struct nccl_layout *layout, const struct member *member)
{
	return *(const struct nccl_field *)((const char *)layout + member->place);
}

static uint64_t end_of(struct nccl_field field)
{
	return (uint64_t)field.offset + field.size;
}

/* Too much for any record, so that the check refuses it. */
static uint32_t saturate(uint64_t bytes)
{
	return bytes > UINT32_MAX ? UINT32_MAX : bytes;
}

static struct nccl_field read_field(struct debuginfo *info, struct debuginfo_type type,
				    const struct member *member)
{
	struct debuginfo_member found;

	if (!debuginfo_find_member(info, type, member->path, &found) &&
	    !(member->later_path && debuginfo_find_member(info, type, member->later_path, &found)))
		return (struct nccl_field){ 0 };
	if (found.bits)
		return (struct nccl_field){ 0 };
	return (struct nccl_field){ saturate(found.offset), saturate(found.type.size) };
}

static void read_record(struct debuginfo *info, const struct record *record, char *layout)
{
	struct debuginfo_type type;

	if (record->local ? !debuginfo_find_pointee(info, record->unit, record->type, &type) :
			    !debuginfo_find_type(info, record->unit, record->type, &type))
		return;
	*(uint32_t *)(layout + record->place) = saturate(type.size);
	for (size_t i = 0; i < member_count(record); i++) {
		const struct member *member = &record->members[i];

		*(struct nccl_field *)(layout + member->place) = read_field(info, type, member);
	}
}

int nccl_layout_from_dwarf(struct debuginfo *info, struct nccl_layout *layout,
			   char why[EMU_WHY_MAX])
{
	memset(layout, 0, sizeof(*layout));
	for (size_t i = 0; i < RECORD_COUNT; i++)
		read_record(info, &records[i], (char *)layout);
	return nccl_layout_check(layout, why);
}

static int check_record(const struct nccl_layout *layout, const struct record *record,
			char why[EMU_WHY_MAX])
{
	uint32_t size = size_of(layout, record);

	if (!size)
		return emu_refuse(why, "%s is missing", record->type);
	if (size > record->size_max)
		return emu_refuse(why, "%s has %u bytes, more than %u", record->type, size,
				  record->size_max);
	for (size_t i = 0; i < member_count(record); i++) {
		const struct member *member = &record->members[i];
		struct nccl_field field = field_of(layout, member);

		if (!field.size && !member->optional)
			return emu_refuse(why, "%s has no %s", record->type, member->path);
		if (field.size && member->size && field.size != member->size)
			return emu_refuse(why, "%s.%s has %u bytes, not %u", record->type,
					  member->path, field.size, member->size);
		if (end_of(field) > size)
			return emu_refuse(why, "%s.%s lies outside its record", record->type,
					  member->path);
	}
	return 0;
}

int nccl_layout_check(const struct nccl_layout *layout, char why[EMU_WHY_MAX])
{
	struct nccl_field first = layout->graphs.ring_recv, last = layout->graphs.nvls_heads;

	for (size_t i = 0; i < RECORD_COUNT; i++) {
		if (check_record(layout, &records[i], why))
			return -1;
	}
	if (end_of(first) > last.offset || (end_of(last) - first.offset) % sizeof(int32_t))
		return emu_refuse(why, "allGather3Data has no ranks from ringRecv to nvlsHeads");
	if (layout->handle.size > layout->connect.size)
		return emu_refuse(why, "ncclNetSocketHandle does not fit in ncclConnect");
	if (layout->proxy_args.subs.size % layout->proxy_sub.size)
		return emu_refuse(why, "ncclProxyArgs.subs is no array of ncclProxySubArgs");
	return 0;
}

void nccl_layout_print(FILE *out, const struct nccl_layout *layout)
{
	for (const struct record *record = records; record < records + RECORD_COUNT; record++) {
		fprintf(out, "\t.%s.size = %u,\n", record->name, size_of(layout, record));
		for (size_t i = 0; i < member_count(record); i++) {
			struct nccl_field field = field_of(layout, &record->members[i]);

			if (field.size)
				fprintf(out, "\t.%s = { %u, %u },\n", record->members[i].name,
					field.offset, field.size);
		}
	}
}
