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
		say("dropped a client of the store: its request is too large");
	if (err)
		drop(client);
	emu_list_for_each(struct client, each, &store->clients, node) {
		request_resume(each, &missing);
		if (flush(each))
			drop(each);
	}
}

static int accept_client(struct store *store)
{
	int fd = accept4(store->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC), err;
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
	emu_list_append(&store->clients, &client->node);
	err = loop_add(&store->daemon->loop, &client->watch);
	if (err)
		drop(client);
	return err;
}

static void listener_ready(struct watch *watch, uint32_t events)
{
	struct store *store = emu_container_of(watch, struct store, listener);
	int err = accept_client(store);

	(void)events;
	if (!err)
		return;
	daemon_abort(store->daemon, "the store cannot take a client: %s", explain_error(err));
	loop_close(&store->daemon->loop, watch);
}

struct store *store_create(struct daemon *daemon, uint32_t *port)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, {} };
	struct store *store = calloc(1, sizeof(*store));
	socklen_t length = sizeof(address);
	int fd;

	if (!store)
		return NULL;
	fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	store->daemon = daemon;
	store->listener = (struct watch){ fd, EPOLLIN, listener_ready };
	emu_list_init(&store->clients);
	table_init(&store->table);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, length) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, (struct sockaddr *)&address, &length) ||
	    loop_add(&daemon->loop, &store->listener)) {
		store_destroy(store);
		return NULL;
	}
	*port = ntohs(address.sin_port);
	return store;
}

void store_destroy(struct store *store)
{
	if (!store)
		return;
	emu_list_for_each(struct client, client, &store->clients, node)
		drop(client);
	loop_close(&store->daemon->loop, &store->listener);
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
		say("after %.0f s, the job waits for the key \"%.*s\" in its store. If another "
		    "rank should set it, none will: only the real rank runs the script",
		    age / 1e9, BYTES_ARGS(key));
	}
	return waits;
}

const char *store_recent_key(struct store *store)
{
	bool is_new = store->key_is_new;

	store->key_is_new = false;
	return is_new ? store->recent_key : NULL;
}
