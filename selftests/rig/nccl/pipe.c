// SPDX-License-Identifier: MIT
#include "selftests/rig/nccl/pipe.h"

#include <stdatomic.h>
#include <string.h>

#include "selftests/rig/nccl/layout.h"
#include "selftests/rig/nccl/tally.h"
#include "selftests/rig/rig.h"

/* The proxy lends this slot a part of a buffer that several connections share. */
#define MODE_OFFSET 1

/* An LL line has two words, each with data below and the flag above. */
#define LL_DATA 4
/* An LL128 line ends in its flag. A warp writes sixteen lines at once. */
#define LL128_LINE 128
#define LL128_DATA 120
#define LL128_LINES 16

void pipe_open(struct pipe *pipe, void *connection, enum protocol protocol, unsigned int stride,
	       size_t buffer_size)
{
	*pipe = (struct pipe){
		.protocol = protocol,
		.stride = stride,
		.slot_size = protocol == SIMPLE ? member(connection, CONN_STEP_SIZE) :
						  buffer_size / PIPE_SLOTS,
		.buffer = ((char **)member_address(connection, CONN_BUFFERS))[protocol],
		.slots = member_pointer(connection, CONN_SLOTS),
		.step = member_address(connection, CONN_STEP),
		.head = member_pointer(connection, CONN_HEAD),
		.tail = member_pointer(connection, CONN_TAIL),
	};
	if (!pipe->slots)
		die("a connection is not over the network; give each rank its own NCCL_HOSTID");
}

void pipe_align(struct pipe *pipe, unsigned int slots, bool receiving)
{
	*pipe->step = roundup(*pipe->step, slots);
	if (receiving)
		*pipe->head = *pipe->step;
}

static void *slot_record(const struct pipe *pipe)
{
	return pipe->slots + *pipe->step % PIPE_SLOTS * record_size(SLOT);
}

char *pipe_slot(const struct pipe *pipe)
{
	if (pipe->protocol == SIMPLE && member(slot_record(pipe), SLOT_MODE) == MODE_OFFSET)
		return pipe->buffer + member(slot_record(pipe), SLOT_OFFSET);
	return pipe->buffer + *pipe->step % PIPE_SLOTS * pipe->slot_size;
}

static size_t wire_size(const struct pipe *pipe, size_t bytes)
{
	if (pipe->protocol == LL)
		return 2 * roundup(bytes, 2 * LL_DATA);
	if (pipe->protocol == LL128)
		return howmany(bytes, LL128_LINES * LL128_DATA) * LL128_LINES * LL128_LINE;
	return bytes;
}

bool pipe_has_room(const struct pipe *pipe)
{
	return *pipe->head + PIPE_SLOTS >= *pipe->step + pipe->stride;
}

static void pack_ll(uint64_t *words, const char *data, size_t bytes, uint64_t flag)
{
	for (size_t at = 0; at < roundup(bytes, 2 * LL_DATA); at += LL_DATA) {
		uint32_t half = 0;

		if (data && at + LL_DATA <= bytes)
			memcpy(&half, data + at, LL_DATA);
		else if (data && at < bytes)
			memcpy(&half, data + at, bytes - at);
		*words++ = flag << 32 | half;
	}
}

/* A real kernel also shuffles the words, which only another kernel could tell. */
static void pack_ll128(char *line, size_t size, const char *data, size_t bytes, uint64_t flag)
{
	for (size_t at = 0; size; size -= LL128_LINE, line += LL128_LINE, at += LL128_DATA) {
		if (data && at < bytes)
			memcpy(line, data + at, MIN(LL128_DATA, bytes - at));
		memcpy(line + LL128_DATA, &flag, sizeof(flag));
	}
}

void pipe_send(struct pipe *pipe, const char *data, size_t bytes)
{
	size_t size = wire_size(pipe, bytes);
	uint64_t flag = *pipe->step + 1;
	char *slot = pipe_slot(pipe);

	if (pipe->protocol == LL)
		pack_ll((uint64_t *)slot, data, bytes, flag);
	else if (pipe->protocol == LL128)
		pack_ll128(slot, size, data, bytes, flag);
	else if (data && data != slot)
		memcpy(slot, data, bytes);

	tally_count(TALLY_SENT, size, *pipe->step);
	*(_Atomic uint64_t *)member_address(slot_record(pipe), SLOT_SIZE) = size;
	*pipe->step += pipe->stride;
	if (pipe->protocol != LL)
		*pipe->tail = *pipe->step;
}

/* Like a real kernel, this trusts flags alone, and so does not wait for an empty LL message. */
static bool has_flags(const struct pipe *pipe, size_t bytes)
{
	const _Atomic uint64_t *words = (const void *)pipe_slot(pipe);
	size_t spacing = pipe->protocol == LL ? 1 : LL128_LINE / sizeof(*words);
	uint64_t flag = pipe->protocol == LL ? (uint32_t)(*pipe->step + 1) : *pipe->step + 1;
	unsigned int shift = pipe->protocol == LL ? 32 : 0;

	for (size_t end = wire_size(pipe, bytes) / sizeof(*words); end; end -= spacing)
		if (words[end - 1] >> shift != flag)
			return false;
	return true;
}

bool pipe_has_message(const struct pipe *pipe, size_t bytes)
{
	if (pipe->protocol == LL)
		return has_flags(pipe, bytes);
	/* recv() may write a line's flag before its data. */
	return *pipe->tail >= *pipe->step + pipe->stride &&
	       (pipe->protocol == SIMPLE || has_flags(pipe, bytes));
}

const char *pipe_read(const struct pipe *pipe, char *scratch, size_t bytes)
{
	const char *slot = pipe_slot(pipe);

	if (pipe->protocol == SIMPLE)
		return slot;
	for (size_t at = 0; pipe->protocol == LL && at < bytes; at += LL_DATA)
		memcpy(scratch + at, slot + 2 * at, LL_DATA);
	for (size_t at = 0; pipe->protocol == LL128 && at < bytes; at += LL128_DATA)
		memcpy(scratch + at, slot + at / LL128_DATA * LL128_LINE, LL128_DATA);
	return scratch;
}

void pipe_release(struct pipe *pipe, size_t bytes)
{
	tally_count(TALLY_AWAITED, wire_size(pipe, bytes), *pipe->step);
	*pipe->step += pipe->stride;
	*pipe->head = *pipe->step;
}
