// SPDX-License-Identifier: MIT
#include "selftests/fuzz/job.h"

#include <json-c/json.h>

#include "libemu/core/frame.h"

#define MAX_SLEEP_NS (8 * NS_PER_S)
#define MAX_ZEROS (1 << 20)
/* The daemon simulates each packet and chunk, which for more would only be slow. */
#define MAX_BYTES (8 << 20)
#define MIN_CHUNK_BYTES 2048

#define LINK "[link]\nrate = 1gbit\nlatency = 50us\n"

int daemon_main(int argc, char **argv);

static const struct {
	uint32_t world, seats;
	const char *settings;
} clusters[CLUSTERS] = {
	[CLUSTER_PLAIN] = { 4, 1, LINK },
	[CLUSTER_PIPELINE] = { 4, 1, LINK "[parallel]\npp = 4\nmicro_batches = 2\n" },
	[CLUSTER_NODES] = { 4, 2, "ranks_per_node = 2\n" LINK "[parallel]\ntp = 2\n" },
	[CLUSTER_TROUBLED] = { 4, 1,
			       LINK
			       "[stragglers]\nscale = 1ms\n[at 50ms]\nrate = 500mbit\n"
			       "[peer 0]\nrate = 400mbit\nlatency = 1ms\ndelay = 1ms\n"
			       "[peer 1]\nstalls = 9s\nstall_for = 1s\n[peer 3]\ndies = 12s\n" },
	[CLUSTER_DICTATED] = { 4, 1, LINK "transport = rdma\n[compression]\nbits = 4\n" },
	[CLUSTER_LARGE] = { 40, 1, LINK },
};

/* Whole acts that are rare in the seeds. */
_Static_assert(ACT_DIAL == 0 && ACT_SLEEP == 4 && ACT_LIMIT == 7 && ACTS == 10, "spelled below");
const char *const job_words[] = {
	ACT_MARK "\x0a\x01\x02" ACT_MARK,
	ACT_MARK "\x0a\x03" ACT_MARK,
	ACT_MARK "\x04\xe6\x20" ACT_MARK,
	ACT_MARK "\x05\x02" ACT_MARK,
	ACT_MARK "\x06\x01" ACT_MARK,
	ACT_MARK "\x07\x01" ACT_MARK,
	NULL,
};

static struct job {
	struct reader input;
	unsigned int listeners;
	bool disappointed;
} job;

/* Leaves alone what must be refused for its size. */
static void shrink(uint64_t *bytes)
{
	if (*bytes <= (uint64_t)EMU_MAX_LENGTH << 8)
		*bytes %= MAX_BYTES;
}

static void announce(struct reader *input, uint64_t connection)
{
	struct announcement announcement = {};
	struct bytes body;

	announcement.type = take_number(input);
	announcement.rank = take_number(input);
	announcement.group = take_number(input);
	announcement.id = take_number(input);
	announcement.time = (int64_t)((uint64_t)host_now() + take_number(input));
	announcement.since = (int64_t)((uint64_t)host_now() + take_number(input));
	announcement.cpu = take_number(input);
	body = take_bytes(input);
	memcpy(announcement.runs, body.data,
	       emu_min((int64_t)body.length, sizeof(announcement.runs)));
	if (announcement.type == ANNOUNCE_START || announcement.type == ANNOUNCE_TASK)
		shrink(&announcement.op.bytes);
	if (announcement.type == ANNOUNCE_TASK)
		shrink(&announcement.task.bytes);
	if (announcement.type == ANNOUNCE_PROXY_OP) {
		struct nccl_proxy_op *proxy_op = &announcement.proxy_op;

		if (proxy_op->chunk_bytes && proxy_op->chunk_bytes < MIN_CHUNK_BYTES)
			proxy_op->chunk_bytes += MIN_CHUNK_BYTES;
		if (proxy_op->most_bytes && proxy_op->most_bytes < MIN_CHUNK_BYTES)
			proxy_op->most_bytes += MIN_CHUNK_BYTES;
		proxy_op->messages %= MAX_BYTES / MIN_CHUNK_BYTES;
	}
	host_send(connection, (struct bytes){ (char *)&announcement, sizeof(announcement) }, 0);
}

static void steer(struct reader *input, uint64_t connection)
{
	struct steer_request request = { .version = TRAINEMU_VERSION };

	request.type = take_number(input);
	request.change.of_peers = take_number(input);
	request.change.first = take_number(input);
	request.change.last = take_number(input);
	request.change.after_ns = take_number(input);
	for (int key = 0; key < LINK_KEYS; key++) {
		struct bytes value = take_bytes(input);

		memcpy(request.change.values[key], value.data,
		       emu_min((int64_t)value.length, LINK_VALUE_MAX));
	}
	host_send(connection, (struct bytes){ (char *)&request, sizeof(request) }, 0);
}

static void perform(struct reader *input, enum act act)
{
	uint64_t number = take_number(input);
	struct bytes bytes, received;

	switch (act) {
	case ACT_DIAL:
		if (job.listeners >> (number < AT_TCP ? number : AT_TCP) & 1)
			host_dial(number, take_number(input));
		break;
	case ACT_SEND:
		bytes = take_bytes(input);
		host_send(number, bytes, take_below(input, MAX_ZEROS));
		break;
	case ACT_ANNOUNCE:
		announce(input, number);
		break;
	case ACT_STEER:
		steer(input, number);
		break;
	case ACT_SLEEP:
		host_sleep((int64_t)(number % MAX_SLEEP_NS));
		break;
	case ACT_HANG_UP:
		host_hang_up(number);
		break;
	case ACT_TOGGLE_READING:
		host_toggle_reading(number);
		break;
	case ACT_LIMIT:
		host_limit(number);
		break;
	case ACT_EXPECT_BYTES:
		bytes = take_bytes(input);
		received = host_received(number);
		job.disappointed |=
			!memmem(received.data, received.length, bytes.data, bytes.length);
		break;
	default:
		job.disappointed |= (uint64_t)host_daemon()->totals.finished != number;
	}
}

