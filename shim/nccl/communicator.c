// SPDX-License-Identifier: MIT
#include "shim/nccl/communicator.h"

#include <pthread.h>
#include <stdatomic.h>

#include "shim/client.h"
#include "shim/memory.h"
#include "shim/nccl/library.h"
#include "shim/nccl/shadow.h"
#include "shim/values/answer.h"

enum direction {
	SENDS = 1,
	RECEIVES = 2,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct emu_list communicators = { &communicators, &communicators };

/*
 * A call that makes a communicator may return before there is a handle, so the daemon tells it:
 * NCCL has shown it to the peers.
 */
struct communicator *communicator_begin(const void *address, uint32_t ranks, uint32_t rank)
{
	struct announcement ready = { .type = ANNOUNCE_READY, .id = (uintptr_t)address };
	struct nccl_identity identity = {};
	struct communicator *new;

	if (!connected() || ranks < 2)
		return NULL;
	announce_and_ask(&ready, &identity, sizeof(identity));
	/* It is a shadow, or untouched. */
	if (!identity.handle && cluster.real_ranks > 1)
		return NULL;
	if (!identity.handle)
		unsupported("NCCL has made a communicator of %u ranks that the peers do not know",
			    ranks);
	new = scratch_alloc(sizeof(*new) + ranks);
	memset(new->directions, 0, ranks);
	*new = (struct communicator){ .number = identity.number,
				      .ranks = ranks,
				      .rank = rank,
				      .shadow = shadow_find(identity.number) };
	memcpy(&new->handle, &identity.handle, sizeof(identity.handle));
	pthread_mutex_lock(&lock);
	emu_list_append(&communicators, &new->node);
	pthread_mutex_unlock(&lock);
	return new;
}

void communicator_end(struct communicator *communicator)
{
	pthread_mutex_lock(&lock);
	emu_list_remove(&communicator->node);
	pthread_mutex_unlock(&lock);
	announce_and_wait(
		&(struct announcement){ .type = ANNOUNCE_CLOSE, .group = communicator->number });
	scratch_free(communicator, sizeof(*communicator) + communicator->ranks);
}

struct communicator *communicator_find(ncclComm_t comm)
{
	struct communicator *found = NULL;

	if (!connected())
		return NULL;
	pthread_mutex_lock(&lock);
	emu_list_for_each(struct communicator, communicator, &communicators, node)
		if (communicator->handle == comm)
			found = communicator;
	pthread_mutex_unlock(&lock);
	return found;
}

INTERPOSE_NCCL(ncclCommAbort, ncclComm_t comm)
{
	struct communicator *communicator = communicator_find(comm);

	if (communicator)
		communicator->aborted = now_ns();
	return ORIGINAL_NCCL(ncclCommAbort)(comm);
}

bool communicator_was_aborted(uint32_t number, int64_t time)
{
	int64_t aborted = 0;

	pthread_mutex_lock(&lock);
	emu_list_for_each(struct communicator, communicator, &communicators, node)
		if (communicator->number == number)
			aborted = communicator->aborted;
	pthread_mutex_unlock(&lock);
	return aborted && aborted <= time;
}

void communicator_invented(struct communicator *communicator, enum emu_op_kind kind,
			   enum invention invention)
{
	last_invented[kind] = invention;
	if (atomic_exchange(&communicator->invented[kind], invention) != invention)
		announce(&(struct announcement){ .type = ANNOUNCE_INVENTION,
						 .group = communicator->number,
						 .id = kind,
						 .invented = invention });
}

static void add_partners(struct communicator *communicator, uint32_t first, uint32_t count,
			 uint8_t directions)
{
	uint32_t added = 0;

	for (uint32_t peer = first; peer < first + count; peer++) {
		if (peer == communicator->rank)
			continue;
		added += __builtin_popcount(directions & ~communicator->directions[peer]);
		communicator->directions[peer] |= directions;
	}
	communicator->partners += added;
	if (added)
		announce(&(struct announcement){ .type = ANNOUNCE_PARTNERS,
						 .group = communicator->number,
						 .id = communicator->partners });
}

void communicator_meets(struct communicator *communicator, enum emu_op_kind kind, uint32_t root)
{
	bool is_root = root == communicator->rank;

	if (kind == EMU_OP_SEND || (kind == EMU_OP_GATHER && !is_root))
		add_partners(communicator, root, 1, SENDS);
	else if (kind == EMU_OP_RECV || (kind == EMU_OP_SCATTER && !is_root))
		add_partners(communicator, root, 1, RECEIVES);
	else if (kind == EMU_OP_SCATTER)
		add_partners(communicator, 0, communicator->ranks, SENDS);
	else if (kind == EMU_OP_GATHER)
		add_partners(communicator, 0, communicator->ranks, RECEIVES);
	else if (kind == EMU_OP_ALL_TO_ALL)
		add_partners(communicator, 0, communicator->ranks, SENDS | RECEIVES);
}
