// SPDX-License-Identifier: MIT
/*
 * TCPStore's protocol. A request is an opcode byte and its fields, with no length in front and no
 * identifier. A string is a 64-bit length and its bytes.
 */
#include <inttypes.h>

#include "daemon/gloo/group.h"
#include "daemon/store/private.h"

#define MAGIC 0x3c85f7ce
#define WORD sizeof(uint64_t)

enum opcode {
	VALIDATE,
	SET,
	COMPARE_SET,
	GET,
	ADD,
	CHECK,
	WAIT,
	GETNUMKEYS,
	DELETE_KEY,
	APPEND,
	MULTI_GET,
	MULTI_SET,
	CANCEL_WAIT,
	PING,
	QUEUE_PUSH,
	QUEUE_POP,
	QUEUE_LEN,
	LIST_KEYS,
	BARRIER,
	OPCODES,
};

enum {
	KEYS_READY,
	KEYS_MISSING
};
enum {
	WAIT_OVER,
	WAIT_CANCELLED
};

static struct bytes read_key(struct client *client, struct reader *request)
{
	struct bytes key = read_string(request);
	struct store *store = client->store;

	snprintf(store->recent_key, sizeof(store->recent_key), "%.*s", BYTES_ARGS(key));
	store->key_is_new = true;
	return key;
}

static struct store_entry *find(struct client *client, struct bytes key)
{
	return table_find(&client->store->table, key);
}

static bool is_set(const struct store_entry *entry)
{
	return entry && (!entry->is_queue || entry->items);
}

/* Adds @more to the key's value, or replaces it. Running out of memory fails the reply. */
static struct store_entry *update(struct client *client, struct bytes key, struct bytes more,
				  bool replace)
{
	struct store_entry *entry = table_add(&client->store->table, key);

	if (entry && replace) {
		buffer_free(&entry->value);
		entry->is_queue = false;
		entry->items = 0;
	}
	if (entry)
		buffer_append(&entry->value, more.data, more.length);
	client->out.failed |= !entry || entry->value.failed;
	return entry;
}

static void serve_validate(struct client *client, struct reader *request)
{
	client->validated = read_number(request, sizeof(uint32_t)) == MAGIC;
}

static void serve_ping(struct client *client, struct reader *request)
{
	buffer_put_number(&client->out, read_number(request, sizeof(uint32_t)), sizeof(uint32_t));
}

static void serve_set(struct client *client, struct reader *request)
{
	struct bytes key = read_key(client, request), value = read_string(request);

	update(client, key, value, true);
	gloo_saw_value(client->seat, key, value);
}

static void serve_append(struct client *client, struct reader *request)
{
	struct bytes key = read_key(client, request);

	update(client, key, read_string(request), false);
}

static void serve_compare_set(struct client *client, struct reader *request)
{
	struct bytes key = read_key(client, request), expected = read_string(request);
	struct bytes desired = read_string(request);
	const struct store_entry *entry = find(client, key);

	if (entry ? !bytes_compare(buffer_bytes(&entry->value), expected) : !expected.length)
		entry = update(client, key, desired, true);
	buffer_put_string(&client->out, entry ? buffer_bytes(&entry->value) : expected);
}

static void serve_get(struct client *client, struct reader *request)
{
	struct bytes key = read_key(client, request);
	const struct store_entry *entry = find(client, key);
	struct buffer invented = {};

	/* Where real ranks are in a group with peers, each is a peer to the others too. */
	if (client->store->daemon->nr_seats > 1 && gloo_peer_address(client->seat, key, NULL))
		entry = NULL;
	if (!entry)
		peer_key(client, key, &invented);
	buffer_put_string(&client->out, buffer_bytes(entry ? &entry->value : &invented));
	client->out.failed |= invented.failed || client->out.length > MAX_BUFFERED;
	buffer_free(&invented);
}

/* A counter is kept as decimal text. */
static uint64_t add(struct client *client, struct bytes key, uint64_t amount)
{
	const struct store_entry *entry = find(client, key);
	char text[32] = "";
	uint64_t total;

	if (entry)
		snprintf(text, sizeof(text), "%.*s", BYTES_ARGS(buffer_bytes(&entry->value)));
	total = (uint64_t)strtoll(text, NULL, 10) + amount;
	snprintf(text, sizeof(text), "%" PRId64, (int64_t)total);
	update(client, key, bytes_of_text(text), true);
	return total;
}

static void serve_add(struct client *client, struct reader *request)
{
	struct bytes key = read_key(client, request);

	buffer_put_number(&client->out, add(client, key, read_number(request, WORD)), WORD);
}

/* The peers arrive with the real rank. */
static void serve_barrier(struct client *client, struct reader *request)
{
	struct bytes key = read_key(client, request);

	add(client, key, read_number(request, WORD));
	buffer_put_number(&client->out, WAIT_OVER, 1);
}

/* Peers' keys are left out: a job that only looks, as for a lock, sees what it alone has set. */
static void serve_check(struct client *client, struct reader *request)
{
	bool ready = true;

	for (uint64_t count = read_number(request, WORD); count; count--)
		ready &= is_set(find(client, read_key(client, request)));
	buffer_put_number(&client->out, ready ? KEYS_READY : KEYS_MISSING, 1);
}

