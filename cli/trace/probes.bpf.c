// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Runs at every probe. It pairs beginnings with ends itself, so an event is a whole operation or
 * wait, and one that is lost spoils no other.
 */
#include <asm/ptrace.h>
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "cli/trace/event.h"
#include "shim/gloo/layout.h"
#include "shim/nccl/abi.h"

#define MAX_ENTRIES 16384
#define MAX_WORK_WORDS 128
#define ANY_PEER UINT32_MAX

/* The helper that reads the job's memory is for such programs only. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* As in shim/wait.c. */
enum role {
	BYSTANDER,
	ISSUER,
	WORKER
};

struct issue {
	uint64_t transport;
	uint32_t process, tag;
};

/* Neighbours in an ncclComm, of which the layouts have the first. */
struct identity {
	uint64_t hash;
	int rank, ranks;
};

#define MAP(name, TYPE, entries, key_type, value_type) \
	struct {                                       \
		__uint(type, BPF_MAP_TYPE_##TYPE);     \
		__uint(max_entries, entries);          \
		__type(key, key_type);                 \
		__type(value, value_type);             \
	} name SEC(".maps")

MAP(tallies, ARRAY, MAX_PROCESSES, uint32_t, struct tally);
MAP(threads, HASH, MAX_ENTRIES, struct owned, struct thread);
MAP(transfers, HASH, MAX_ENTRIES, struct owned, struct event);
MAP(issues, LRU_HASH, MAX_ENTRIES, struct issue, int64_t);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} events SEC(".maps");

struct hit {
	const struct pt_regs *regs;
	union cookie cookie;
	struct tally *tally;
	int64_t now;
};

/* A value in the job's memory; zeros if it cannot be read. */
#define PEEK(place)                                                                \
	({                                                                         \
		__typeof__(place) peeked;                                          \
		bpf_probe_read_user(&peeked, sizeof(__typeof__(place)), &(place)); \
		peeked;                                                            \
	})

#define INLINE static __always_inline

INLINE void count(uint64_t *counter)
{
	__sync_fetch_and_add(counter, 1);
}

