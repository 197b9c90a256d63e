// SPDX-License-Identifier: MIT
#include "daemon/nccl/stream.h"

#include <netinet/tcp.h>

#include "daemon/nccl/communicator.h"
#include "daemon/stranger.h"

/* The longest message is a request for connections, with two entries for each channel. */
#define MOST_BYTES (1 << 17)
#define MOST_SKIPPED (1 << 20)
/* That one listener has accepted and is still serving. NCCL needs three. */
#define MOST_CALLERS 16

int stream_release(struct stream *stream)
{
	int fd = loop_release(&stream->communicator->daemon->loop, &stream->watch);

	emu_list_remove(&stream->node);
	buffer_free(&stream->in);
	buffer_free(&stream->out);
	free(stream);
	return fd;
}

void stream_close(struct stream *stream)
{
	int fd = stream_release(stream);

	if (fd >= 0)
		close(fd);
}

static void stream_fail(struct communicator *communicator, int err)
{
	communicator_fail(communicator, "a peer's socket failed: %s", explain_error(err));
}

/* A job that aborts or exits closes its sockets at any point, so that is no fault. */
static void end(struct stream *stream, int err)
{
	if (err && err != -ECONNRESET && err != -EPIPE && err != -ECONNREFUSED)
		stream_fail(stream->communicator, err);
	stream->ended = true;
	stream->out.length = 0;
}

static void receive(struct stream *stream)
{
	static char bytes[MOST_BYTES];
	size_t room = stream->most - stream->in.length;
	ssize_t length;

	if (stream->skip)
		length = recv(stream->watch.fd, NULL, emu_min(stream->skip, MOST_SKIPPED),
			      MSG_TRUNC);
	else
		length = room ? recv(stream->watch.fd, bytes, room, 0) : (errno = EMSGSIZE, -1);
	if (length <= 0 && (!length || errno != EAGAIN))
		end(stream, length ? -errno : 0);
	else if (length > 0 && stream->skip)
		stream->skip -= length;
	else if (length > 0)
		buffer_append(&stream->in, bytes, length);
	stream->communicator->progress += length > 0;
}

static void transmit(struct stream *stream)
{
	ssize_t length = send(stream->watch.fd, stream->out.data, stream->out.length, 0);

	if (length > 0)
		buffer_drop(&stream->out, length);
	else if (errno != EAGAIN)
		end(stream, -errno);
	stream->communicator->progress += length > 0;
}

void stream_flush(struct stream *stream)
{
	int err = stream->in.failed || stream->out.failed ? -ENOMEM : 0;

	if (!err)
		err = loop_change(&stream->communicator->daemon->loop, &stream->watch,
				  EPOLLIN | (stream->out.length ? EPOLLOUT : 0));
	if (err)
		end(stream, err);
}

static void stream_ready(struct watch *watch, uint32_t events)
{
	struct stream *stream = emu_container_of(watch, struct stream, watch);

	if (stream->out.length)
		transmit(stream);
	if (events & ~EPOLLOUT && !stream->ended)
		receive(stream);
	stream_flush(stream);
	if (stream->serve)
		stream->serve(stream);
	else if (stream->ended || (stream->hangs_up && !stream->out.length))
		stream_close(stream);
}

static void listener_ready(struct watch *watch, uint32_t events)
{
	struct stream *listener = emu_container_of(watch, struct stream, watch);

	(void)events;
	listener->serve(listener);
}

