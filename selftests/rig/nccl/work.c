// SPDX-License-Identifier: MIT
#include "selftests/rig/nccl/work.h"

#include <string.h>

#include "selftests/rig/nccl/layout.h"
#include "selftests/rig/rig.h"

#define P2P_ALIGNMENT 4096

static const char *const protocol_names[] = { "LL", "LL128", "Simple" };

void *channel_record(const void *comm, unsigned int channel)
{
	return (char *)member_pointer(comm, COMM_CHANNELS) + channel * record_size(CHANNEL);
}

static struct lane new_lane(void *comm, unsigned int channel, struct function function)
{
	return (struct lane){
		.share = {
			.comm = comm,
			.channel = channel_record(comm, channel),
			.function = function,
			.reduction = { function.type, function.operation, 0 },
			.rank = member(comm, COMM_RANK),
			.ranks = member(comm, COMM_RANKS),
		},
		.slices = 1,
	};
}

/* The first and the last channel have shares of their own size, and those between share one. */
static void read_share(struct share *share, unsigned int channel, const void *work)
{
	static const size_t grains[] = { [LL] = 16, [LL128] = 1920, [SIMPLE] = 512 };
	unsigned int first = member(work, COLL_FIRST_CHANNEL),
		     last = member(work, COLL_LAST_CHANNEL);
	unsigned int place = channel == first ? 0 : channel < last ? 1 : 2;
	size_t element = type_size(share->reduction.type), offset = 0, sizes[3];

	for (unsigned int i = 0; i < 3; i++)
		sizes[i] = element * member(work, COLL_FIRST_COUNT + i);
	if (place)
		offset = sizes[0] + (channel - first - 1) * sizes[1];
	share->input = (char *)member_pointer(work, COLL_INPUT) + offset;
	share->output = (char *)member_pointer(work, COLL_OUTPUT) + offset;
	share->bytes = sizes[place];
	share->chunk = grains[share->function.protocol] * member(work, COLL_FIRST_GRAINS + place);
	share->block = sizes[0] + (last > first ? last - first - 1 : 0) * sizes[1] + sizes[2];
	share->root = member(work, COLL_ROOT);

	if (member(work, COLL_INDIRECT))
		memcpy(&share->reduction.argument, member_pointer(work, COLL_ARGUMENT), element);
	else
		share->reduction.argument = member(work, COLL_ARGUMENT);
}

static void trace_collective(const struct share *share, unsigned int channel)
{
	static const char *const collectives[] = { "all_gather", "broadcast", "all_gather_v",
						   "all_reduce", "reduce",    "reduce_scatter" };
	static const char *const algorithms[] = { [RING] = "Ring", [TREE] = "Tree", [PAT] = "PAT" };
	const struct function *function = &share->function;

	trace("channel %u: %s %s %s, %zu of %zu bytes in chunks of %zu", channel,
	      collectives[function->collective], algorithms[function->algorithm],
	      protocol_names[function->protocol], share->bytes, share->block, share->chunk);
}

size_t work_collective(struct lane *lanes, void *comm, unsigned int channel, const void *work,
		       const struct function *function)
{
	if (member(work, COLL_REGISTERED) || member(work, COLL_NET_REGISTERED))
		die("cannot play a collective on registered buffers");
	lanes[0] = new_lane(comm, channel, *function);
	read_share(&lanes->share, channel, work);
	trace_collective(&lanes->share, channel);
	if (!lanes->share.bytes)
		return 0;

	if (function->algorithm == TREE) {
		lanes[1] = lanes[0];
		tree_set_up(&lanes[0], &lanes[1]);
		return 2;
	}
	if (function->algorithm == PAT)
		pat_set_up(lanes);
	else
		ring_set_up(lanes);
	return 1;
}

/* A float of eight bits, three of them the mantissa. */
static size_t decode_chunk(size_t code)
{
	return code < 8 ? code : (8 + code % 8) << (code / 8 - 1);
}

/* Returns whether it takes a lane: not if this channel has no part, nor for a copy to oneself. */
static bool set_up_transfer(struct lane *lane, void *comm, unsigned int channel, const void *work,
			    bool receiving)
{
	size_t part = (channel - member(work, P2P_FIRST_CHANNEL)) % member(work, P2P_ALL_CHANNELS);
	size_t parts = member(work, P2P_SEND_CHANNELS + receiving), size, offset;
	size_t total = member(work, P2P_SEND_BYTES + receiving);
	enum protocol protocol = member(work, P2P_SEND_LL + receiving) ? LL : SIMPLE;
	int peer = member(work, P2P_SEND_PEER + receiving);
	struct share *share = &lane->share;
	char *source, *destination;

	if (part >= parts)
		return false;
	size = roundup(howmany(total, parts), P2P_ALIGNMENT);
	offset = MIN(part * size, total);
	source = (char *)member_pointer(work, P2P_SEND_ADDRESS) + offset;
	destination = (char *)member_pointer(work, P2P_RECEIVE_ADDRESS) + offset;

	*lane = new_lane(comm, channel, (struct function){ .protocol = protocol });
	share->bytes = clip(offset, size, total);
	share->chunk = decode_chunk(member(work, P2P_SEND_CHUNK + receiving));
	if (peer == share->rank) {
		if (!receiving && share->bytes && !settings.hollow)
			memmove(destination, source, share->bytes);
		return false;
	}
	trace("channel %u: %s rank %d %s, %zu of %zu bytes in chunks of %zu", channel,
	      receiving ? "recv from" : "send to", peer, protocol_names[protocol], share->bytes,
	      total, share->chunk);

	if (receiving) {
		share->output = destination;
		lane_receive_from(lane, peer, FOR_P2P);
	} else {
		share->input = source;
		lane_send_to(lane, peer, FOR_P2P);
	}
	lane->plan = plan_chunks;
	return true;
}

size_t work_p2p(struct lane *lanes, void *comm, unsigned int channel, const void *work)
{
	size_t count = set_up_transfer(lanes, comm, channel, work, false);

	return count + set_up_transfer(lanes + count, comm, channel, work, true);
}
