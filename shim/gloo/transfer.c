// SPDX-License-Identifier: MIT
/* The job's own sends and receives. Each has a buffer to itself, and ends when it is waited for. */
#include <pthread.h>
#include <search.h>

#include "shim/client.h"
#include "shim/gloo/backend.h"
#include "shim/gloo/operation.h"
#include "shim/gloo/symbols.h"
#include "shim/memory.h"
#include "shim/real/post.h"
#include "shim/torch.h"
#include "shim/values/answer.h"
#include "shim/values/echo.h"
#include "shim/wait.h"

#define RANK_AND_TIMEOUT "EPiNSt6chrono8durationIlSt5ratioILl1ELl1000EEEE"

/* Less is filled in at the wait. A job may post a small receive for every rank at once. */
#define MIN_LANDING_BYTES 16384

struct transfer {
	const struct gloo_buffer *buffer; /* first, so that a pointer to it can stand for one */
	struct operation operation;
	struct tiling result;
	struct echo *echo;
	const struct fellow *fellow; /* the other end, if that is real */
	uint64_t letter;	     /* its key */
	bool recorded;
};

typedef bool wait_fn(struct gloo_buffer *buffer, int *rank, int64_t timeout);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *transfers;
static _Atomic size_t nr_transfers;

static void forget_in_child(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	transfers = NULL;
	nr_transfers = 0;
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
	pthread_atfork(NULL, NULL, forget_in_child);
}

static int compare(const void *a, const void *b)
{
	uintptr_t x = (uintptr_t) * (void *const *)a, y = (uintptr_t) * (void *const *)b;

	return (x > y) - (x < y);
}

static struct group *group_of_request(const struct gloo_buffer *buffer)
{
	struct group *group;

	if (!request.paired || !connected())
		return NULL;
	group = group_of_transport(buffer->transport.get);
	torch_verify(group, "tcp::UnboundBuffer");
	return group;
}

/* NULL for part of a collective, for one that is not played, and for a peer that Gloo refuses. */
static struct transfer *start_transfer(enum emu_op_kind kind, const struct gloo_buffer *buffer,
				       int peer, uint64_t tag)
{
	struct group *group = group_of_request(buffer);
	struct transfer *transfer;

	if (!group || (uint32_t)peer >= group->ranks || (uint32_t)peer == group->rank)
		return NULL;
	if (kind == EMU_OP_RECV && (group->untouched || company_fellow(group->company, peer)))
		answer_came(kind, buffer->size, request.format);
	if (group->untouched &&
	    (kind != EMU_OP_RECV || !answer_is_recorded(kind, buffer->size, request.format)))
		return NULL;
	transfer = scratch_alloc(sizeof(*transfer));
	*transfer = (struct transfer){
		.buffer = buffer,
		.operation = { .group = group,
			       .op = { .kind = kind, .root = peer, .bytes = buffer->size },
			       .tag = tag },
		.fellow = company_fellow(group->company, peer),
		.recorded = group->untouched,
	};
	if (transfer->fellow)
		transfer->letter =
			group_next_transfer(group, transfer->fellow, kind == EMU_OP_SEND, tag);
	pthread_mutex_lock(&lock);
	if (!tsearch(transfer, &transfers, compare))
		unsupported("the shim is out of memory");
	nr_transfers++;
	pthread_mutex_unlock(&lock);
	if (transfer->recorded)
		return NULL;
	operation_start(&transfer->operation);
	return transfer;
}

static struct transfer *take_transfer(const struct gloo_buffer *buffer)
{
	struct transfer **found, *transfer;

	if (!nr_transfers)
		return NULL;
	pthread_mutex_lock(&lock);
	found = tfind(&buffer, &transfers, compare);
	transfer = found ? *found : NULL;
	if (transfer) {
		tdelete(transfer, &transfers, compare);
		nr_transfers--;
	}
	pthread_mutex_unlock(&lock);
	return transfer;
}

static void end_transfer(struct transfer *transfer)
{
	tiling_close(&transfer->result);
	if (!transfer->recorded)
		operation_end(&transfer->operation);
	echo_free(transfer->echo);
	scratch_free(transfer, sizeof(*transfer));
}

static bool find_echo(struct transfer *transfer)
{
	struct operation *operation = &transfer->operation;
	const struct gloo_buffer *buffer = transfer->buffer;

	transfer->echo = echo_take(operation->group->number, operation->tag, &operation->op);
	if (!transfer->echo)
		return false;
	transfer->result =
		tiling_of(buffer->memory, buffer->size, transfer->echo->data, buffer->size);
	operation->invented = INVENTED_ECHO;
	return true;
}