static struct stream *adopt(struct communicator *communicator, struct watch watch,
			    void (*serve)(struct stream *stream))
{
	struct stream *stream = watch.fd < 0 ? NULL : malloc(sizeof(*stream));
	int err = watch.fd < 0 ? watch.fd : -ENOMEM;

	if (stream) {
		*stream = (struct stream){ .watch = watch,
					   .communicator = communicator,
					   .serve = serve,
					   .most = MOST_BYTES };
		err = loop_add(&communicator->daemon->loop, &stream->watch);
	}
	if (err) {
		if (watch.fd >= 0)
			close(watch.fd);
		free(stream);
		stream_fail(communicator, err);
		return NULL;
	}
	setsockopt(watch.fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	emu_list_append(&communicator->streams, &stream->node);
	return stream;
}

/* Returns @fd, or closes it and returns the errno of the call that has @failed on it. */
static int unless(bool failed, int fd)
{
	int err = -errno;

	if (!failed)
		return fd;
	close(fd);
	return err;
}

struct stream *stream_listen(struct communicator *communicator, int fd, struct sockaddr_in *address,
			     void (*accepted)(struct stream *listener))
{
	socklen_t length = sizeof(*address);

	if (fd >= 0)
		fd = unless(bind(fd, (struct sockaddr *)address, length) || listen(fd, SOMAXCONN) ||
				    getsockname(fd, (struct sockaddr *)address, &length),
			    fd);
	return adopt(communicator, (struct watch){ fd, EPOLLIN, listener_ready }, accepted);
}

/* A sandbox can hide a stranger who says nothing, so the oldest of too many is closed. */
static void make_room(const struct stream *listener, void (*serve)(struct stream *stream))
{
	struct stream *oldest = NULL;
	int callers = 0;

	emu_list_for_each(struct stream, stream, &listener->communicator->streams, node) {
		if (stream->serve != serve || stream->socket != listener->socket)
			continue;
		oldest = oldest ?: stream;
		callers++;
	}
	if (callers >= MOST_CALLERS)
		stream_close(oldest);
}

struct stream *stream_accept(struct stream *listener, void (*serve)(struct stream *stream))
{
	struct communicator *communicator = listener->communicator;
	int fd = accept4(listener->watch.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0 && (errno == EAGAIN || errno == ECONNABORTED))
		return NULL;
	if (fd >= 0 && is_waiting_stranger(communicator->daemon, fd)) {
		close(fd);
		return NULL;
	}
	if (fd >= 0) {
		make_room(listener, serve);
		return adopt(communicator, (struct watch){ fd, EPOLLIN, stream_ready }, serve);
	}
	stream_fail(communicator, -errno);
	loop_close(&communicator->daemon->loop, &listener->watch);
	return NULL;
}

bool read_real_address(struct communicator *communicator, const void *bytes,
		       struct sockaddr_in *address)
{
	const struct engine_site *site = &communicator->daemon->engine->site;

	memcpy(address, bytes, sizeof(*address));
	if (address->sin_family == AF_INET && address->sin_addr.s_addr == htonl(site->real_address))
		return true;
	communicator_fail(communicator,
			  "the real rank listens on an address that is not the one of %s",
			  site->interface);
	return false;
}

struct stream *stream_dial(struct communicator *communicator, const void *address, uint64_t magic)
{
	struct sockaddr_in listener;
	struct stream *stream;
	int fd;

	if (!read_real_address(communicator, address, &listener))
		return NULL;
	fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		fd = -errno;
	else
		fd = unless(connect(fd, (struct sockaddr *)&listener, sizeof(listener)) &&
				    errno != EINPROGRESS,
			    fd);
	stream = adopt(communicator, (struct watch){ fd, EPOLLIN | EPOLLOUT, stream_ready }, NULL);
	if (stream) {
		buffer_put_number(&stream->out, magic, sizeof(magic));
		buffer_put_number(&stream->out, STREAM_BOOTSTRAP, sizeof(uint32_t));
	}
	return stream;
}

void stream_put_frame(struct stream *stream, const void *payload, size_t length)
{
	buffer_put_number(&stream->out, length, FRAME_HEADER);
	buffer_append(&stream->out, payload, length);
}

struct bytes read_frame(struct reader *reader)
{
	return read_bytes(reader, read_number(reader, FRAME_HEADER));
}
