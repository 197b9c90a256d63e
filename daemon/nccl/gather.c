// SPDX-License-Identifier: MIT
/*
 * Each frame is a length and a record. Neighbours swap lengths before records, so the first length
 * has to be echoed before the record that is to be copied comes out.
 */
#include "daemon/nccl/gather.h"

#include "daemon/nccl/communicator.h"
#include "daemon/nccl/split.h"
#include "daemon/nccl/stream.h"

#define BOTH_WAYS_FROM 22807
#define MAX_RECORD_BYTES 65536
#define BATCH_BYTES (1 << 18)

static void pass_on(struct communicator *communicator, struct neighbour *neighbour)
{
	const struct gather *gather = &communicator->gather;
	struct buffer *out = &neighbour->stream->out;
	size_t size = gather->record.length;

	for (; neighbour->sent < neighbour->due && out->length < BATCH_BYTES; neighbour->sent++) {
		int64_t distance = neighbour->direction * (neighbour->sent + (int64_t)1);

		if (neighbour->sent)
			buffer_put_number(out, size, FRAME_HEADER);
		buffer_append(out, gather->record.data, size);
		if (gather->forge && !out->failed)
			gather->forge(communicator,
				      emu_wrap(communicator->base.rank + distance,
					       communicator->base.size),
				      out->data + out->length - size);
	}
}

static const char *const names[GATHERS_AT_START] = {
	"the real rank's addresses",
	"the real rank's peer information",
	"the real rank's graphs",
};

/* Frames have no type, and two kinds can be of one length, so only their order tells. */
static bool take_length(struct communicator *communicator, uint32_t size)
{
	const struct nccl_layout *layout = &communicator->library.welcome.layout;
	const uint32_t sizes[] = { layout->addresses.size, layout->peer_info.size,
				   layout->graphs.size };
	struct gather *gather = &communicator->gather;
	uint32_t others = communicator->base.size - 1;

	if (gather->count < GATHERS_AT_START ? size != sizes[gather->count] :
					       !size || size > MAX_RECORD_BYTES) {
		communicator_fail(communicator, "all-gather %u has records of %u bytes",
				  gather->count + 1, size);
		return false;
	}
	gather->size = size;
	gather->next.due = communicator->library.version >= BOTH_WAYS_FROM ? others / 2 : 0;
	gather->previous.due = others - gather->next.due;
	gather->next.sent = gather->previous.sent = 0;
	gather->previous.stream->skip += (int64_t)gather->next.due * (FRAME_HEADER + size);
	buffer_put_number(&gather->previous.stream->out, size, FRAME_HEADER);
	if (gather->next.due)
		buffer_put_number(&gather->next.stream->out, size, FRAME_HEADER);
	return true;
}

static void take_record(struct communicator *communicator, struct bytes record)
{
	static forger *const forgers[] = { forge_addresses, forge_peer_info, forge_graphs };
	const struct nccl_layout *layout = &communicator->library.welcome.layout;
	struct gather *gather = &communicator->gather;

	gather->record.length = 0;
	buffer_append(&gather->record, record.data, record.length);
	gather->forge = gather->count < GATHERS_AT_START ? forgers[gather->count] : NULL;
	if (gather->forge == forge_addresses)
		memcpy(communicator->bootstrap.real_listener,
		       record.data + layout->addresses.listener.offset, NCCL_ADDRESS_BYTES);
	if (gather->forge == forge_peer_info)
		buffer_append(&gather->peer_info, record.data, record.length);
	if (!gather->forge && record.length == layout->split.size) {
		gather->forge = forge_color;
		split_take_color(communicator,
				 (int32_t)field_get(record.data, layout->split.color));
	}
	if (gather->record.failed || gather->peer_info.failed)
		communicator_fail(communicator, "cannot keep a record: %s", strerror(ENOMEM));
	gather->size = 0;
	gather->count++;
	gather->next.stream->skip = (gather->previous.due - 1) * (FRAME_HEADER + record.length);
}

/* What the real rank passes on may have been read before it was known to be that. */
static void skip_buffered(struct stream *stream)
{
	size_t length = emu_min(stream->skip, (int64_t)stream->in.length);

	buffer_drop(&stream->in, length);
	stream->skip -= (int64_t)length;
}

static void read_next(struct communicator *communicator)
{
	struct gather *gather = &communicator->gather;
	struct stream *stream = gather->next.stream;

	for (skip_buffered(stream); stream->in.length >= (gather->size ?: FRAME_HEADER);
	     skip_buffered(stream)) {
		struct reader reader = { .rest = buffer_bytes(&stream->in) };

		if (gather->size)
			take_record(communicator, read_bytes(&reader, gather->size));
		else if (!take_length(communicator, read_number(&reader, FRAME_HEADER)))
			return;
		buffer_drop(&stream->in, stream->in.length - reader.rest.length);
	}
}

static void serve_ring(struct stream *stream)
{
	struct communicator *communicator = stream->communicator;
	struct gather *gather = &communicator->gather;
	struct neighbour *both[] = { &gather->previous, &gather->next };

	gather->ended = stream->ended || communicator->failed;
	if (gather->ended) {
		stream_close(gather->next.stream);
		stream_close(gather->previous.stream);
		return;
	}
	read_next(communicator);
	skip_buffered(gather->previous.stream);
	for (int i = 0; i < 2 && !communicator->failed; i++) {
		if (!gather->size)
			pass_on(communicator, both[i]);
		both[i]->stream->awaits =
			both[i]->stream->skip ? "records passed round the ring" : NULL;
		stream_flush(both[i]->stream);
	}
	if (gather->count < GATHERS_AT_START && !gather->next.stream->skip)
		gather->next.stream->awaits = names[gather->count];
	else if (gather->size)
		gather->next.stream->awaits = "the real rank's record";
}

void gather_begin(struct communicator *communicator, struct stream *next, struct stream *previous)
{
	struct gather *gather = &communicator->gather;

	if (!previous) {
		stream_close(next);
		return;
	}
	gather->next = (struct neighbour){ .stream = next, .direction = 1 };
	gather->previous = (struct neighbour){ .stream = previous, .direction = -1 };
	next->serve = previous->serve = serve_ring;
	serve_ring(next);
}

void gather_free(struct gather *gather)
{
	buffer_free(&gather->record);
	buffer_free(&gather->peer_info);
	free(gather->places);
}

bool gather_under_way(const struct gather *gather)
{
	return gather->next.stream && !gather->ended &&
	       (gather->size || gather->next.stream->skip || gather->previous.stream->skip);
}

/* The peer information has the handle, as the only word that points there. */
uint64_t gather_find_handle(const struct communicator *communicator, uint64_t address)
{
	struct reader words = { .rest = buffer_bytes(&communicator->gather.peer_info) };

	while (words.rest.length && !words.exhausted) {
		uint64_t word = read_number(&words, sizeof(word));

		if (word && address - word < communicator->library.welcome.layout.comm.size)
			return word;
	}
	return 0;
}
