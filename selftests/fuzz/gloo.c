// SPDX-License-Identifier: MIT
/* A job on Gloo: its announcements, its address in the store, and its frames. */
#include <netinet/in.h>

#include "libemu/gloo/algorithm.h"
#include "libemu/gloo/plan.h"
#include "libemu/gloo/wire.h"
#include "selftests/fuzz/store.h"

#define PREFIX "default_pg/0//cpu/0/"
#define PAYLOAD 8

static struct buffer own_address(const struct seed *seed)
{
	const struct sockaddr_in listener = { AF_INET, htons(1), { htonl(INADDR_LOOPBACK) }, {} };
	struct buffer record = {};

	buffer_put_string(&record, bytes_of_text("h"));
	buffer_put_number(&record, sizeof(struct sockaddr_storage) + sizeof(int64_t),
			  sizeof(int64_t));
	buffer_append(&record, &listener, sizeof(listener));
	buffer_append(&record, NULL, sizeof(struct sockaddr_storage) - sizeof(listener));
	buffer_append(&record, NULL, (1 + seed->world) * sizeof(int64_t));
	return record;
}

/* Returns the first of the daemon's calls, which are in the order of the peers. */
static int join(struct seed *seed, uint32_t rank)
{
	struct buffer address = own_address(seed);
	int client = store_connect(seed, (int)rank - JOB_RANK), first = seed->daemons_calls;
	char key[64];

	ACT(seed, ACT_DIAL, AT_ANNOUNCEMENTS, rank);
	seed->shim = OUR_CALL(seed->calls++);
	ANNOUNCE(seed, ANNOUNCE_PROCESS, .rank = rank, .text = "2.8");
	ANNOUNCE(seed, ANNOUNCE_POST, .post = { "0a1b2" });
	ANNOUNCE(seed, ANNOUNCE_FIND_POST, .id = rank);
	ANNOUNCE(seed, ANNOUNCE_GROUP, .place = { seed->world, rank, seed->world, rank });
	ANNOUNCE(seed, ANNOUNCE_MEMBERS, .runs = { { 0, seed->world, 0, 1 } });
	snprintf(key, sizeof(key), PREFIX "%u", rank);
	store_ask(seed, client, STORE_SET, key, &address);
	buffer_free(&address);
	for (uint32_t peer = 0; peer < seed->world; peer++) {
		snprintf(key, sizeof(key), PREFIX "%u", peer);
		if (peer != rank)
			store_ask(seed, client, STORE_GET, key, NULL);
	}
	seed->daemons_calls += (int)seed->world - 1;
	return first;
}

/* An engine goes by the type and the key, so the payloads can be short. */
static void send_frames(struct seed *seed, const struct emu_op *op, uint64_t tag, int first_call)
{
	const struct emu_link_settings settings = { .rate_bits_per_s = 1000000000, .mss = 1448 };
	struct emu_link_model link;
	struct emu_plan plan;

	MUST(!emu_link_model_init(&link, &settings));
	MUST(!emu_gloo_plan(&(struct emu_situation){ .op = *op, .link = &link }, &plan));
	for (uint32_t i = 0; i < plan.schedule.nr_inputs; i++) {
		const struct emu_input *input = &plan.schedule.inputs[i];
		const struct emu_header header = { input->type, emu_gloo_slot(op->kind, tag),
						   PAYLOAD };

		for (uint32_t k = 0; k < input->count; k++) {
			uint32_t peer = (input->peer + k * input->peer_stride) % op->ranks;
			struct buffer frame = {};

			buffer_append(&frame, NULL,
				      EMU_GLOO_HEADER +
					      emu_header_payload(&emu_gloo_format, &header));
			emu_header_encode(&emu_gloo_format, &header, (uint8_t *)frame.data);
			seed_send(seed, DAEMONS_CALL(first_call + peer - (peer > op->rank)),
				  &frame);
		}
	}
	emu_plan_free(&plan);
}

static void begin(struct seed *seed, struct emu_op op, uint64_t tag, int first_call)
{
	ANNOUNCE(seed, ANNOUNCE_START, .id = tag, .op = op, .tag = tag, .floating = true);
	send_frames(seed, &op, tag, first_call);
	seed->runs++;
}

static void end(struct seed *seed, uint64_t tag)
{
	ACT(seed, ACT_SLEEP, 200 * JOB_MS);
	ANNOUNCE(seed, ANNOUNCE_END, .id = tag, .since = -JOB_MS, .cpu = 5);
}

static void leave(struct seed *seed)
{
	ANNOUNCE(seed, ANNOUNCE_WAIT, .since = -JOB_MS);
	ANNOUNCE(seed, ANNOUNCE_USAGE, .peak_bytes = 9);
	ACT(seed, ACT_EXPECT_RUNS, seed->runs);
	ANNOUNCE(seed, ANNOUNCE_CLOSE);
	ACT(seed, ACT_HANG_UP, seed->shim);
	fuzz_seed(&seed->bytes);
}

static struct emu_op op_of(enum emu_op_kind kind, uint32_t root, uint64_t bytes)
{
	bool reduces = kind == EMU_OP_ALL_REDUCE || kind == EMU_OP_REDUCE;

