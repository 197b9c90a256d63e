// SPDX-License-Identifier: MIT
/*
 * For a distance d, the real rank sends its listeners to rank r - d, and asks rank r + d for as
 * many. A message does not name its receiver, but its tag has the distance and its entries the
 * side.
 */
#include "daemon/nccl/connection.h"

#include "daemon/descriptors.h"
#include "daemon/dial.h"
#include "daemon/nccl/communicator.h"
#include "daemon/nccl/stream.h"
#include "libemu/array.h"

#define TAG_DISTANCE_SHIFT 8
#define TAG_SYNC 0x80
#define TAG_GRAPH 0x7f /* 0 for the connections of sends and receives */

/* NCCL_CONNECT_ROUND_MAX_PEERS: it listens for so many before it takes their connections. */
#define PEERS_PER_ROUND 128

/* A send or a receive uses two channels in a large communicator, and more in a small one. */
#define SOCKETS_PER_RANK 8
#define SOCKETS_BESIDES 16384

enum side {
	BEHIND = 1, /* the real rank receives from it */
	AHEAD = 2,
};

uint32_t connections_most(uint32_t ranks)
{
	int64_t all = (int64_t)4 * EMU_NCCL_MAX_CHANNELS * ranks;

	return emu_min(emu_min(all, (int64_t)SOCKETS_PER_RANK * ranks + SOCKETS_BESIDES),
		       EMU_MAX_PEERS);
}

int connections_init(struct connections *connections, uint32_t ranks)
{
	connections->newest = calloc(ranks, sizeof(*connections->newest));
	connections->unsynced = calloc(ranks, sizeof(*connections->unsynced));
	return connections->newest && connections->unsynced ? 0 : -ENOMEM;
}

void connections_free(struct connections *connections)
{
	free(connections->all);
	free(connections->newest);
	free(connections->unsynced);
}

int64_t connections_find(const struct connections *connections, uint32_t peer, bool sends,
			 uint32_t port)
{
	for (uint32_t i = connections->newest[peer]; i; i = connections->all[i - 1].older)
		if (connections->all[i - 1].port == port && connections->all[i - 1].sends == sends)
			return i - 1;
	return -1;
}

/* The new one is the last. */
static bool add(struct communicator *communicator, uint32_t peer, bool sends,
		const struct sockaddr_in *listener)
{
	struct connections *connections = &communicator->connections;
	const struct connection new = { peer, connections->newest[peer], ntohs(listener->sin_port),
					sends };

	if (connections->count == connections_most(communicator->base.size) ||
	    !EMU_APPEND(connections->all, connections->count, &new)) {
		communicator_fail(communicator, "it cannot have more than %u connections",
				  connections->count);
		return false;
	}
	connections->newest[peer] = connections->count;
	descriptors_take(&communicator->base);
	return true;
}

/* The greeting of a data socket ends with its index among those of its connection. */
static struct buffer data_greeting(uint64_t magic)
{
	struct buffer greeting = {};

	buffer_put_number(&greeting, magic, sizeof(magic));
	buffer_put_number(&greeting, STREAM_DATA, sizeof(uint32_t));
	buffer_put_number(&greeting, 0, 1);
	return greeting;
}

static void call_receiver(struct communicator *communicator, uint32_t peer, const char *entry)
{
	const __auto_type layout = &communicator->library.welcome.layout.handle;
	struct buffer greeting = data_greeting(field_get(entry, layout->magic));
	struct sockaddr_in listener;

	if (field_get(entry, layout->sockets))
		communicator_fail(communicator, "it wants several sockets for a connection");
	else if (read_real_address(communicator, entry + layout->address.offset, &listener) &&
		 add(communicator, peer, false, &listener))
		dial_start(communicator->daemon, &communicator->base,
			   &(struct call){ peer, communicator->connections.count - 1, &listener,
					   buffer_bytes(&greeting) });
	buffer_free(&greeting);
}

static void close_listener(struct communicator *communicator, uint32_t socket,
			   void (*serve)(struct stream *listener))
{
	emu_list_for_each(struct stream, stream, &communicator->streams, node)
		if (stream->serve == serve && stream->socket == socket)
			stream_close(stream);
}

static void accept_sender(struct stream *listener);

static void greet_sender(struct stream *stream)
{
	struct communicator *communicator = stream->communicator;
	struct engine *engine = communicator->daemon->engine;
	uint32_t socket = stream->socket;
	struct buffer expected;
	bool known;
	int err;

	if (stream->in.length < stream->most && !stream->ended)
		return;
	expected = data_greeting(communicator->bootstrap.magic);
	known = !bytes_compare(buffer_bytes(&expected), buffer_bytes(&stream->in));
	buffer_free(&expected);
	if (!known) {
		stream_close(stream);
		return;
	}
	err = engine->ops->attach(engine, communicator->base.handle, socket,
				  stream_release(stream));
	close_listener(communicator, socket, accept_sender);
	if (err)
		communicator_fail(communicator, "the engine refuses a socket: %s",
				  daemon_explain(communicator->daemon, err));
}

