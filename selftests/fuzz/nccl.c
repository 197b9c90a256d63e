// SPDX-License-Identifier: MIT
/* A job on NCCL: its announcements, its bootstrap, its connections and their frames. */
#include <netinet/in.h>

#include "daemon/nccl/layout_private.h"
#include "daemon/nccl/stream.h"
#include "libemu/nccl/wire.h"
#include "selftests/fuzz/job.h"

#define BOTH_WAYS_FROM 22807
#define TAG_SPLIT (1u << 29)
#define TAG_SYNC 0x80
#define HANDLE 0x7000
#define RING_BYTES 128
#define NEWEST (&nccl_releases[nccl_release_count - 1])
#define BYTES 64000
#define CHUNK_BYTES 32768

/* A communicator, as the real rank's NCCL has it. */
struct ring {
	struct seed *seed;
	const struct nccl_release *release;
	uint32_t ranks, rank;
	int listener, next, previous;
};

static void put_field(struct buffer *record, struct nccl_field field, uint64_t value)
{
	memcpy(record->data + field.offset, &value, field.size);
}

static void put_address(struct buffer *record, uint32_t offset, int port)
{
	const struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, {} };

	memcpy(record->data + offset, &address, sizeof(address));
}

static struct buffer zeros(size_t length)
{
	struct buffer record = {};

	buffer_append(&record, NULL, length);
	return record;
}

static int greet(struct seed *seed, int listener, enum stream_type type)
{
	int connection = seed_dial(seed, listener);
	struct buffer greeting = {};

	buffer_put_number(&greeting, HOST_RANDOM, sizeof(uint64_t));
	buffer_put_number(&greeting, type, sizeof(uint32_t) + (type == STREAM_DATA));
	seed_send(seed, connection, &greeting);
	return connection;
}

/* Frees @body. */
static void send_frame(struct seed *seed, int connection, struct buffer body)
{
	struct buffer frame = {};

	buffer_put_number(&frame, body.length, FRAME_HEADER);
	buffer_append(&frame, body.data, body.length);
	buffer_free(&body);
	seed_send(seed, connection, &frame);
}

/* Likewise. The daemon answers each with a call. */
static void send_message(const struct ring *ring, uint32_t tag, struct buffer body)
{
	int connection = greet(ring->seed, ring->listener, STREAM_BOOTSTRAP);
	struct buffer envelope = {};

	buffer_put_number(&envelope, (uint64_t)tag << 32 | ring->rank, sizeof(uint64_t));
	send_frame(ring->seed, connection, envelope);
	send_frame(ring->seed, connection, body);
	ring->seed->daemons_calls++;
}

/* Likewise. What it passes on is not read, and so is zeros. */
static void gather(const struct ring *ring, struct buffer record)
{
	size_t back = ring->release->version >= BOTH_WAYS_FROM ? (ring->ranks - 1) / 2 : 0;
	struct buffer onward = zeros((ring->ranks - 2 - back) * (FRAME_HEADER + record.length));
	struct buffer backward = zeros(back * (FRAME_HEADER + record.length));

	send_frame(ring->seed, ring->next, record);
	seed_send(ring->seed, ring->next, &onward);
	seed_send(ring->seed, ring->previous, &backward);
}

static void connect_ring(struct ring *ring, uint32_t group)
{
	const struct nccl_layout *layout = ring->release->layout;
	const uint64_t handle = (uint64_t)HANDLE << 32 * group;
	struct buffer record = zeros(layout->addresses.size);
	struct seed *seed = ring->seed;

	ring->next = greet(seed, ring->listener, STREAM_BOOTSTRAP);
	ring->previous = DAEMONS_CALL(seed->daemons_calls++);
	put_address(&record, layout->addresses.listener.offset, 1);
	gather(ring, record);
	record = zeros(layout->peer_info.size);
	put_field(&record, layout->peer_info.host_hash, handle);
	gather(ring, record);
	gather(ring, zeros(layout->graphs.size));
	ANNOUNCE(seed, ANNOUNCE_READY, .id = handle);
	seed_expect(seed, seed->shim, &handle, sizeof(handle));
}