	return (struct emu_op){
		kind, 4, JOB_RANK, root, kind == EMU_OP_BARRIER ? 0 : bytes, reduces ? 4 : 1
	};
}

/* The second operation inherits the peers' pace from the first. */
static void sow_operation(enum cluster cluster, unsigned int flags, enum emu_op_kind kind)
{
	struct seed seed = seed_begin(cluster, flags);

	join(&seed, JOB_RANK);
	begin(&seed, op_of(kind, 1, kind ? 80000 : 16), 1, 0);
	seed_steer(&seed, NULL);
	end(&seed, 1);
	begin(&seed, op_of(EMU_OP_BROADCAST, JOB_RANK, 64), 2, 0);
	end(&seed, 2);
	ANNOUNCE(&seed, ANNOUNCE_UPDATE);
	leave(&seed);
}

/* The third of four stages, with two micro-batches. */
static void sow_pipeline(void)
{
	static const uint32_t transfers[][2] = {
		{ EMU_OP_RECV, 1 }, { EMU_OP_SEND, 3 }, { EMU_OP_RECV, 1 }, { EMU_OP_SEND, 3 },
		{ EMU_OP_RECV, 3 }, { EMU_OP_SEND, 1 }, { EMU_OP_RECV, 3 }, { EMU_OP_SEND, 1 },
	};
	struct seed seed = seed_begin(CLUSTER_PIPELINE, JOB_FEW_STEPS);

	join(&seed, JOB_RANK);
	ANNOUNCE(&seed, ANNOUNCE_OPTIMIZER);
	for (size_t i = 0; i <= EMU_LENGTH(transfers); i++) {
		const uint32_t *transfer = transfers[i % EMU_LENGTH(transfers)];

		if (i == EMU_LENGTH(transfers)) {
			begin(&seed, op_of(EMU_OP_BARRIER, 0, 0), 99, 0);
			ACT(&seed, ACT_SLEEP, 2000 * JOB_MS);
			end(&seed, 99);
			ANNOUNCE(&seed, ANNOUNCE_UPDATE);
		}
		begin(&seed, op_of(transfer[0], transfer[1], 80000), i, 0);
		ACT(&seed, ACT_SLEEP, 400 * JOB_MS);
		end(&seed, i);
	}
	ACT(&seed, ACT_SLEEP, 4000 * JOB_MS);
	leave(&seed);
}

static void sow_two_real_ranks(void)
{
	struct seed seed = seed_begin(CLUSTER_NODES, JOB_LASTING);

	join(&seed, JOB_RANK);
	begin(&seed, op_of(EMU_OP_SEND, JOB_RANK + 1, 100), 1, 0);
	begin(&seed, (struct emu_op){ EMU_OP_RECV, 4, JOB_RANK + 1, JOB_RANK, 100, 1 }, 1,
	      join(&seed, JOB_RANK + 1));
	end(&seed, 1);
	leave(&seed);
}

static void sow_odd_flags(void)
{
	struct seed seed = seed_begin(CLUSTER_PLAIN, 0);

	join(&seed, JOB_RANK);
	ANNOUNCE(&seed, ANNOUNCE_GROUP, .group = 1, .place = { 2, 0, .untouched = 49 });
	ANNOUNCE(&seed, ANNOUNCE_START, .op = op_of(EMU_OP_RECV, 1, 8), .floating = 49);
	leave(&seed);
}

/* A second connection of one process closes its group, or uses it as another real rank. */
static void sow_second_connection(bool speaks)
{
	struct seed seed = seed_begin(CLUSTER_NODES, 0);
	int first;

	join(&seed, JOB_RANK);
	first = seed.shim;
	ANNOUNCE(&seed, ANNOUNCE_START, .op = op_of(EMU_OP_SEND, JOB_RANK + 1, 8));
	ACT(&seed, ACT_DIAL, AT_ANNOUNCEMENTS, JOB_RANK);
	seed.shim = OUR_CALL(seed.calls++);
	if (speaks)
		ANNOUNCE(&seed, ANNOUNCE_START, .rank = JOB_RANK + 1,
			 .op = op_of(EMU_OP_BARRIER, 0, 0));
	ACT(&seed, ACT_HANG_UP, speaks ? first : seed.shim);
	ACT(&seed, ACT_SLEEP, 2000 * JOB_MS);
	(speaks ? fuzz_bad_seed : fuzz_seed)(&seed.bytes);
}

static void sow(void)
{
	for (enum emu_op_kind kind = 0; kind < EMU_GLOO_OP_KINDS; kind++) {
		sow_operation(CLUSTER_PLAIN, kind % 2 * JOB_PACKETS, kind);
		sow_operation(CLUSTER_NODES + kind % 3, JOB_LASTING, kind);
	}
	sow_pipeline();
	sow_two_real_ranks();
	sow_odd_flags();
	sow_second_connection(false);
	sow_second_connection(true);
}

static bool run(struct bytes input)
{
	return job_run(input, ~0u);
}

const struct fuzz_target fuzz_gloo = { "gloo", run, sow, job_words, 4096, 500 };
