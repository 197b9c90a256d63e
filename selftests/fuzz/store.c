// SPDX-License-Identifier: MIT
/* TCPStore's protocol. */
#include "selftests/fuzz/store.h"

#define MAGIC 0x3c85f7ce
#define WORD sizeof(uint64_t)

int store_connect(struct seed *seed, int seat)
{
	int client = seed_dial(seed, AT_TCP + seat);
	struct buffer request = {};

	buffer_put_number(&request, STORE_VALIDATE, 1);
	buffer_put_number(&request, MAGIC, sizeof(uint32_t));
	seed_send(seed, client, &request);
	return client;
}

void store_ask(struct seed *seed, int client, enum store_opcode opcode, const char *key,
	       const struct buffer *value)
{
	struct buffer request = {};

	buffer_put_number(&request, opcode, 1);
	if (opcode == STORE_CHECK || opcode == STORE_WAIT || opcode == STORE_MULTI_GET ||
	    opcode == STORE_MULTI_SET)
		buffer_put_number(&request, 1, WORD);
	if (key)
		buffer_put_string(&request, bytes_of_text(key));
	if (opcode == STORE_COMPARE_SET)
		buffer_put_string(&request, bytes_of_text(""));
	if (opcode == STORE_ADD || opcode == STORE_BARRIER)
		buffer_put_number(&request, 41, WORD);
	if (opcode == STORE_PING)
		buffer_put_number(&request, 7, sizeof(uint32_t));
	if (value)
		buffer_put_string(&request, buffer_bytes(value));
	seed_send(seed, client, &request);
}

static void expect(struct seed *seed, int client, const char *text)
{
	seed_expect(seed, client, text, strlen(text));
}

static void sow_values(enum cluster cluster)
{
	const struct buffer one = { .data = "1", .length = 1 },
			    word = { .data = "word", .length = 4 };
	struct seed seed = seed_begin(cluster, 0);
	int first = store_connect(&seed, 0), second = store_connect(&seed, (int)seed.seats - 1);

	store_ask(&seed, first, STORE_PING, NULL, NULL);
	store_ask(&seed, second, STORE_WAIT, "a", NULL);
	ACT(&seed, ACT_SLEEP, 1600 * JOB_MS);
	store_ask(&seed, first, STORE_SET, "a", &one);
	store_ask(&seed, first, STORE_ADD, "a", NULL);
	store_ask(&seed, first, STORE_APPEND, "a", &word);
	store_ask(&seed, second, STORE_MULTI_GET, "a", NULL);
	expect(&seed, second, "42word");
	store_ask(&seed, first, STORE_COMPARE_SET, "b", &word);
	store_ask(&seed, first, STORE_CHECK, "b", NULL);
	store_ask(&seed, first, STORE_LIST_KEYS, NULL, NULL);
	store_ask(&seed, first, STORE_DELETE_KEY, "b", NULL);
	store_ask(&seed, first, STORE_GETNUMKEYS, NULL, NULL);
	store_ask(&seed, first, STORE_BARRIER, "c", NULL);
	store_ask(&seed, second, STORE_WAIT, "never", NULL);
	store_ask(&seed, second, STORE_CANCEL_WAIT, NULL, NULL);
	ACT(&seed, ACT_TOGGLE_READING, first);
	ACT(&seed, ACT_HANG_UP, second);
	fuzz_seed(&seed.bytes);
}

static void sow_queue_and_peers(void)
{
	const struct buffer item = { .data = "item", .length = 4 },
			    own = { .data = "own", .length = 3 };
	struct seed seed = seed_begin(CLUSTER_PLAIN, 0);
	int client = store_connect(&seed, 0);

	store_ask(&seed, client, STORE_QUEUE_PUSH, "q", &item);
	store_ask(&seed, client, STORE_QUEUE_PUSH, "q", &item);
	store_ask(&seed, client, STORE_QUEUE_LEN, "q", NULL);
	store_ask(&seed, client, STORE_QUEUE_POP, "q", NULL);
	expect(&seed, client, "item");
	store_ask(&seed, client, STORE_MULTI_SET, "rank2", &own);
	store_ask(&seed, client, STORE_GET, "rank3", NULL);
	expect(&seed, client, "own");
	store_ask(&seed, client, STORE_WAIT, "/last_member", NULL);
	store_ask(&seed, client, STORE_GET, "/cuda//0", NULL);
	store_ask(&seed, client, STORE_GET, "torchelastic/assigned_ranks/1", NULL);
	expect(&seed, client, "[2, 4, 2, 4]");
	fuzz_seed(&seed.bytes);
}

static void sow(void)
{
	sow_values(CLUSTER_PLAIN);
	sow_values(CLUSTER_NODES);
	sow_queue_and_peers();
}

static bool run(struct bytes input)
{
	return job_run(input, 1 << AT_TCP);
}

static const char *const words[] = { "default_pg/", ":last_worker", "-9223372036854775808", NULL };

const struct fuzz_target fuzz_store = { "store", run, sow, words, 1024, 300 };
