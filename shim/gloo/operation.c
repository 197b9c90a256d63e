// SPDX-License-Identifier: MIT
#include "shim/gloo/operation.h"

#include "shim/client.h"
#include "shim/gloo/backend.h"
#include "shim/memory.h"
#include "shim/torch.h"
#include "shim/values/answer.h"
#include "shim/wait.h"

#define SMALL_BYTES 65536
#define CPU_CLOCK_NS 10000000

struct group *group_with_peers(const gloo_context_ptr *context)
{
	struct group *group = group_of(context->get);

	thread_works();
	return group && group->ranks > 1 && !group->untouched ? group : NULL;
}

void verify_buffer(const struct group *group, const struct gloo_buffer *buffer, const char *options)
{
	torch_verify((uintptr_t)buffer > UINT16_MAX && buffer->transport.get == group->transport,
		     options);
}

void operation_start(struct operation *operation)
{
	static _Atomic uint64_t started;
	struct group *group = operation->group;
	struct announcement start = { .type = ANNOUNCE_START, .group = group->number };

	operation->id = started++;
	operation->running = true;
	operation->op.ranks = group->ranks;
	operation->op.rank = group->rank;
	if (!operation->op.width)
		operation->op.width = 1;

	start.id = operation->id;
	start.op = operation->op;
	start.tag = operation->tag;
	start.floating = !!request.format;
	start.since = request.paired ? 0 : group_find_issue(group, (uint32_t)operation->tag).time;
	start.time = now_ns();
	if (!start.since)
		start.since = start.time;
	/* A receive may write nothing, and a large collective may copy for a long time first. */
	if (emu_op_paired(&operation->op) || operation->op.bytes > SMALL_BYTES)
		announce(&start);
	else
		announce_before_writing(&start);
}

void operation_override(struct operation *operation, void *result, size_t size)
{
	const struct answer *answer = answer_overridden(operation->op.kind, operation->op.bytes);
	struct tiling copies;

	if (!answer)
		return;
	copies = tiling_of(result, size, answer->data, answer->size);
	tiling_fill(&copies);
	operation->invented = INVENTED_OVERRIDDEN;
}

/* That clock takes a system call, and a report uses only its change over many steps. */
static int64_t recent_cpu_ns(int64_t now)
{
	static _Atomic int64_t cpu, read_at;

	if (now - read_at > CPU_CLOCK_NS) {
		cpu = cpu_ns();
		read_at = now;
	}
	return cpu;
}

void operation_end(struct operation *operation)
{
	struct announcement end = {
		.type = ANNOUNCE_END,
		.group = operation->group->number,
		.id = operation->id,
		.time = now_ns(),
		.since = operation->awaited,
		.invented = operation->invented,
	};

	end.cpu = recent_cpu_ns(end.time);
	operation->running = false;
	last_invented[operation->op.kind] = operation->invented;
	memory_report(end.time);
	/* Other stages may be waiting for a transfer. */
	if (emu_op_paired(&operation->op))
		announce(&end);
	else
		announce_at_leisure(&end);
	wait_operation_ended();
}

void operation_abandon(const struct operation *operation)
{
	if (operation->running)
		announce(&(struct announcement){ .type = ANNOUNCE_ABANDON,
						 .group = operation->group->number,
						 .id = operation->id });
}
