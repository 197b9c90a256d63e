// SPDX-License-Identifier: MIT
#include "daemon/nccl/bootstrap.h"

#include <sys/random.h>

#include "daemon/nccl/communicator.h"
#include "daemon/nccl/forge.h"
#include "daemon/nccl/split.h"
#include "daemon/nccl/stream.h"
#include "daemon/stranger.h"

#define TAG_SPLIT (1u << 29)
#define RING_FIELD_BYTES 128
#define SLOW_ABOVE_RANKS 32768

void bootstrap_send(struct communicator *communicator, uint32_t from, uint32_t tag,
		    struct bytes body)
{
	const struct bootstrap *bootstrap = &communicator->bootstrap;
	struct stream *stream =
		stream_dial(communicator, bootstrap->real_listener, bootstrap->magic);
	const uint32_t envelope[] = { from, tag };

	if (!stream)
		return;
	stream_put_frame(stream, envelope, sizeof(envelope));
	stream_put_frame(stream, body.data, body.length);
	stream->hangs_up = true;
}

/* Takes the real rank's ring listener, and gives that of its next. */
static void swap_rings(struct bootstrap *bootstrap, const char *real, char next[RING_FIELD_BYTES])
{
	memcpy(bootstrap->real_ring, real, sizeof(bootstrap->real_ring));
	memset(next, 0, RING_FIELD_BYTES);
	memcpy(next, &bootstrap->address, sizeof(bootstrap->address));
	bootstrap->stage = AWAITS_RING;
}

static void check_in(struct communicator *communicator, struct bytes record)
{
	const __auto_type layout = &communicator->library.welcome.layout.check_in;
	struct bootstrap *bootstrap = &communicator->bootstrap;
	char next[RING_FIELD_BYTES];
	struct stream *callback;

	if (record.length != layout->size ||
	    field_get(record.data, layout->rank) != communicator->base.rank ||
	    field_get(record.data, layout->ranks) != communicator->base.size) {
		communicator_fail(communicator,
				  "its check-in of %zu bytes is not the expected one of %u",
				  record.length, layout->size);
		return;
	}
	swap_rings(bootstrap, record.data + layout->ring.offset, next);
	callback =
		stream_dial(communicator, record.data + layout->callback.offset, bootstrap->magic);
	if (!callback)
		return;
	stream_put_frame(callback, next, sizeof(next));
	callback->hangs_up = true;
}

static void begin_child(struct communicator *parent, struct bytes real_ring)
{
	struct communicator *child = split_next_child(parent);
	char next[RING_FIELD_BYTES];
	int64_t next_rank;

	next_rank = child ? split_next_member(child) : -1;
	if (next_rank < 0 || real_ring.length != sizeof(next) ||
	    child->bootstrap.stage != AWAITS_CHECK_IN) {
		communicator_fail(parent, "it is being split in a way that the shim has not seen");
		return;
	}
	swap_rings(&child->bootstrap, real_ring.data, next);
	child->bootstrap.inherits = true;
	child->parent = NULL;
	bootstrap_send(parent, (uint32_t)next_rank, TAG_SPLIT,
		       (struct bytes){ next, sizeof(next) });
}

static void take_message(struct communicator *communicator, struct bytes envelope,
			 struct bytes body)
{
	struct reader reader = { .rest = envelope };
	uint32_t sender = read_number(&reader, sizeof(sender));
	uint32_t tag = read_number(&reader, sizeof(tag));

	if (reader.exhausted || reader.rest.length || sender != communicator->base.rank)
		communicator_fail(communicator, "a message has an envelope of an unknown form");
	else if (tag == TAG_SPLIT)
		begin_child(communicator, body);
	else if (!connections_serve(communicator, tag, body))
		communicator_fail(communicator, "a message of %zu bytes has the unknown tag %#x",
				  body.length, tag);
}

static void connect_ring(struct communicator *communicator, struct stream *next, uint64_t magic)
{
	struct bootstrap *bootstrap = &communicator->bootstrap;

	bootstrap->magic = magic;
	bootstrap->stage = AWAITS_MESSAGES;
	buffer_drop(&next->in, GREETING_BYTES);
	gather_begin(communicator, next, stream_dial(communicator, bootstrap->real_ring, magic));
}

static bool is_welcome(const struct stream *stream, uint64_t magic, uint64_t type)
{
	const struct bootstrap *bootstrap = &stream->communicator->bootstrap;

	if (bootstrap->inherits && bootstrap->stage == AWAITS_RING)
		return type == STREAM_BOOTSTRAP &&
		       !is_stranger(stream->communicator->daemon, stream->watch.fd);
	return type == STREAM_BOOTSTRAP && magic == bootstrap->magic;
}

/* Returns whether more is to come. */
static bool take_frames(struct communicator *communicator, struct reader *reader)
{
	bool checks_in = communicator->bootstrap.stage == AWAITS_CHECK_IN;
	struct bytes first = read_frame(reader), second = checks_in ? first : read_frame(reader);

	if (reader->exhausted)
		return true;
	if (checks_in)
		check_in(communicator, first);
	else
		take_message(communicator, first, second);
	return false;
}

static void serve_caller(struct stream *stream)
{
	struct communicator *communicator = stream->communicator;
	struct reader reader = { .rest = buffer_bytes(&stream->in) };
	uint64_t magic = read_number(&reader, sizeof(magic));
	uint32_t type = read_number(&reader, sizeof(type));
	bool goes_on = reader.exhausted;

	if (!goes_on && is_welcome(stream, magic, type)) {
		if (communicator->bootstrap.stage == AWAITS_RING) {
			connect_ring(communicator, stream, magic);
			return;
		}
		stream->awaits = "the rest of a message";
		goes_on = take_frames(communicator, &reader);
	}
	if (!goes_on || stream->ended)
		stream_close(stream);
}

static void accept_caller(struct stream *listener)
{
	stream_accept(listener, serve_caller);
}

int bootstrap_listen(struct communicator *communicator)
{
	struct bootstrap *bootstrap = &communicator->bootstrap;
	int fd;

	if (getrandom(&bootstrap->magic, sizeof(bootstrap->magic), 0) < 0)
		return -errno;
	bootstrap->magic |= 1;
	bootstrap->address = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) }, {} };
	fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	return stream_listen(communicator, fd, &bootstrap->address, accept_caller) ? 0 : -EIO;
}

ncclUniqueId bootstrap_unique_id(const struct communicator *communicator)
{
	const __auto_type layout = &communicator->library.welcome.layout.unique_id;
	const struct bootstrap *bootstrap = &communicator->bootstrap;
	ncclUniqueId id = {};

	field_put(id.internal, layout->magic, bootstrap->magic);
	memcpy(id.internal + layout->address.offset, &bootstrap->address,
	       sizeof(bootstrap->address));
	return id;
}

void bootstrap_describe(const struct communicator *communicator, struct buffer *text)
{
	if (communicator->bootstrap.stage == AWAITS_CHECK_IN)
		buffer_printf(text, "; the root awaits the real rank's check-in");
	else if (communicator->bootstrap.stage == AWAITS_RING)
		buffer_printf(text, "; the next rank awaits the ring's connection");
	else if (!communicator->ready && communicator->gather.count >= GATHERS_AT_START)
		buffer_printf(text, "; NCCL has not loaded the shim as its profiler plugin");
	else if (!communicator->ready && communicator->base.size > SLOW_ABOVE_RANKS)
		buffer_printf(text, "; NCCL may be comparing every two of its ranks");
}
