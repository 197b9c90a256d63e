// SPDX-License-Identifier: MIT
/* Moves a socket's bytes. MSG_TRUNC discards payload without copying it. */
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "daemon/engine/user.h"

/* Small, so that a sender who is held back soon blocks. */
#define HELD_WINDOW (128 * 1024)
/* No socket keeps the loop for longer than this many bytes take. */
#define TURN_BYTES (1 << 20)
#define SHORT_BYTES 4096

static int set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

void user_socket_wake(void *owner)
{
	struct user_socket *socket = owner;

	if (emu_list_empty(&socket->woken))
		emu_list_append(&socket->engine->woken, &socket->woken);
}

/* The real rank closing its end is no fault: the daemon learns of that from the shim. */
static void hang_up(struct user_socket *socket, int err)
{
	if (err && err != -ECONNRESET && err != -EPIPE)
		socket->engine->stepper.error = err;
	loop_close(socket->engine->loop, &socket->watch);
}

/* The kernel's stamp leaves out the time that we took to wake. It is on the other clock. */
static int64_t arrival_time(struct msghdr *message)
{
	const struct cmsghdr *control = CMSG_FIRSTHDR(message);
	struct timespec stamp, wall;
	int64_t now = now_ns(), age;

	if (!control || control->cmsg_type != SCM_TIMESTAMPNS)
		return now;
	memcpy(&stamp, CMSG_DATA(control), sizeof(stamp));
	clock_gettime(CLOCK_REALTIME, &wall);
	age = (wall.tv_sec - stamp.tv_sec) * NS_PER_S + wall.tv_nsec - stamp.tv_nsec;
	return age > 0 && age < NS_PER_S ? now - age : now;
}