INTERPOSE(void, post_send, BUFFER "4sendEimmm", struct gloo_buffer *buffer, int peer, uint64_t tag,
	  size_t offset, size_t length)
{
	const struct transfer *transfer = start_transfer(EMU_OP_SEND, buffer, peer, tag);

	ORIGINAL(post_send)(buffer, peer, tag, offset, length);
	/* Copied once it is under way, so that the link's time covers the copy's. */
	if (transfer && transfer->fellow)
		post_letter(transfer->fellow->rank, transfer->letter, buffer->memory, buffer->size);
	else if (transfer)
		echo_keep(transfer->operation.group->number, tag, &transfer->operation.op,
			  buffer->memory);
}

static void choose_result(struct transfer *transfer)
{
	const struct gloo_buffer *buffer = transfer->buffer;
	const struct answer *answer = answer_replayed(EMU_OP_RECV, buffer->size, request.format);

	if (answer) {
		transfer->result =
			tiling_of(buffer->memory, buffer->size, answer->data, answer->size);
		transfer->operation.invented = INVENTED_REPLAYED;
	} else if (!find_echo(transfer)) {
		transfer->result = noise_tiling(buffer->memory, buffer->size, request.format);
		transfer->operation.invented = request.format ? INVENTED_NOISE : INVENTED_ZEROS;
	}
}

INTERPOSE(void, post_recv, BUFFER "4recvEimmm", struct gloo_buffer *buffer, int peer, uint64_t tag,
	  size_t offset, size_t length)
{
	struct transfer *transfer = start_transfer(EMU_OP_RECV, buffer, peer, tag);

	if (transfer && !transfer->fellow)
		choose_result(transfer);
	if (transfer && !transfer->fellow && buffer->size >= MIN_LANDING_BYTES)
		landing_open(&transfer->result.landing);
	ORIGINAL(post_recv)(buffer, peer, tag, offset, length);
}

/* The peers take turns, so a loop over all of them hears from each once. */
INTERPOSE(void, post_recv_from_any, BUFFER "4recvESt6vectorIiSaIiEEmmm", struct gloo_buffer *buffer,
	  void *peers, uint64_t tag, size_t offset, size_t length)
{
	struct group *group = group_of_request(buffer);
	uint32_t turn;

	if (!group || group->ranks == 1 || group->untouched) {
		ORIGINAL(post_recv_from_any)(buffer, peers, tag, offset, length);
		return;
	}
	turn = group->receives_from_any++ % (group->ranks - 1);
	post_recv(buffer, (int)((group->rank + 1 + turn) % group->ranks), tag, offset, length);
}

static void take_from_fellow(const struct transfer *transfer)
{
	struct letter *letter = post_take(transfer->fellow->rank, transfer->letter);

	if (letter->size && transfer->buffer->size)
		memcpy(transfer->buffer->memory, letter->data,
		       emu_min(letter->size, transfer->buffer->size));
	letter_free(letter);
}

/* The matching send may have been posted after the receive. */
static void settle_result(struct transfer *transfer)
{
	bool landed = transfer->result.landing.open;
	bool may_echo = !transfer->echo && transfer->operation.invented != INVENTED_REPLAYED;

	tiling_close(&transfer->result);
	if (transfer->fellow)
		take_from_fellow(transfer);
	else if ((may_echo && find_echo(transfer)) || !landed)
		tiling_fill(&transfer->result);
	operation_override(&transfer->operation, transfer->buffer->memory, transfer->buffer->size);
}

static bool wait_for(wait_fn *original, struct gloo_buffer *buffer, int *rank, int64_t timeout)
{
	int64_t since = nr_transfers ? now_ns() : 0;
	bool done = original(buffer, rank, timeout);
	struct transfer *transfer = done ? take_transfer(buffer) : NULL;

	if (!transfer)
		return done;
	transfer->operation.awaited = since;
	if (transfer->recorded)
		answer_record(EMU_OP_RECV, buffer->memory, buffer->size);
	else if (transfer->operation.op.kind == EMU_OP_RECV)
		settle_result(transfer);
	end_transfer(transfer);
	wait_announce(since);
	return true;
}

INTERPOSE(bool, wait_send, BUFFER "8waitSend" RANK_AND_TIMEOUT, struct gloo_buffer *buffer,
	  int *rank, int64_t timeout)
{
	return wait_for(ORIGINAL(wait_send), buffer, rank, timeout);
}

INTERPOSE(bool, wait_recv, BUFFER "8waitRecv" RANK_AND_TIMEOUT, struct gloo_buffer *buffer,
	  int *rank, int64_t timeout)
{
	return wait_for(ORIGINAL(wait_recv), buffer, rank, timeout);
}

/* A job may drop a transfer without waiting for it, and then use its memory for other things. */
INTERPOSE(void, delete_buffer, BUFFER_DELETE, struct gloo_buffer *buffer)
{
	struct transfer *transfer = take_transfer(buffer);

	if (transfer)
		end_transfer(transfer);
	ORIGINAL(delete_buffer)(buffer);
}
