/* SPDX-License-Identifier: MIT */
/* Shared by server.c (connections), request.c (the protocol), table.c and peer_keys.c (values). */
#ifndef DAEMON_STORE_PRIVATE_H
#define DAEMON_STORE_PRIVATE_H

#include <netinet/in.h>

#include "daemon/bytes.h"
#include "daemon/seat.h"
#include "daemon/store/store.h"
#include "libemu/core/list.h"
#include "shim/announce.h"

/* For a client, each way. PyTorch's own server takes values of up to 8 MiB. */
#define MAX_BUFFERED ((size_t)64 << 20)

struct store_entry {
	struct bytes key;
	struct emu_list node;
	struct buffer value; /* of a queue: its items, as strings */
	bool is_queue;
	uint64_t items;
};

struct table {
	void *root;
	struct emu_list entries;
};

/* One for each real rank. */
struct door {
	struct watch listener;
	struct store *store;
	struct seat *seat;
};

struct store {
	struct daemon *daemon;
	struct door doors[MAX_REAL_RANKS];
	struct emu_list clients;
	struct table table;
	char recent_key[200];
	bool key_is_new;
};

struct client {
	struct watch watch;
	struct emu_list node;
	struct store *store;
	struct seat *seat;
	struct buffer in, out;
	bool validated;
	struct buffer awaited; /* keys, as strings */
	int64_t waiting_since; /* 0 unless it waits */
	int warnings;
};

void table_init(struct table *table);
void table_clear(struct table *table);
struct store_entry *table_find(struct table *table, struct bytes key);
/* Finds or adds. NULL without memory. */
struct store_entry *table_add(struct table *table, struct bytes key);
void table_remove(struct table *table, struct store_entry *entry);

/* Whether a peer or its launcher would have set @key. With @value, appends what to. */
bool peer_key(const struct client *client, struct bytes key, struct buffer *value);

/* Serves the whole requests in client->in. Returns 0, -EPROTO or -ENOMEM. */
int request_serve(struct client *client);
/* Answers the client's wait, if it is over. Otherwise returns false, and a key in @missing. */
bool request_resume(struct client *client, struct bytes *missing);

#endif