/* These return the bytes moved, 0 at the end of the stream, or a negative errno. */
static ssize_t read_headers(struct user_socket *socket)
{
	union {
		char bytes[CMSG_SPACE(sizeof(struct timespec))];
		struct cmsghdr alignment;
	} control;
	uint8_t bytes[SHORT_BYTES];
	struct iovec vector = { bytes, sizeof(bytes) };
	struct msghdr message = {
		.msg_iov = &vector,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t length = recvmsg(socket->watch.fd, &message, 0);
	int err;

	if (length <= 0)
		return length ? -errno : 0;
	err = emu_socket_feed(socket->socket, bytes, length, arrival_time(&message));
	return err ? err : length;
}

static ssize_t sink_payload(struct user_socket *socket, int64_t allowed)
{
	ssize_t length = recv(socket->watch.fd, NULL, allowed, MSG_TRUNC);

	if (length <= 0)
		return length ? -errno : 0;
	emu_socket_sunk(socket->socket, length, now_ns());
	return length;
}

static ssize_t write_output(struct user_socket *socket, struct emu_output *output)
{
	static char zeros[SHORT_BYTES];
	struct iovec vectors[] = {
		{ output->header, output->header_bytes },
		{ zeros, emu_min(output->zeros, SHORT_BYTES) },
	};
	struct msghdr message = { .msg_iov = vectors, .msg_iovlen = 2 };
	bool more = output->more || output->zeros > SHORT_BYTES;
	/* Read first: the thread that a write wakes may run before the write returns. */
	int64_t now = now_ns();
	ssize_t length = sendmsg(socket->watch.fd, &message, more ? MSG_MORE : 0);

	if (length < 0)
		return -errno;
	emu_socket_wrote(socket->socket, length, now);
	return length;
}

/*
 * Waking once for a whole payload is cheaper than waking for each packet. Linux also widens the
 * window to fit, so the sender transmits on its own time and not within our reads.
 */
static void expect_bytes(struct user_socket *socket, int64_t sinkable)
{
	bool holds = emu_socket_holds(socket->socket);
	int low_water = !holds && sinkable > HELD_WINDOW ? (int)emu_min(sinkable, TURN_BYTES) : 1;

	/* Linux widens the window as we read, so the clamp is set again and again. */
	if (holds || socket->clamped)
		set_option(socket->watch.fd, IPPROTO_TCP, TCP_WINDOW_CLAMP,
			   holds ? HELD_WINDOW : 2 * TURN_BYTES);
	socket->clamped = holds;
	if (low_water != socket->low_water)
		set_option(socket->watch.fd, SOL_SOCKET, SO_RCVLOWAT, low_water);
	socket->low_water = low_water;
}

static void receive(struct user_socket *socket)
{
	int64_t sinkable = emu_socket_sinkable(socket->socket, now_ns());

	for (int64_t total = 0; sinkable >= 0 && total <= TURN_BYTES;) {
		int64_t asked = sinkable ? emu_min(sinkable, TURN_BYTES) : SHORT_BYTES;
		ssize_t length = sinkable ? sink_payload(socket, asked) : read_headers(socket);
		bool begins = !sinkable;

		if (length <= 0 && length != -EAGAIN)
			hang_up(socket, (int)length);
		if (socket->watch.fd < 0)
			return;
		sinkable = emu_socket_sinkable(socket->socket, now_ns());
		if (length < asked || (begins && sinkable > HELD_WINDOW))
			break;
		total += length;
	}
	socket->held = sinkable < 0;
	expect_bytes(socket, sinkable);
}

static void transmit(struct user_socket *socket)
{
	struct emu_output output;
	int64_t total = 0;

	while ((socket->full = emu_socket_output(socket->socket, &output)) && total <= TURN_BYTES) {
		ssize_t length = write_output(socket, &output);

		if (length <= 0) {
			if (length != -EAGAIN)
				hang_up(socket, (int)length);
			return;
		}
		total += length;
	}
}

static void update_watch(struct user_socket *socket)
{
	uint32_t events = (socket->held ? 0 : EPOLLIN) | (socket->full ? EPOLLOUT : 0);
	int err;

	if (socket->watch.fd < 0)
		return;
	err = loop_change(socket->engine->loop, &socket->watch, events);
	if (err)
		hang_up(socket, err);
}

void user_socket_serve(struct user_socket *socket)
{
	emu_list_remove(&socket->woken);
	if (socket->watch.fd >= 0)
		transmit(socket);
	if (socket->watch.fd >= 0 && socket->held)
		receive(socket);
	update_watch(socket);
}

static void socket_ready(struct watch *watch, uint32_t events)
{
	struct user_socket *socket = emu_container_of(watch, struct user_socket, watch);

	if (events & EPOLLIN)
		receive(socket);
	else if (events & (EPOLLERR | EPOLLHUP))
		hang_up(socket, 0);
	if (events & EPOLLOUT)
		user_socket_wake(socket);
	update_watch(socket);
}

static int configure(int fd)
{
	/* The model holds all time, so TCP must not pace. Anyone may choose Reno. */
	static const char congestion[] = "reno";

	setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, congestion, sizeof(congestion) - 1);
	if (set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1) ||
	    set_option(fd, SOL_SOCKET, SO_TIMESTAMPNS, 1) || fcntl(fd, F_SETFL, O_NONBLOCK))
		return -errno;
	return 0;
}

int user_socket_attach(struct user_engine *engine, struct user_group *group, uint32_t peer, int fd)
{
	struct user_socket *socket = calloc(1, sizeof(*socket));
	int err;

	if (!socket) {
		close(fd);
		return -ENOMEM;
	}
	socket->watch = (struct watch){ fd, EPOLLIN, socket_ready };
	socket->engine = engine;
	socket->low_water = 1;
	emu_list_init(&socket->woken);
	emu_list_append(&group->sockets, &socket->node);

	err = configure(fd);
	if (!err)
		err = loop_add(engine->loop, &socket->watch);
	if (!err)
		err = emu_group_attach(group->group, peer, socket, &socket->socket);
	if (err)
		user_socket_destroy(socket);
	else
		user_socket_wake(socket);
	return err;
}

void user_socket_destroy(struct user_socket *socket)
{
	loop_close(socket->engine->loop, &socket->watch);
	emu_list_remove(&socket->node);
	emu_list_remove(&socket->woken);
	free(socket);
}
