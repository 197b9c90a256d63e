// SPDX-License-Identifier: MIT
/* The store's listener and connections. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/store/private.h"
#include "daemon/stranger.h"

static void drop(struct client *client)
{
	struct store *store = client->store;

	loop_close(&store->daemon->loop, &client->watch);
	emu_list_remove(&client->node);
	buffer_free(&client->in);
	buffer_free(&client->out);
	buffer_free(&client->awaited);
	free(client);
	/* A real store dies with its job, and the next command of a script starts afresh. */
	if (emu_list_empty(&store->clients))
		table_clear(&store->table);
}

/* A client that does not read its replies is not read from either. */
static int flush(struct client *client)
{
	if (client->out.length) {
		ssize_t sent = send(client->watch.fd, client->out.data, client->out.length, 0);

		if (sent < 0 && errno != EAGAIN)
			return -errno;
		buffer_drop(&client->out, sent < 0 ? 0 : sent);
	}
	return loop_change(&client->store->daemon->loop, &client->watch,
			   client->out.length ? EPOLLOUT : EPOLLIN);
}

static int receive(struct client *client)
{
	char bytes[65536];
	ssize_t length = recv(client->watch.fd, bytes, sizeof(bytes), 0);

	if (length <= 0)
		return length < 0 && errno == EAGAIN ? 0 : -ECONNRESET;
	buffer_append(&client->in, bytes, length);
	if (client->in.failed || client->in.length > MAX_BUFFERED)
		return -ENOMEM;
	return request_serve(client);
}

static void client_ready(struct watch *watch, uint32_t events)
{
	struct client *client = emu_container_of(watch, struct client, watch);
	struct store *store = client->store;
	int err = events & EPOLLOUT ? 0 : receive(client);
	struct bytes missing;

	/* Anyone on this host can connect, so a malformed request must not end the run. */
	if (err == -EPROTO)
		say("dropped a client of the store: it does not "
		    "speak the protocol of PyTorch 2.8 or later");
	else if (err == -ENOMEM)
		say("dropped a client of the store: its request or the answer is over %zu MiB",
		    MAX_BUFFERED >> 20);
	if (err)
		drop(client);
	emu_list_for_each(struct client, each, &store->clients, node) {
		request_resume(each, &missing);
		if (flush(each))
			drop(each);
	}
}

static int accept_client(struct door *door)
{
	struct store *store = door->store;
	int fd = accept4(door->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC), err;
	struct client *client;

	if (fd < 0)
		return errno == EAGAIN || errno == ECONNABORTED ? 0 : -errno;
	if (is_stranger(store->daemon, fd)) {
		close(fd);
		return 0;
	}
	client = calloc(1, sizeof(*client));
	if (!client) {
		close(fd);
		return -ENOMEM;
	}
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	client->watch = (struct watch){ fd, EPOLLIN, client_ready };
	client->store = store;
	client->seat = door->seat;
	emu_list_append(&store->clients, &client->node);
	err = loop_add(&store->daemon->loop, &client->watch);
	if (err)
		drop(client);
	return err;
}

static void listener_ready(struct watch *watch, uint32_t events)
{
	struct door *door = emu_container_of(watch, struct door, listener);
	struct store *store = door->store;
	int err = accept_client(door);

	(void)events;
	if (!err)
		return;
	daemon_abort(store->daemon, "the store cannot take a client: %s", explain_error(err));
	loop_close(&store->daemon->loop, watch);
}

/* A *@port of 0 becomes a free one. */
static bool open_door(struct door *door, uint32_t host, uint32_t *port)
{
	struct sockaddr_in address = { AF_INET, htons(*port), { htonl(host) }, {} };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	socklen_t length = sizeof(address);

	door->listener = (struct watch){ fd, EPOLLIN, listener_ready };
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, length) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, (struct sockaddr *)&address, &length))
		return false;
	*port = ntohs(address.sin_port);
	return !loop_add(&door->store->daemon->loop, &door->listener);
}

struct store *store_create(struct daemon *daemon, uint32_t *port)
{
	struct store *store = calloc(1, sizeof(*store));

	if (!store)
		return NULL;
	store->daemon = daemon;
	emu_list_init(&store->clients);
	table_init(&store->table);
	*port = 0;
	for (uint32_t i = 0; i < daemon->nr_seats; i++) {
		store->doors[i] = (struct door){ .store = store, .seat = &daemon->seats[i] };
		if (!open_door(&store->doors[i], INADDR_LOOPBACK + i, port)) {
			store_destroy(store);
			return NULL;
		}
	}
	return store;
}

void store_destroy(struct store *store)
{
	if (!store)
		return;
	emu_list_for_each(struct client, client, &store->clients, node)
		drop(client);
	for (int i = 0; i < MAX_REAL_RANKS && store->doors[i].store; i++)
		loop_close(&store->daemon->loop, &store->doors[i].listener);
	free(store);
}

bool store_check(struct store *store, int64_t now, int64_t patience)
{
	bool waits = false;

	emu_list_for_each(struct client, client, &store->clients, node) {
		int64_t age = now - client->waiting_since;
		struct bytes key;

		if (request_resume(client, &key))
			continue;
		waits = true;
		if (age >> client->warnings < patience)
			continue;
		client->warnings++;
		say_fault(
			store->daemon,
			"after %.0f s, the job waits for the key \"%.*s\" in its store. If another "
			"rank should set it, none will: only the real rank%s the script",
			age / 1e9, BYTES_ARGS(key),
			store->daemon->nr_seats > 1 ? "s run" : " runs");
	}
	return waits;
}

const char *store_recent_key(struct store *store)
{
	bool is_new = store->key_is_new;

	store->key_is_new = false;
	return is_new ? store->recent_key : NULL;
}