/* The tracer looks by itself now and then, which spares the job the cost of waking it. */
INLINE void emit(const struct hit *hit, struct event *event)
{
	bool filling = 4 * bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) >
		       bpf_ringbuf_query(&events, BPF_RB_RING_SIZE);

	event->process = hit->cookie.process;
	if (bpf_ringbuf_output(&events, event, sizeof(*event),
			       filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		count(&hit->tally->lost);
}

INLINE void emit_wait(const struct hit *hit, int64_t since)
{
	emit(hit, &(struct event){ .type = EVENT_WAIT, .start = since, .end = hit->now });
}

INLINE struct thread *find_thread(const struct hit *hit, bool make)
{
	struct owned key = { hit->cookie.process, bpf_get_current_pid_tgid() };
	struct thread *thread = bpf_map_lookup_elem(&threads, &key);

	if (thread || !make)
		return thread;
	if (bpf_map_update_elem(&threads, &key, &(struct thread){}, BPF_NOEXIST))
		count(&hit->tally->lost);
	return bpf_map_lookup_elem(&threads, &key);
}

INLINE bool is_placed(const struct emu_op *op)
{
	return op->ranks <= INT32_MAX && op->rank < op->ranks;
}

INLINE void set_group(struct event *event, struct gloo_transport *transport)
{
	event->group = (uintptr_t)transport;
	event->op.ranks = PEEK(transport->size);
	event->op.rank = PEEK(transport->rank);
}

INLINE void on_connect(const struct hit *hit)
{
	struct event event = { .type = EVENT_GROUP };

	set_group(&event, (void *)hit->regs->rdi);
	if (is_placed(&event.op))
		emit(hit, &event);
}

/* Every operation asks for its context, on the thread that issues it. */
INLINE void on_context(const struct hit *hit, struct thread *thread)
{
	if (thread->role == BYSTANDER)
		thread->role = ISSUER;
	thread->tag = hit->regs->rdx;
}

INLINE void on_context_return(const struct hit *hit, const struct thread *thread)
{
	struct gloo_context *context = PEEK(((gloo_context_ptr *)hit->regs->rax)->get);
	struct issue issue = { (uintptr_t)PEEK(context->transport.get), hit->cookie.process,
			       thread->tag };
	int64_t now = hit->now;

	if (!thread->paired)
		bpf_map_update_elem(&issues, &issue, &now, BPF_ANY);
}

#define OPTION(type, member) PEEK(((struct type *)options)->member)

/* Fills in root and width. Returns the buffer whose size is the operation's, or a rank's share. */
INLINE struct gloo_buffer *read_options(void *options, struct emu_op *op, uint32_t *tag)
{
	struct gloo_buffer **list;

	switch (op->kind) {
	case EMU_OP_ALL_REDUCE:
		*tag = OPTION(gloo_all_reduce, tag);
		op->width = OPTION(gloo_all_reduce, width);
		list = OPTION(gloo_all_reduce, out.begin);
		return PEEK(*list);
	case EMU_OP_REDUCE:
		*tag = OPTION(gloo_reduce, tag);
		op->width = OPTION(gloo_reduce, width);
		op->root = OPTION(gloo_reduce, root);
		return OPTION(gloo_reduce, out);
	case EMU_OP_BROADCAST:
		*tag = OPTION(gloo_broadcast, tag);
		op->root = OPTION(gloo_broadcast, root);
		return OPTION(gloo_broadcast, out);
	case EMU_OP_GATHER:
		*tag = OPTION(gloo_gather, tag);
		op->root = OPTION(gloo_gather, root);
		return OPTION(gloo_gather, in);
	case EMU_OP_SCATTER:
		*tag = OPTION(gloo_scatter, tag);
		op->root = OPTION(gloo_scatter, root);
		return OPTION(gloo_scatter, out);
	case EMU_OP_ALL_GATHER_V:
		*tag = OPTION(gloo_all_gather_v, tag);
		return OPTION(gloo_all_gather_v, out);
	case EMU_OP_BARRIER:
		*tag = OPTION(gloo_barrier, tag);
		return OPTION(gloo_barrier, buffer);
	default:
		*tag = OPTION(gloo_exchange, tag);
		return OPTION(gloo_exchange, out);
	}
}

/* False if the structures are not those of layout.h. */
INLINE bool read_collective(const struct hit *hit, struct thread *thread, struct event *event,
			    uint32_t *tag)
{
	void *options = (void *)hit->regs->rdi;
	struct gloo_context *context = OPTION(gloo_barrier, context.get);
	struct emu_op *op = &event->op;
	struct gloo_buffer *buffer = read_options(options, op, tag);

	thread->buffer = (uintptr_t)buffer;
	set_group(event, PEEK(context->transport.get));
	op->bytes = op->kind == EMU_OP_BARRIER ? 0 : PEEK(buffer->size);
	if (op->kind == EMU_OP_GATHER || op->kind == EMU_OP_SCATTER)
		op->bytes *= op->ranks;
	if (hit->cookie.hook == HOOK_UNEVEN_ALL_TO_ALL) {
		struct gloo_buffer *in = OPTION(gloo_all_to_all_v, in);
		size_t sent = PEEK(in->size);

		*tag = OPTION(gloo_all_to_all_v, tag);
		op->bytes = sent > op->bytes ? sent : op->bytes;
	}
	return is_placed(op) && op->root < op->ranks &&
	       op->ranks == (uint32_t)PEEK(context->size) &&
	       (uintptr_t)PEEK(buffer->transport.get) == event->group;
}

INLINE void end_collective(const struct hit *hit, struct thread *thread, int64_t end)
{
	if (!thread->running.start)
		return;
	thread->running.end = end;
	emit(hit, &thread->running);
	thread->running.start = 0;
	count(&hit->tally->ended);
}

INLINE void on_collective(const struct hit *hit, struct thread *thread)
{
	struct event event = { .type = EVENT_OP, .op = { .kind = hit->cookie.kind, .width = 1 } };
	struct issue issue = { .process = hit->cookie.process };
	const int64_t *issued;

	thread->role = WORKER;
	end_collective(hit, thread, 0);
	if (!read_collective(hit, thread, &event, &issue.tag)) {
		count(&hit->tally->unread[EMU_GLOO]);
		return;
	}
	if (event.op.ranks == 1)
		return;
	issue.transport = event.group;
	issued = bpf_map_lookup_elem(&issues, &issue);
	event.issue = issued ? *issued : hit->now;
	event.start = hit->now;
	thread->running = event;
}

/* A collective that ends in a tail call has no return of its own, but its options go next. */
INLINE void on_buffer_delete(const struct hit *hit, struct thread *thread)
{
	if (hit->regs->rdi == thread->buffer)
		end_collective(hit, thread, hit->now);
}

/* Gloo's own send() would be hit for each segment of each collective too, so PyTorch's is probed.
 */
INLINE void on_transfer(const struct hit *hit, struct thread *thread)
{
	thread->paired = true;
	thread->peer = hit->cookie.hook == HOOK_TRANSFER_FROM_ANY ? ANY_PEER : hit->regs->rcx;
	thread->since = hit->now;
}

/* The constructor of the transfer's Work is handed its buffer. */
INLINE void on_work(const struct hit *hit, struct thread *thread)
{
	struct gloo_buffer *buffer = PEEK(*(struct gloo_buffer **)hit->regs->rdx);
	struct owned key = { hit->cookie.process, hit->regs->rdi };
	struct event *dropped = bpf_map_lookup_elem(&transfers, &key);
	struct event event = {
		.type = EVENT_OP,
		.op = { .kind = hit->cookie.kind,
			.root = thread->peer,
			.bytes = PEEK(buffer->size),
			.width = 1 },
		.issue = thread->since,
		.start = thread->since,
	};

	if (!thread->paired)
		return;
	thread->paired = false;
	thread->since = 0;
	set_group(&event, PEEK(buffer->transport.get));
	if (dropped)
		emit(hit, dropped);
	if (!is_placed(&event.op))
		count(&hit->tally->unread[EMU_GLOO]);
	else if (bpf_map_update_elem(&transfers, &key, &event, BPF_ANY))
		count(&hit->tally->lost);
}

/* A RecvWork keeps the source's rank after its buffer, which is told by its transport and size. */
INLINE uint32_t find_source(struct gloo_buffer **work, const struct event *event)
{
	for (int i = 0; i < MAX_WORK_WORDS; i++) {
		struct gloo_buffer *buffer = PEEK(work[i]);

		if ((uintptr_t)PEEK(buffer->transport.get) == event->group &&
		    PEEK(buffer->size) == event->op.bytes)
			return PEEK(*(uint32_t *)&work[i + 1]);
	}
	return ANY_PEER;
}

INLINE void on_work_wait_return(const struct hit *hit, struct thread *thread)
{
	struct owned key = { hit->cookie.process, thread->work };
	struct event *event = bpf_map_lookup_elem(&transfers, &key);

	if (event) {
		if (event->op.root == ANY_PEER)
			event->op.root = find_source((void *)thread->work, event);
		event->end = hit->now;
		emit(hit, event);
		bpf_map_delete_elem(&transfers, &key);
		count(&hit->tally->ended);
	}
	if (thread->work && thread->since)
		emit_wait(hit, thread->since);
	thread->work = 0;
	thread->since = 0;
}

INLINE void on_wait(const struct hit *hit, struct thread *thread)
{
	thread->since = thread->role == ISSUER ? hit->now : 0;
	thread->ended = hit->tally->ended;
}

/* A wait in which no operation ended was for something else. */
INLINE void on_wait_return(const struct hit *hit, struct thread *thread)
{
	if (thread->since && thread->ended != hit->tally->ended)
		emit_wait(hit, thread->since);
	thread->since = 0;
}

/* Fills in all but the place, with a rank's share as the size. Returns the communicator. */
INLINE uint64_t read_nccl_call(const struct pt_regs *regs, struct emu_op *op)
{
	/* The verifier allows no choice among addresses in @regs, so all are read first. */
	volatile uint64_t second = regs->rsi, third = regs->rdx, fourth = regs->rcx,
			  fifth = regs->r8, sixth = regs->r9;

	if (emu_op_paired(op)) {
		op->bytes = second * type_width(third);
		op->root = fourth;
		return fifth;
	}
	op->bytes = third * type_width(fourth);
	switch (op->kind) {
	case EMU_OP_ALL_GATHER:
	case EMU_OP_ALL_TO_ALL:
		return fifth;
	case EMU_OP_ALL_REDUCE:
	case EMU_OP_REDUCE_SCATTER:
		op->width = type_width(fourth);
		return sixth;
	case EMU_OP_REDUCE:
		op->width = type_width(fourth);
		op->root = sixth;
		return PEEK(((uint64_t *)regs->rsp)[1]);
	default:
		op->root = fifth;
		return sixth;
	}
}

INLINE void on_nccl(const struct hit *hit)
{
	struct event event = {
		.type = EVENT_OP,
		.library = EMU_NCCL,
		.op = { .kind = hit->cookie.kind, .width = 1 },
		.issue = hit->now,
		.start = hit->now,
		.end = hit->now,
	};
	struct emu_op *op = &event.op;
	struct identity identity =
		PEEK(*(struct identity *)(read_nccl_call(hit->regs, op) + hit->cookie.identity));

	event.group = identity.hash;
	op->ranks = identity.ranks;
	op->rank = identity.rank;
	if (op->kind != EMU_OP_ALL_REDUCE && op->kind != EMU_OP_REDUCE &&
	    op->kind != EMU_OP_BROADCAST && !emu_op_paired(op))
		op->bytes *= op->ranks;
	if (!hit->cookie.identity || !is_placed(op))
		count(&hit->tally->unread[EMU_NCCL]);
	else if (op->ranks > 1 && (!emu_op_paired(op) || op->root != op->rank))
		emit(hit, &event);
}

INLINE void on_thread(const struct hit *hit, struct thread *thread)
{
	switch (hit->cookie.hook) {
	case HOOK_CONTEXT:
		on_context(hit, thread);
		break;
	case HOOK_CONTEXT_RETURN:
		on_context_return(hit, thread);
		break;
	case HOOK_COLLECTIVE:
	case HOOK_UNEVEN_ALL_TO_ALL:
		on_collective(hit, thread);
		break;
	case HOOK_COLLECTIVE_RETURN:
		end_collective(hit, thread, hit->now);
		break;
	case HOOK_BUFFER_DELETE:
		on_buffer_delete(hit, thread);
		break;
	case HOOK_THROW:
		end_collective(hit, thread, 0);
		break;
	case HOOK_TRANSFER:
	case HOOK_TRANSFER_FROM_ANY:
		on_transfer(hit, thread);
		break;
	case HOOK_WORK:
		on_work(hit, thread);
		break;
	case HOOK_WORK_WAIT:
		thread->work = hit->regs->rdi;
		thread->since = hit->now;
		break;
	case HOOK_WORK_WAIT_RETURN:
		on_work_wait_return(hit, thread);
		break;
	case HOOK_WAIT:
		on_wait(hit, thread);
		break;
	case HOOK_WAIT_RETURN:
		on_wait_return(hit, thread);
		break;
	}
}

int probe(struct pt_regs *regs);

SEC("uprobe")
int probe(struct pt_regs *regs)
{
	struct hit hit = {
		regs, { .whole = bpf_get_attach_cookie(regs) }, NULL, bpf_ktime_get_ns()
	};
	uint32_t process = hit.cookie.process, hook = hit.cookie.hook;
	struct thread *thread;

	hit.tally = bpf_map_lookup_elem(&tallies, &process);
	if (!hit.tally)
		return 0;
	if (hook == HOOK_NCCL) {
		on_nccl(&hit);
	} else if (hook == HOOK_CONNECT) {
		on_connect(&hit);
	} else {
		/* Any thread may wait or throw, and most have nothing to do with Gloo. */
		thread = find_thread(&hit, hook != HOOK_WAIT && hook != HOOK_WAIT_RETURN &&
						   hook != HOOK_THROW);
		if (thread)
			on_thread(&hit, thread);
	}
	return 0;
}
