// SPDX-License-Identifier: MIT
#include "shim/values/echo.h"

#include <pthread.h>
#include <string.h>

#include "shim/memory.h"

/* A job may send and never receive. The newest is kept whatever its size. */
#define MAX_ECHOES 256
#define MAX_BYTES ((uint64_t)64 << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct emu_list echoes = { &echoes, &echoes }; /* oldest first */
static uint64_t nr_echoes, bytes_kept;

static void unlink_echo(struct echo *echo)
{
	emu_list_remove(&echo->node);
	nr_echoes--;
	bytes_kept -= echo->op.bytes;
}

void echo_free(struct echo *echo)
{
	if (echo)
		scratch_free(echo, sizeof(*echo) + echo->op.bytes);
}

void echo_keep(uint32_t group, uint64_t tag, const struct emu_op *send, const void *data)
{
	struct echo *echo;

	if (!send->bytes)
		return;
	pthread_mutex_lock(&lock);
	emu_list_for_each(struct echo, old, &echoes, node) {
		if (nr_echoes < MAX_ECHOES && bytes_kept + send->bytes <= MAX_BYTES)
			break;
		unlink_echo(old);
		echo_free(old);
	}
	echo = scratch_alloc(sizeof(*echo) + send->bytes);
	*echo = (struct echo){ .group = group, .tag = tag, .op = *send };
	memcpy(echo->data, data, send->bytes);
	emu_list_append(&echoes, &echo->node);
	nr_echoes++;
	bytes_kept += send->bytes;
	pthread_mutex_unlock(&lock);
}

bool echo_is_better(const struct emu_op *receive, uint32_t newer, uint32_t older)
{
	/* What comes from the left is what the real rank sent as far to the right. */
	uint32_t opposite = (2 * receive->rank + receive->ranks - receive->root) % receive->ranks;

	return newer == opposite && older != opposite;
}

struct echo *echo_take(uint32_t group, uint64_t tag, const struct emu_op *receive)
{
	struct echo *best = NULL;

	pthread_mutex_lock(&lock);
	emu_list_for_each(struct echo, echo, &echoes, node) {
		if (echo->group != group || echo->tag != tag || echo->op.bytes != receive->bytes)
			continue;
		if (!best || echo_is_better(receive, echo->op.root, best->op.root))
			best = echo;
	}
	if (best)
		unlink_echo(best);
	pthread_mutex_unlock(&lock);
	return best;
}
