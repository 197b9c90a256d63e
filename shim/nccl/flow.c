// SPDX-License-Identifier: MIT
#include "shim/nccl/flow.h"

#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>

#include "libemu/core/list.h"
#include "libemu/fabric.h"
#include "libemu/nccl/wire.h"
#include "shim/client.h"
#include "shim/memory.h"
#include "shim/nccl/library.h"
#include "shim/socket.h"

#define INLINE_BYTES 128
#define MOST_UNREAD 1024 /* acknowledgements */

struct pending {
	struct emu_list node;
	struct flow_op op;
	uint32_t done;
};

struct flow {
	int fd;
	uint32_t port;
	struct emu_list ops;

	/* Of the message that is under way: */
	uint32_t size, header_bytes;
	size_t left; /* to cross the socket */
	bool thinned;
	uint32_t flag; /* 0 unless it is LL */

	int64_t unacknowledged; /* in bytes of acknowledgement */
};

struct table {
	size_t size;
	struct flow *flows[];
};

static _Thread_local struct table *table;
static pthread_key_t table_key;

static size_t table_bytes(size_t size)
{
	return sizeof(struct table) + size * sizeof(struct flow *);
}

static void free_table(void *unused)
{
	(void)unused;
	for (size_t fd = 0; fd < table->size; fd++) {
		if (!table->flows[fd])
			continue;
		emu_list_for_each(struct pending, pending, &table->flows[fd]->ops, node)
			scratch_free(pending, sizeof(*pending));
		scratch_free(table->flows[fd], sizeof(struct flow));
	}
	scratch_free(table, table_bytes(table->size));
	table = NULL;
}

static void make_key(void)
{
	pthread_key_create(&table_key, free_table);
}

static void grow_table(size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct table *larger = memset(scratch_alloc(table_bytes(size)), 0, table_bytes(size));

	if (table) {
		memcpy(larger, table, table_bytes(table->size));
		scratch_free(table, table_bytes(table->size));
	}
	table = larger;
	table->size = size;
	pthread_once(&once, make_key);
	pthread_setspecific(table_key, table);
}

struct flow *flow_of(int fd)
{
	return table && (size_t)fd < table->size ? table->flows[fd] : NULL;
}

/* NULL unless @fd is a connection, as it would not be if NCCL's layout were another. */
static struct flow *flow_open(int fd, bool sends)
{
	struct sockaddr_in receiver = {};
	socklen_t length = sizeof(receiver);
	struct flow *flow;

	if ((sends ? getpeername(fd, (struct sockaddr *)&receiver, &length) :
		     getsockname(fd, (struct sockaddr *)&receiver, &length)) ||
	    receiver.sin_family != AF_INET)
		return NULL;
	if (!table || (size_t)fd >= table->size)
		grow_table(2 * (size_t)fd + 1);
	flow = table->flows[fd] = scratch_alloc(sizeof(*flow));
	*flow = (struct flow){ .fd = fd, .port = ntohs(receiver.sin_port) };
	emu_list_init(&flow->ops);
	return flow;
}

uint32_t flow_expect(int fd, bool sends, const struct flow_op *op)
{
	struct flow *flow = flow_of(fd) ?: flow_open(fd, sends);
	struct pending *pending;

	if (!flow)
		return 0;
	if (op->messages && (!sends || welcome.rank_thins)) {
		pending = scratch_alloc(sizeof(*pending));
		*pending = (struct pending){ .op = *op };
		emu_list_append(&flow->ops, &pending->node);
	}
	return flow->port;
}

static struct pending *current_op(const struct flow *flow)
{
	struct pending *pending = emu_list_first(&flow->ops, struct pending, node);

	if (!pending)
		unsupported("NCCL moves a message that it has not announced");
	return pending;
}

static void count_message(struct pending *pending)
{
	if (++pending->done < pending->op.messages)
		return;
	emu_list_remove(&pending->node);
	scratch_free(pending, sizeof(*pending));
}

