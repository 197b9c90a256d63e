// SPDX-License-Identifier: MIT
/* Moves a socket's bytes. MSG_TRUNC discards payload without copying it. */
#include <fcntl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "daemon/bytes.h"
#include "daemon/engine/user.h"

#define SHORT_BYTES 4096
#define COPY_BYTES 65536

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
static ssize_t read_headers(struct user_socket *socket, size_t asked)
{
	union {
		char bytes[CMSG_SPACE(sizeof(struct timespec))];
		struct cmsghdr alignment;
	} control;
	uint8_t bytes[SHORT_BYTES];
	struct iovec vector = { bytes, asked };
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

static ssize_t sink_payload(struct user_socket *socket, int64_t asked)
{
	static char bytes[COPY_BYTES];
	void **kept = emu_socket_kept(socket->socket);
	ssize_t length = recv(socket->watch.fd, kept ? bytes : NULL, asked, kept ? 0 : MSG_TRUNC);

	if (length <= 0)
		return length ? -errno : 0;
	if (kept) {
		struct buffer *payload = *kept ?: calloc(1, sizeof(*payload));

		*kept = payload;
		if (payload)
			buffer_append(payload, bytes, length);
		if (!payload || payload->failed)
			return -ENOMEM;
	}
	emu_socket_sunk(socket->socket, length, now_ns());
	return length;
}

void user_socket_discard(void *payload)
{
	buffer_free(payload);
	free(payload);
}

/* Reading ahead saves system calls, but would take in a payload that may have to be kept. */
static int64_t bytes_to_ask(struct user_socket *socket, int64_t sinkable)
{
	if (!sinkable)
		return socket->keeps ? emu_socket_header_left(socket->socket) : SHORT_BYTES;
	return emu_min(sinkable, emu_socket_kept(socket->socket) ? COPY_BYTES : EMU_TURN_BYTES);
}

/* Zeros are one block over and over, which stays in the cache. Returns the vectors' number. */
static size_t point_at_body(const struct emu_output *output, int64_t length, struct iovec *vectors)
{
	static char zeros[COPY_BYTES];
	const struct buffer *payload = output->payload;
	size_t count = 0;

	for (int64_t done = 0; done < length; done += COPY_BYTES)
		vectors[count++] =
			(struct iovec){ payload ? payload->data + output->offset + done : zeros,
					emu_min(length - done, COPY_BYTES) };
	return count;
}

static ssize_t write_output(struct user_socket *socket, struct emu_output *output)
{
	int64_t body = emu_min(output->body, EMU_TURN_BYTES);
	struct iovec vectors[1 + EMU_TURN_BYTES / COPY_BYTES] = { { output->header,
								    output->header_bytes } };
	struct msghdr message = { .msg_iov = vectors,
				  .msg_iovlen = 1 + point_at_body(output, body, vectors + 1) };
	bool more = output->more || output->body > body;
	/* Read first: the thread that a write wakes may run before the write returns. */
	int64_t now = now_ns();
	ssize_t length = sendmsg(socket->watch.fd, &message, more ? MSG_MORE : 0);

	if (length < 0)
		return -errno;
	emu_socket_wrote(socket->socket, length, now);
	return length;
}

static void set_drowsy(struct user_socket *socket, bool drowsy)
{
	struct user_engine *user = socket->engine;

	user->nr_drowsy += drowsy - socket->drowsy;
	user->engine.alert = !user->nr_drowsy;
	socket->drowsy = drowsy;
}

static void expect_bytes(struct user_socket *socket, int64_t sinkable)
{
	bool holds = emu_socket_holds(socket->socket);
	int low_water = emu_socket_low_water(socket->socket, sinkable);

	/* Linux widens the window as we read, so the clamp is set again and again. */
	if (holds || socket->clamped)
		set_option(socket->watch.fd, IPPROTO_TCP, TCP_WINDOW_CLAMP,
			   holds ? EMU_HELD_WINDOW : 2 * EMU_TURN_BYTES);
	socket->clamped = holds;
	if (low_water != socket->low_water)
		set_option(socket->watch.fd, SOL_SOCKET, SO_RCVLOWAT, low_water);
	socket->low_water = low_water;
	set_drowsy(socket, holds || low_water > 1);
}

static void receive(struct user_socket *socket)
{
	int64_t sinkable = emu_socket_sinkable(socket->socket, now_ns());

	for (int64_t total = 0; sinkable >= 0 && total <= EMU_TURN_BYTES;) {
		int64_t asked = bytes_to_ask(socket, sinkable);
		ssize_t length =
			sinkable ? sink_payload(socket, asked) : read_headers(socket, asked);
		bool begins = !sinkable;

		if (length <= 0 && length != -EAGAIN)
			hang_up(socket, (int)length);
		if (socket->watch.fd < 0)
			return;
		sinkable = emu_socket_sinkable(socket->socket, now_ns());
		if (length < asked || (begins && sinkable > EMU_HELD_WINDOW))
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

	while ((socket->full = emu_socket_output(socket->socket, &output)) &&
	       total <= EMU_TURN_BYTES) {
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
	engine_stop_pacing(fd);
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
	socket->keeps = group->keeps;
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
	set_drowsy(socket, false);
	emu_list_remove(&socket->node);
	emu_list_remove(&socket->woken);
	free(socket);
}