static void check_in(const struct ring *ring)
{
	const __auto_type layout = &ring->release->layout->check_in;
	struct buffer record = zeros(layout->size);

	put_field(&record, layout->rank, ring->rank);
	put_field(&record, layout->ranks, ring->ranks);
	put_address(&record, layout->callback.offset, 1);
	put_address(&record, layout->ring.offset, 1);
	send_frame(ring->seed, greet(ring->seed, ring->listener, STREAM_BOOTSTRAP), record);
	ring->seed->daemons_calls++;
}

static struct ring join(struct seed *seed, const struct nccl_release *release)
{
	struct ring ring = { seed, release, seed->world, JOB_RANK,
			     .listener = AT_TCP + seed->listeners++ };

	seed->shim = seed_dial(seed, AT_ANNOUNCEMENTS);
	ANNOUNCE(seed, ANNOUNCE_NCCL, .id = release->version);
	ANNOUNCE(seed, ANNOUNCE_COMMUNICATOR, .place = { ring.ranks, ring.rank });
	check_in(&ring);
	connect_ring(&ring, 0);
	return ring;
}

/* Sets its port. Returns the connection on which the real rank sends, if it does. */
static int connect_peer(const struct ring *ring, struct nccl_proxy_op *proxy_op)
{
	int64_t ahead = (int64_t)proxy_op->peer - ring->rank;
	uint32_t tag = emu_wrap(proxy_op->sends ? ahead : -ahead, ring->ranks) << 8;
	const struct nccl_layout *layout = ring->release->layout;
	struct buffer entry = zeros(layout->connect.size);
	struct seed *seed = ring->seed;
	int connection = -1;

	proxy_op->port =
		proxy_op->sends ? HOST_FIRST_PORT + seed->listeners : ++seed->daemons_calls;
	if (!proxy_op->sends) {
		put_address(&entry, layout->handle.address.offset, (int)proxy_op->port);
		put_field(&entry, layout->handle.magic, 1);
	}
	send_message(ring, tag, entry);
	if (proxy_op->sends)
		connection = greet(seed, AT_TCP + seed->listeners++, STREAM_DATA);
	send_message(ring, tag | TAG_SYNC, zeros(0));
	return connection;
}

static void count_pat_message(void *connections, const struct emu_nccl_pat_message *message)
{
	((struct emu_nccl_connection *)connections)[2 * message->dimension + message->sent]
		.messages++;
}

static size_t list_connections(const struct emu_nccl_part *part, struct emu_nccl_connection *list)
{
	const struct emu_nccl_pat pat = emu_nccl_pat_of(part);
	size_t count = emu_nccl_connections(part, list);

	if (part->algorithm == EMU_NCCL_PAT)
		emu_nccl_pat_walk(&pat, count_pat_message, list);
	for (size_t i = 0; i < count && part->algorithm != EMU_NCCL_PAT; i++)
		list[i].messages = emu_nccl_messages(part);
	return count;
}