static bool buffer_is_full(const struct flow *flow, uint32_t size)
{
	int64_t messages = flow->unacknowledged / EMU_NCCL_HEADER;

	return messages * size >= EMU_STOCK_SEND_BUFFER || messages >= MOST_UNREAD;
}

/* Blocks where a socket's buffer would, had the payloads been written to it. */
static bool has_room(struct flow *flow, uint32_t size)
{
	if (buffer_is_full(flow, size)) {
		ssize_t length =
			libc_recv(flow->fd, NULL, flow->unacknowledged, MSG_DONTWAIT | MSG_TRUNC);

		/* The send then tells NCCL of the error. */
		if (!length || (length < 0 && errno != EAGAIN))
			return true;
		flow->unacknowledged -= emu_max(length, 0);
	}
	return !buffer_is_full(flow, size);
}

static bool begin_send(struct flow *flow, const void *header)
{
	struct pending *pending = current_op(flow);

	memcpy(&flow->size, header, sizeof(flow->size));
	if (pending->op.acknowledged && !has_room(flow, flow->size))
		return false;
	flow->unacknowledged += pending->op.acknowledged ? EMU_NCCL_HEADER : 0;
	flow->thinned = flow->size >= THIN_MIN_BYTES;
	flow->left = EMU_NCCL_HEADER + (flow->thinned ? 0 : flow->size);
	count_message(pending);
	return true;
}

ssize_t flow_send(struct flow *flow, const void *bytes, size_t length, int flags)
{
	ssize_t sent;

	if (!welcome.rank_thins)
		return libc_send(flow->fd, bytes, length, flags);
	if (!flow->left && flow->thinned) {
		flow->thinned = false;
		return (ssize_t)length;
	}
	if (!flow->left && !begin_send(flow, bytes)) {
		errno = EAGAIN;
		return -1;
	}
	sent = libc_send(flow->fd, bytes, length, flags);
	flow->left -= emu_max(sent, 0);
	return sent;
}

static ssize_t recv_header(struct flow *flow, void *bytes, size_t length, int flags)
{
	ssize_t received = libc_recv(flow->fd, bytes,
				     emu_min(length, EMU_NCCL_HEADER - flow->header_bytes), flags);
	struct pending *pending;

	if (received <= 0)
		return received;
	memcpy((char *)&flow->size + flow->header_bytes, bytes, received);
	flow->header_bytes = (flow->header_bytes + received) % EMU_NCCL_HEADER;
	if (flow->header_bytes)
		return received;
	pending = current_op(flow);
	flow->flag = pending->op.first_step ? *pending->op.first_step + pending->done + 1 : 0;
	flow->thinned = welcome.peers_thin && flow->size >= THIN_MIN_BYTES;
	flow->left = flow->size;
	count_message(pending);
	return received;
}

/* The kernel reads them as they appear, so they are written only when the message has arrived. */
static void set_flags(char *payload, uint32_t size, uint32_t flag)
{
	const uint32_t word[] = { 0, flag };

	for (size_t at = 0; at + sizeof(word) <= size; at += sizeof(word))
		memcpy(payload + at, word, sizeof(word));
}

ssize_t flow_recv(struct flow *flow, void *bytes, size_t length, int flags)
{
	ssize_t received;

	if (!flow->left)
		return recv_header(flow, bytes, length, flags);
	/* NCCL forgets the header of a short message whose payload is not there yet. */
	while ((received = libc_recv(flow->fd, bytes, flow->thinned ? 1 : length, flags)) < 0 &&
	       errno == EAGAIN && flow->size <= INLINE_BYTES)
		poll(&(struct pollfd){ flow->fd, POLLIN, 0 }, 1, -1);
	if (received <= 0)
		return received;
	if (flow->thinned)
		received = (ssize_t)flow->left;
	flow->left -= received;
	if (!flow->left && flow->flag)
		set_flags((char *)bytes + received - flow->size, flow->size, flow->flag);
	return received;
}