bool request_resume(struct client *client, struct bytes *missing)
{
	struct reader keys = { .rest = buffer_bytes(&client->awaited) };

	if (!client->waiting_since)
		return true;
	while (keys.rest.length && !keys.exhausted) {
		*missing = read_string(&keys);
		if (!is_set(find(client, *missing)) && !peer_key(client, *missing, NULL))
			return false;
	}
	client->waiting_since = 0;
	buffer_put_number(&client->out, WAIT_OVER, 1);
	return true;
}

static void serve_wait(struct client *client, struct reader *request)
{
	struct bytes missing;

	client->awaited.length = 0;
	for (uint64_t count = read_number(request, WORD); count; count--)
		buffer_put_string(&client->awaited, read_key(client, request));
	client->out.failed |= client->awaited.failed;
	client->waiting_since = now_ns();
	client->warnings = 0;
	request_resume(client, &missing);
}

static void serve_cancel_wait(struct client *client, struct reader *request)
{
	(void)request;
	client->waiting_since = 0;
	buffer_put_number(&client->out, WAIT_CANCELLED, 1);
}

static void serve_count_keys(struct client *client, struct reader *request)
{
	uint64_t count = 0;

	(void)request;
	emu_list_for_each(const struct store_entry, entry, &client->store->table.entries, node)
		count += !entry->is_queue;
	buffer_put_number(&client->out, count, WORD);
}

static void serve_list_keys(struct client *client, struct reader *request)
{
	serve_count_keys(client, request);
	emu_list_for_each(const struct store_entry, entry, &client->store->table.entries, node)
		if (!entry->is_queue)
			buffer_put_string(&client->out, entry->key);
}

static void serve_delete(struct client *client, struct reader *request)
{
	struct store_entry *entry = find(client, read_key(client, request));

	buffer_put_number(&client->out, entry != NULL, WORD);
	if (entry)
		table_remove(&client->store->table, entry);
}

static void serve_multi_get(struct client *client, struct reader *request)
{
	for (uint64_t count = read_number(request, WORD); count; count--)
		serve_get(client, request);
}

static void serve_multi_set(struct client *client, struct reader *request)
{
	for (uint64_t count = read_number(request, WORD); count; count--)
		serve_set(client, request);
}

static void serve_push(struct client *client, struct reader *request)
{
	struct bytes key = read_key(client, request);
	struct store_entry *entry = find(client, key);

	/* What is left of the request is the item, as a string. */
	entry = update(client, key, request->rest, !entry || !entry->is_queue);
	if (entry) {
		entry->is_queue = true;
		entry->items++;
	}
}

static void serve_queue_length(struct client *client, struct reader *request)
{
	const struct store_entry *entry = find(client, read_key(client, request));

	buffer_put_number(&client->out, entry ? entry->items : 0, WORD);
}

static void serve_pop(struct client *client, struct reader *request)
{
	struct store_entry *entry = find(client, read_key(client, request));
	struct reader items;

	buffer_put_number(&client->out, entry ? entry->items : 0, WORD);
	if (!entry || !entry->items)
		return;
	items = (struct reader){ .rest = buffer_bytes(&entry->value) };
	buffer_put_string(&client->out, read_string(&items));
	buffer_drop(&entry->value, entry->value.length - items.rest.length);
	entry->items--;
}

/* Fields: 4 and 8 are numbers of that width, s is a string, and * a count of what follows. */
static const struct request_type {
	const char *fields;
	void (*serve)(struct client *client, struct reader *request);
} types[OPCODES] = {
	[VALIDATE] = { "4", serve_validate },
	[SET] = { "ss", serve_set },
	[COMPARE_SET] = { "sss", serve_compare_set },
	[GET] = { "s", serve_get },
	[ADD] = { "s8", serve_add },
	[CHECK] = { "*s", serve_check },
	[WAIT] = { "*s", serve_wait },
	[GETNUMKEYS] = { "", serve_count_keys },
	[DELETE_KEY] = { "s", serve_delete },
	[APPEND] = { "ss", serve_append },
	[MULTI_GET] = { "*s", serve_multi_get },
	[MULTI_SET] = { "*ss", serve_multi_set },
	[CANCEL_WAIT] = { "", serve_cancel_wait },
	[PING] = { "4", serve_ping },
	[QUEUE_PUSH] = { "ss", serve_push },
	[QUEUE_POP] = { "s", serve_pop },
	[QUEUE_LEN] = { "s", serve_queue_length },
	[LIST_KEYS] = { "", serve_list_keys },
	[BARRIER] = { "s8", serve_barrier },
};

static void skip_fields(struct reader *reader, const char *fields)
{
	uint64_t count = *fields == '*' ? read_number(reader, WORD) : 1;

	for (; count && !reader->exhausted; count--) {
		for (const char *field = fields; *field; field++) {
			if (*field == 's')
				read_string(reader);
			else if (*field != '*')
				read_bytes(reader, *field - '0');
		}
	}
}

int request_serve(struct client *client)
{
	struct reader stream = { .rest = buffer_bytes(&client->in) };
	size_t served = 0;

	while (stream.rest.length) {
		uint64_t opcode = read_number(&stream, 1);
		struct reader request = stream;

		if (opcode >= OPCODES || (opcode != VALIDATE && !client->validated))
			return -EPROTO;
		skip_fields(&stream, types[opcode].fields);
		if (stream.exhausted)
			break;
		request.rest.length -= stream.rest.length;
		types[opcode].serve(client, &request);
		client->out.failed |= client->out.length > MAX_BUFFERED;
		served = client->in.length - stream.rest.length;
	}
	buffer_drop(&client->in, served);
	return client->out.failed ? -ENOMEM : 0;
}