static void accept_sender(struct stream *listener)
{
	struct stream *stream = stream_accept(listener, greet_sender);

	if (!stream)
		return;
	stream->socket = listener->socket;
	stream->most = GREETING_BYTES + 1;
	stream->awaits = "a sender's greeting";
}

static void await_sender(struct communicator *communicator, uint32_t peer, char *entry)
{
	const __auto_type layout = &communicator->library.welcome.layout.handle;
	struct engine *engine = communicator->daemon->engine;
	uint32_t host = engine_peer_address(engine, communicator->base.members[peer]);
	struct sockaddr_in address = { AF_INET, 0, { htonl(host) }, {} };
	struct stream *listener =
		stream_listen(communicator, engine->ops->socket(engine), &address, accept_sender);

	if (!listener)
		return;
	listener->socket = communicator->connections.count;
	listener->awaits = "the real rank's connection";
	add(communicator, peer, true, &address);
	memcpy(entry + layout->address.offset, &address, sizeof(address));
	field_put(entry, layout->magic, communicator->bootstrap.magic);
}

static uint32_t peer_at(const struct group *group, enum side side, uint32_t distance)
{
	return emu_wrap(group->rank + (side == AHEAD ? 1 : -1) * (int64_t)distance, group->size);
}

/* Every partner gets as many channels, which only a request for them tells. */
static bool reserve(struct communicator *communicator, uint32_t channels)
{
	const struct connections *connections = &communicator->connections;
	int64_t missing = (int64_t)connections->partners * channels - connections->nr_paired;
	const struct demand demand = {
		.purpose = "an all-to-all or a batch of sends and receives",
		.sockets = emu_min(emu_max(missing, 0), UINT32_MAX),
		.scaffolding = PEERS_PER_ROUND * channels,
	};

	return descriptors_reserve(&communicator->base, &demand);
}

/* A receiver's entry has a magic number, and they come first. The answer's are ordered likewise. */
static void take_entries(struct communicator *communicator, uint32_t tag, struct bytes body)
{
	const struct nccl_layout *layout = &communicator->library.welcome.layout;
	struct connections *connections = &communicator->connections;
	uint32_t distance = tag >> TAG_DISTANCE_SHIFT, size = layout->connect.size;
	enum side side = field_get(body.data, layout->handle.magic) ? BEHIND : AHEAD;
	uint32_t peer = peer_at(&communicator->base, side, distance);
	char *answer = calloc(1, body.length);
	size_t receivers = 0;

	if (!answer) {
		communicator_fail(communicator, "cannot answer a message: %s", strerror(ENOMEM));
		return;
	}
	for (; receivers < body.length && field_get(body.data + receivers, layout->handle.magic);
	     receivers += size)
		call_receiver(communicator, peer, body.data + receivers);
	for (size_t at = 0; at < body.length; at += size) {
		if (at < body.length - receivers)
			await_sender(communicator, peer, answer + at);
		else
			memcpy(answer + at, &peer, sizeof(peer)); /* the rank of a sender's proxy */
	}
	bootstrap_send(communicator, peer, tag, (struct bytes){ answer, body.length });
	free(answer);
	connections->nr_unsynced += !(connections->unsynced[distance] & side);
	connections->unsynced[distance] |= side;
}

/* Each side gets an empty message, and the real rank reads the answers only after both. */
static bool take_sync(struct communicator *communicator, uint32_t tag)
{
	uint32_t distance = tag >> TAG_DISTANCE_SHIFT;
	uint8_t *sides = &communicator->connections.unsynced[distance];
	enum side side = *sides & AHEAD ? AHEAD : BEHIND;

	if (!*sides)
		return false;
	*sides &= ~side;
	communicator->connections.nr_unsynced--;
	bootstrap_send(communicator, peer_at(&communicator->base, side, distance), tag,
		       (struct bytes){});
	return true;
}

bool connections_serve(struct communicator *communicator, uint32_t tag, struct bytes body)
{
	uint32_t size = communicator->library.welcome.layout.connect.size;
	uint32_t distance = tag >> TAG_DISTANCE_SHIFT, entries = body.length / size;

	if (!distance || distance >= communicator->base.size)
		return false;
	if (tag & TAG_SYNC)
		return !body.length && take_sync(communicator, tag);
	if (!entries || body.length % size)
		return false;
	if (!(tag & TAG_GRAPH)) {
		/* The request to the rank opposite has both directions. */
		if (2 * distance != communicator->base.size && !reserve(communicator, entries))
			return true;
		communicator->connections.nr_paired += entries;
	}
	take_entries(communicator, tag, body);
	return true;
}
