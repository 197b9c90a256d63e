// SPDX-License-Identifier: MIT
#include "daemon/steering.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/process.h"
#include "daemon/status.h"
#include "daemon/tuner.h"
#include "libemu/core/list.h"
#include "shim/descriptor.h"

struct caller {
	struct watch watch;
	struct emu_list node;
	struct daemon *daemon;
};

struct steering {
	struct daemon *daemon;
	struct watch listener;
	struct emu_list callers;
};

static void drop(struct caller *caller)
{
	loop_close(&caller->daemon->loop, &caller->watch);
	emu_list_remove(&caller->node);
	free(caller);
}

static void reply_with(const struct caller *caller, bool refused, int fd)
{
	struct steer_reply reply = { .refused = refused, .access = caller->daemon->access };

	if (!getcwd(reply.folder, sizeof(reply.folder)))
		reply.folder[0] = '\0';
	send_with_descriptor(caller->watch.fd, &reply, sizeof(reply), fd);
}

static void go_down(const struct caller *caller)
{
	int parent = (int)syscall(SYS_pidfd_open, getppid(), 0);

	reply_with(caller, false, parent);
	if (parent >= 0)
		close(parent);
	if (caller->daemon->orders.lasting)
		processes_expel(caller->daemon->processes, CONTROL_DOWN,
				"the cluster was taken down", true);
	daemon_stop(caller->daemon, CONTROL_DOWN);
}

/* An answer goes into a file, so that a slow reader cannot hold up the loop. */
static void answer(const struct caller *caller, struct steer_request *request)
{
	int fd = memfd_create("answer", MFD_CLOEXEC);
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
	bool done = false;

	if (!out) {
		if (fd >= 0)
			close(fd);
		return;
	}
	for (int key = 0; key < LINK_KEYS; key++)
		request->change.values[key][LINK_VALUE_MAX - 1] = '\0';
	if (request->type == STEER_LINK)
		done = tuner_change(caller->daemon->tuner, &request->change, out);
	else if (request->type == STEER_SHOW)
		done = status_write(caller->daemon, out);
	rewind(out);
	reply_with(caller, !done, fd);
	fclose(out);
}

static void caller_ready(struct watch *watch, uint32_t events)
{
	struct caller *caller = emu_container_of(watch, struct caller, watch);
	struct steer_request request;

	(void)events;
	if (recv(watch->fd, &request, sizeof(request), MSG_TRUNC) == sizeof(request) &&
	    !strncmp(request.version, TRAINEMU_VERSION, sizeof(request.version))) {
		if (request.type == STEER_DOWN)
			go_down(caller);
		else if (request.type == STEER_FIND)
			reply_with(caller, false, -1);
		else
			answer(caller, &request);
	}
	drop(caller);
}

static void listener_ready(struct watch *watch, uint32_t events)
{
	struct steering *steering = emu_container_of(watch, struct steering, listener);
	int fd = daemon_accept(steering->daemon, watch->fd, &(int){ 0 });
	struct caller *caller = fd < 0 ? NULL : malloc(sizeof(*caller));

	(void)events;
	if (caller) {
		*caller = (struct caller){ { fd, EPOLLIN, caller_ready }, {}, steering->daemon };
		emu_list_append(&steering->callers, &caller->node);
		if (loop_add(&steering->daemon->loop, &caller->watch))
			drop(caller);
	} else if (fd >= 0) {
		close(fd);
	} else if (fd != -EAGAIN) {
		daemon_abort(steering->daemon, "cannot take a command: %s", explain_error(fd));
		loop_close(&steering->daemon->loop, watch);
	}
}

struct steering *steering_create(struct daemon *daemon)
{
	struct steering *steering = calloc(1, sizeof(*steering));
	struct sockaddr_un address;
	socklen_t length = steer_address(daemon->access.name, &address);
	int fd;

	if (!steering)
		return NULL;
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	steering->daemon = daemon;
	steering->listener = (struct watch){ fd, EPOLLIN, listener_ready };
	emu_list_init(&steering->callers);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, length) || listen(fd, SOMAXCONN) ||
	    loop_add(&daemon->loop, &steering->listener)) {
		steering_destroy(steering);
		return NULL;
	}
	return steering;
}

void steering_destroy(struct steering *steering)
{
	if (!steering)
		return;
	emu_list_for_each(struct caller, caller, &steering->callers, node)
		drop(caller);
	loop_close(&steering->daemon->loop, &steering->listener);
	free(steering);
}
