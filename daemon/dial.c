// SPDX-License-Identifier: MIT
#include "daemon/dial.h"

#include "daemon/engine/engine.h"

struct dial {
	struct watch watch;
	struct emu_list node;
	struct daemon *daemon;
	const struct group *group;
	uint32_t peer, socket;
	size_t greeting_bytes;
	char greeting[GREETING_MAX];
};

static void dial_end(struct dial *dial, int err)
{
	/* NCCL closes its listeners when the job aborts a communicator that is still connecting. */
	if (err && (err != -ECONNREFUSED || dial->group->library != EMU_NCCL))
		daemon_fail(dial->daemon, "peer %u cannot connect to the real rank: %s", dial->peer,
			    daemon_explain(dial->daemon, err));
	loop_close(&dial->daemon->loop, &dial->watch);
	emu_list_remove(&dial->node);
	free(dial);
}

static void connected(struct watch *watch, uint32_t events)
{
	struct dial *dial = emu_container_of(watch, struct dial, watch);
	struct engine *engine = dial->daemon->engine;
	/* After a failure to connect, this fails with its cause. */
	int err = send(watch->fd, dial->greeting, dial->greeting_bytes, 0) < 0 ? -errno : 0;

	(void)events;
	if (!err)
		err = engine->ops->attach(engine, dial->group->handle, dial->socket,
					  loop_release(&dial->daemon->loop, watch));
	dial_end(dial, err);
}

static int begin(struct dial *dial, const struct sockaddr_in *listener)
{
	struct engine *engine = dial->daemon->engine;
	uint32_t address = engine_peer_address(engine, dial->group->members[dial->peer]);
	const struct sockaddr_in own = { AF_INET, 0, { htonl(address) }, {} };
	int fd = engine->ops->socket(engine);

	if (fd < 0)
		return fd;
	dial->watch.fd = fd;
	/* A port that is chosen only by connect() can serve once in every group. */
	setsockopt(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &(int){ 1 }, sizeof(int));
	if (bind(fd, (const struct sockaddr *)&own, sizeof(own)) ||
	    (connect(fd, (const struct sockaddr *)listener, sizeof(own)) && errno != EINPROGRESS))
		return -errno;
	return loop_add(&dial->daemon->loop, &dial->watch);
}

void dial_start(struct daemon *daemon, struct group *group, const struct call *call)
{
	struct dial *dial = malloc(sizeof(*dial));
	int err;

	if (!dial) {
		daemon_fail(daemon, "peer %u cannot connect: %s", call->peer, strerror(ENOMEM));
		return;
	}
	*dial = (struct dial){
		{ -1, EPOLLOUT, connected }, {}, daemon, group, call->peer, call->socket,
		call->greeting.length,	     {}
	};
	memcpy(dial->greeting, call->greeting.data, call->greeting.length);
	emu_list_append(&group->dials, &dial->node);
	err = begin(dial, call->listener);
	if (err)
		dial_end(dial, err);
}

void dial_cancel_all(struct group *group)
{
	emu_list_for_each(struct dial, dial, &group->dials, node)
		dial_end(dial, 0);
}