/* Two kernels, since the second inherits the peers' lags. An engine takes empty messages too. */
static void play(const struct ring *ring, const struct emu_nccl_part *part)
{
	struct emu_nccl_connection list[EMU_NCCL_MAX_CONNECTIONS];
	struct nccl_proxy_op proxy_ops[EMU_NCCL_MAX_CONNECTIONS];
	int connections[EMU_NCCL_MAX_CONNECTIONS];
	size_t count = list_connections(part, list);
	struct seed *seed = ring->seed;

	for (size_t i = 0; i < count; i++) {
		proxy_ops[i] = (struct nccl_proxy_op){ 0,
						       list[i].peer,
						       list[i].sends,
						       list[i].messages,
						       .chunk_bytes = CHUNK_BYTES,
						       .most_bytes = CHUNK_BYTES };
		connections[i] = connect_peer(ring, &proxy_ops[i]);
	}
	for (uint64_t id = 1; id <= 2; id++) {
		ANNOUNCE(seed, ANNOUNCE_TASK, .id = id,
			 .task = { part->op, id, BYTES, part->algorithm, part->protocol, 1, true });
		/* Receives first, or a tree would be taken for the other. */
		for (size_t i = 0; i < 2 * count; i++)
			if (list[i % count].sends == i / count)
				ANNOUNCE(seed, ANNOUNCE_PROXY_OP, .id = id,
					 .proxy_op = proxy_ops[i % count]);
		ANNOUNCE(seed, ANNOUNCE_KERNEL_START, .id = id);
		if (id == 1)
			seed_steer(seed, NULL);
		for (size_t i = 0; i < count; i++) {
			struct buffer frames =
				zeros((size_t)list[i].sends * list[i].messages * EMU_NCCL_HEADER);

			if (list[i].sends)
				seed_send(seed, connections[i], &frames);
		}
		seed->runs++;
		ACT(seed, ACT_SLEEP, 600 * JOB_MS);
		ACT(seed, ACT_EXPECT_RUNS, seed->runs);
		ANNOUNCE(seed, ANNOUNCE_KERNEL_END, .id = id);
	}
}

static void sow_operation(enum cluster cluster, unsigned int flags, enum emu_op_kind kind,
			  enum emu_nccl_algorithm algorithm)
{
	struct seed seed = seed_begin(cluster, flags);
	struct ring ring = join(&seed, kind % 2 ? nccl_releases : NEWEST);

	ANNOUNCE(&seed, ANNOUNCE_INVENTION, .id = kind, .invented = INVENTED_KEPT);
	ANNOUNCE(&seed, ANNOUNCE_PARTNERS, .id = 2);
	play(&ring, &(struct emu_nccl_part){ { kind, ring.ranks, ring.rank, 1, BYTES, 4 },
					     algorithm,
					     algorithm == EMU_NCCL_RING && flags ? EMU_NCCL_LL :
										   EMU_NCCL_SIMPLE,
					     .share = { BYTES, CHUNK_BYTES } });
	ANNOUNCE(&seed, ANNOUNCE_BRACKET, .since = -JOB_MS, .called = 1, .returned = 2);
	ANNOUNCE(&seed, ANNOUNCE_CLOSE);
	fuzz_seed(&seed.bytes);
}

/* One kernel with a send to each peer and a receive from each, on two channels. */
static void sow_all_to_all(enum cluster cluster)
{
	struct seed seed = seed_begin(cluster, 0);
	const struct ring ring = join(&seed, NEWEST);
	uint32_t tasks = 2 * (ring.ranks - 1);

	for (uint32_t id = 0; id < tasks; id++) {
		struct nccl_proxy_op proxy_op = { 0, (ring.rank + 1 + id / 2) % ring.ranks, id % 2,
						  1, .most_bytes = CHUNK_BYTES };
		const struct emu_op op = { proxy_op.sends ? EMU_OP_SEND : EMU_OP_RECV,
					   ring.ranks,
					   ring.rank,
					   proxy_op.peer,
					   BYTES,
					   1 };
		int connection = connect_peer(&ring, &proxy_op);
		struct buffer frames = zeros((size_t)2 * EMU_NCCL_HEADER);

		ANNOUNCE(&seed, ANNOUNCE_TASK, .id = id,
			 .task = { op, 1, BYTES, EMU_NCCL_P2P, .channels = 2 });
		for (; proxy_op.channel < 2; proxy_op.channel++)
			ANNOUNCE(&seed, ANNOUNCE_PROXY_OP, .id = id, .proxy_op = proxy_op);
		seed_send(&seed, connection, &frames);
	}
	ANNOUNCE(&seed, ANNOUNCE_KERNEL_START);
	ACT(&seed, ACT_SLEEP, 100 * JOB_MS);
	ACT(&seed, ACT_EXPECT_RUNS, 1);
	for (uint32_t i = 0; i < 2 * tasks; i++)
		ANNOUNCE(&seed, ANNOUNCE_KERNEL_END, .id = i / 2);
	fuzz_seed(&seed.bytes);
}