/* Up to the next mark, which is dropped. */
static struct reader take_piece(void)
{
	struct bytes rest = job.input.rest;
	const char *mark = memmem(rest.data, rest.length, ACT_MARK, strlen(ACT_MARK));
	struct reader piece = { .rest = read_bytes(&job.input, mark ? (size_t)(mark - rest.data) :
								      rest.length) };

	read_bytes(&job.input, mark ? strlen(ACT_MARK) : 0);
	return piece;
}

static void idle(void)
{
	uint64_t act = ACTS;

	if (!job.input.rest.length) {
		job.disappointed |= host_daemon()->stopping || host_daemon()->last_fault[0];
		host_end_daemon();
	}
	while (act >= ACTS && job.input.rest.length) {
		struct reader piece = take_piece();

		act = take_below(&piece, (uint64_t)2 * ACTS);
		perform(&piece, act % ACTS);
	}
}

/* Whatever the job says, each line has to be one JSON object. */
static void check_record(struct buffer record)
{
	struct json_tokener *tokener = json_tokener_new();

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	MUST(record.length);
	for (const char *line = record.data, *end; line < record.data + record.length;
	     line = end + 1) {
		struct json_object *json;

		end = memchr(line, '\n', record.data + record.length - line);
		MUST(end);
		json = json_tokener_parse_ex(tokener, line, (int)(end - line));
		MUST(json_object_object_get(json, "type"));
		MUST(json_tokener_get_parse_end(tokener) == (size_t)(end - line));
		json_object_put(json);
	}
	json_tokener_free(tokener);
	buffer_free(&record);
}

bool job_run(struct bytes input, unsigned int listeners)
{
	struct daemon_orders orders = { .rank = JOB_RANK,
					.patience_ns = NS_PER_S,
					.guest = geteuid() };
	struct buffer config = {};
	uint64_t cluster, flags;
	struct reader head;

	job = (struct job){ .input.rest = input, .listeners = listeners };
	head = take_piece();
	cluster = take_below(&head, CLUSTERS);
	flags = take_number(&head);
	orders.real_ranks = clusters[cluster].seats;
	orders.kernel = flags & JOB_PACKETS;
	orders.lasting = flags & JOB_LASTING;
	orders.steps = flags & JOB_FEW_STEPS ? 3 : 0;
	buffer_printf(&config, "[cluster]\nworld = %u\n%s", clusters[cluster].world,
		      clusters[cluster].settings);
	fuzz_file(CONFIG_FILE, buffer_bytes(&config));
	buffer_free(&config);
	host_boot(&orders, idle);
	MUST(!daemon_main(1, (char *[]){ "trainemud", NULL }));
	check_record(host_halt());
	return !job.disappointed && !job.input.rest.length;
}

struct seed seed_begin(enum cluster cluster, unsigned int flags)
{
	struct seed seed = { .world = clusters[cluster].world, .seats = clusters[cluster].seats };

	seed.listeners = (int)seed.seats;
	PUT_NUMBERS(&seed.bytes, cluster, flags);
	return seed;
}

int seed_dial(struct seed *seed, int listener)
{
	ACT(seed, ACT_DIAL, listener, 0);
	return OUR_CALL(seed->calls++);
}

static size_t without_zeros(const char *bytes, size_t length)
{
	while (length && !bytes[length - 1])
		length--;
	return length;
}

void seed_send(struct seed *seed, int connection, struct buffer *bytes)
{
	size_t length = without_zeros(bytes->data, bytes->length);

	ACT(seed, ACT_SEND, connection);
	put_bytes(&seed->bytes, bytes->data, length);
	put_number(&seed->bytes, (int64_t)(bytes->length - length));
	buffer_free(bytes);
}

void seed_announce(struct seed *seed, const struct announcement *announcement)
{
	const char *body = (const char *)announcement->runs;
	size_t length = without_zeros(body, sizeof(announcement->runs));

	ACT(seed, ACT_ANNOUNCE, seed->shim, announcement->type, announcement->rank ?: JOB_RANK,
	    announcement->group, announcement->id, announcement->time, announcement->since,
	    announcement->cpu);
	/* With some of the zeros, which are fields too. */
	put_bytes(&seed->bytes, body,
		  length ? emu_min((int64_t)length + 12, sizeof(announcement->runs)) : 0);
}

void seed_expect(struct seed *seed, int connection, const void *bytes, size_t length)
{
	ACT(seed, ACT_EXPECT_BYTES, connection);
	put_bytes(&seed->bytes, bytes, length);
}

void seed_steer(struct seed *seed, const struct link_change *change)
{
	static const struct link_change none;
	int connection = seed_dial(seed, AT_STEERING);
	struct steer_reply granted = {};

	ACT(seed, ACT_STEER, connection, change ? STEER_LINK : STEER_SHOW);
	change = change ?: &none;
	PUT_NUMBERS(&seed->bytes, change->of_peers, change->first, change->last, change->after_ns);
	for (int key = 0; key < LINK_KEYS; key++)
		put_bytes(&seed->bytes, change->values[key], strlen(change->values[key]));
	granted.access = (struct cluster_access){ .rank = JOB_RANK, .real_ranks = seed->seats };
	seed_expect(seed, connection, &granted,
		    offsetof(struct steer_reply, access.ranks_per_node));
}
