// SPDX-License-Identifier: MIT
#include "daemon/nccl/communicator.h"

#include <stdarg.h>

#include "daemon/nccl/stream.h"
#include "daemon/process.h"

/* Of the watchdog's patience. By then it has warned twice. */
#define STUCK_FACTOR 3

static void destroy(struct group *group)
{
	struct communicator *communicator = emu_container_of(group, struct communicator, base);

	emu_list_for_each(struct group, other, &communicator->daemon->groups->list, node)
		if (communicator_of(other) && communicator_of(other)->parent == communicator)
			communicator_of(other)->parent = NULL;
	kernels_free(communicator);
	emu_list_for_each(struct stream, stream, &communicator->streams, node)
		stream_close(stream);
	gather_free(&communicator->gather);
	connections_free(&communicator->connections);
	free(communicator);
}

struct communicator *communicator_open(struct seat *seat, const struct library *library,
				       struct peer_host *host, uint32_t alias,
				       const struct place *place)
{
	struct daemon *daemon = seat->daemon;
	struct emu_frame_format format = emu_nccl_format;
	struct communicator *new = calloc(1, sizeof(*new));
	int err;

	if (!new) {
		daemon_fail(daemon, "cannot make a communicator: %s", strerror(ENOMEM));
		return NULL;
	}
	new->base = (struct group){ .library = EMU_NCCL,
				    .destroy = destroy,
				    .seat = seat,
				    .pid = library->pid,
				    .alias = alias,
				    .size = place->ranks,
				    .rank = place->rank };
	new->daemon = daemon;
	new->library = *library;
	new->host = host;
	emu_list_init(&new->streams);
	emu_list_init(&new->kernels.list);
	format.thin_from = library->welcome.peers_thin ? THIN_MIN_BYTES : 0;
	format.bare_from = library->welcome.rank_thins ? THIN_MIN_BYTES : 0;
	if (!groups_add(daemon->groups, &new->base, connections_most(place->ranks), &format))
		return NULL;
	err = connections_init(&new->connections, place->ranks) ?: bootstrap_listen(new);
	if (err)
		communicator_fail(new, "the peers cannot listen: %s", explain_error(err));
	return err ? NULL : new;
}

static void describe(struct communicator *communicator, struct buffer *text)
{
	bootstrap_describe(communicator, text);
	emu_list_for_each(struct stream, stream, &communicator->streams, node)
		if (stream->awaits && text->length < MESSAGE_MAX)
			buffer_printf(text, "; a socket awaits %s", stream->awaits);
	kernels_describe(communicator, text);
}

void communicator_fail(struct communicator *communicator, const char *format, ...)
{
	const struct group *group = &communicator->base;
	struct buffer awaited = {};
	char cause[MESSAGE_MAX / 2];
	va_list args;

	if (communicator->failed)
		return;
	communicator->failed = true;
	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	describe(communicator, &awaited);
	daemon_fail(communicator->daemon,
		    "NCCL " VERSION_FORMAT ", communicator %u (rank %u of %u): %s%.*s",
		    VERSION_ARGS(communicator->library.version), group->number, group->rank,
		    group->size, cause, (int)awaited.length, buffer_bytes(&awaited).data);
	buffer_free(&awaited);
}

/* By a signal or a debugger. */
static bool is_stopped(int pid)
{
	char state = process_state(pid);

	return state == 'T' || state == 't';
}

static void warn(struct communicator *communicator, int64_t age)
{
	struct buffer awaited = {};

	describe(communicator, &awaited);
	say_fault(communicator->daemon, "NCCL's communicator %u has not moved for %.0f s%.*s",
		  communicator->base.number, age / 1e9, (int)awaited.length,
		  buffer_bytes(&awaited).data);
	buffer_free(&awaited);
}

/* These are the GPU's or its driver's to end, which may take as long as the job's other work. */
static bool awaits_gpu(const struct communicator *communicator)
{
	const struct kernel *oldest =
		emu_list_first(&communicator->kernels.list, struct kernel, node);

	return (!communicator->ready && !communicator->gather.ended) ||
	       connections_under_way(&communicator->connections) || (oldest && !oldest->start);
}

bool communicator_check(struct communicator *communicator, int64_t now, int64_t patience)
{
	bool awaits_nccl =
		kernels_await_nccl(communicator) || gather_under_way(&communicator->gather);
	bool waits = awaits_nccl || awaits_gpu(communicator);
	int64_t age = now - communicator->still_since;
	bool stuck = awaits_nccl && age / STUCK_FACTOR >= patience;

	if (!waits || communicator->progress != communicator->watched ||
	    !communicator->still_since || (stuck && is_stopped(communicator->base.pid))) {
		communicator->watched = communicator->progress;
		communicator->still_since = now;
		communicator->warnings = 0;
	} else if (stuck && kernels_held(communicator)) {
		pipeline_stuck(communicator->base.seat->pipeline, &communicator->base,
			       kernels_held(communicator));
		kernels_play(communicator);
	} else if (stuck) {
		communicator_fail(communicator, "nothing has moved for %.0f s", age / 1e9);
	} else if (age >> communicator->warnings >= patience) {
		communicator->warnings++;
		warn(communicator, age);
	}
	return waits || kernels_queued(communicator);
}