/* Of the real rank and the next, whether the job tells that or [parallel] does. */
static struct ring announce_child(const struct ring *parent, bool told, bool shrinks)
{
	struct seed *seed = parent->seed;

	ANNOUNCE(seed, ANNOUNCE_SPLIT, .group = 1,
		 .split = { { 2, 0, .members_follow = told }, .color = 1, .shrinks = shrinks });
	if (told)
		ANNOUNCE(seed, ANNOUNCE_MEMBERS, .group = 1, .runs = { { 0, 2, JOB_RANK, 1 } });
	return (struct ring){ seed, parent->release, 2, 0, .listener = AT_TCP + seed->listeners++ };
}

static void split(const struct ring *parent)
{
	const __auto_type layout = &parent->release->layout->split;
	struct buffer record = zeros(layout->size), address = zeros(RING_BYTES);

	put_field(&record, layout->color, 1);
	gather(parent, record);
	put_address(&address, 0, 1);
	send_message(parent, TAG_SPLIT, address);
}

static void sow_split(bool told, bool shrinks)
{
	struct seed seed = seed_begin(CLUSTER_NODES, JOB_LASTING);
	struct ring parent = join(&seed, NEWEST), child = announce_child(&parent, told, shrinks);

	split(&parent);
	connect_ring(&child, 1);
	ANNOUNCE(&seed, ANNOUNCE_OVERRIDE, .text = "NCCL_ALGO");
	fuzz_seed(&seed.bytes);
}

/* A child that has connected its ring by way of a root is then split off too. */
static void sow_second_ring(void)
{
	struct seed seed = seed_begin(CLUSTER_PLAIN, 0);
	struct ring parent = join(&seed, NEWEST), child = announce_child(&parent, true, false);

	check_in(&child);
	connect_ring(&child, 1);
	split(&parent);
	greet(&seed, child.listener, STREAM_BOOTSTRAP);
	ACT(&seed, ACT_HANG_UP, child.next);
	fuzz_bad_seed(&seed.bytes);
}

static void sow(void)
{
	static const uint32_t operations[][2] = {
		{ EMU_OP_ALL_REDUCE, EMU_NCCL_RING },
		{ EMU_OP_ALL_REDUCE, EMU_NCCL_TREE },
		{ EMU_OP_REDUCE_SCATTER, EMU_NCCL_RING },
		{ EMU_OP_ALL_GATHER, EMU_NCCL_PAT },
		{ EMU_OP_BROADCAST, EMU_NCCL_RING },
		{ EMU_OP_REDUCE, EMU_NCCL_RING },
		{ EMU_OP_SEND, EMU_NCCL_P2P },
		{ EMU_OP_RECV, EMU_NCCL_P2P },
	};

	for (size_t i = 0; i < EMU_LENGTH(operations); i++) {
		sow_operation(CLUSTER_PLAIN, i % 2 * JOB_PACKETS, operations[i][0],
			      operations[i][1]);
		sow_operation(CLUSTER_NODES + i % 3, JOB_LASTING, operations[i][0],
			      operations[i][1]);
	}
	sow_operation(CLUSTER_PIPELINE, 0, EMU_OP_RECV, EMU_NCCL_P2P);
	sow_operation(CLUSTER_LARGE, 0, EMU_OP_ALL_REDUCE, EMU_NCCL_TREE);
	sow_operation(CLUSTER_LARGE, 0, EMU_OP_BROADCAST, EMU_NCCL_RING);
	sow_split(false, false);
	sow_split(true, false);
	sow_split(true, true);
	sow_all_to_all(CLUSTER_PLAIN);
	sow_all_to_all(CLUSTER_NODES);
	sow_second_ring();
}

static bool run(struct bytes input)
{
	return job_run(input, ~0u);
}

const struct fuzz_target fuzz_nccl = { "nccl", run, sow, job_words, 4096, 500 };
