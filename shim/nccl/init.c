// SPDX-License-Identifier: MIT
/*
 * Makes communicators with the daemon as their root. The job's unique id may be a peer's, which is
 * to say invented, so whatever it gives is swapped for the daemon's.
 */
#include <stdlib.h>
#include <string.h>

#include "shim/client.h"
#include "shim/members.h"
#include "shim/nccl/communicator.h"
#include "shim/nccl/library.h"
#include "shim/nccl/shadow.h"
#include "shim/real/company.h"

/* The real one would start a root that waits for ever, and read NCCL's variables too soon. */
INTERPOSE_NCCL(ncclGetUniqueId, ncclUniqueId *id)
{
	if (!emulated() || !id)
		return ORIGINAL_NCCL(ncclGetUniqueId)(id);
	*id = (ncclUniqueId){ "trainemu" };
	return ncclSuccess;
}

/* Keeps the job's word on the members only if the real rank is among them. */
static uint64_t *ask_job(struct place *place)
{
	uint64_t *members = NULL;

	python_find_group(place, &members);
	for (place->rank = 0; members && place->rank < place->ranks; place->rank++) {
		place->members_follow = members[place->rank] == cluster.rank;
		if (place->members_follow)
			return members;
	}
	free(members);
	return NULL;
}

/* Whether it is left to NCCL, with a true @id. Otherwise it gets a shadow, if it needs one. */
static bool meet_real_ranks(uint32_t number, const uint64_t *members, uint32_t ranks,
			    ncclUniqueId *id)
{
	bool untouched = company_is_untouched(members, ranks);

	if (untouched)
		shadow_share_id(members, ranks, id);
	else
		shadow_make(number, members, ranks);
	return untouched;
}

/* Whether it has peers. Arguments that are not valid are left for NCCL to refuse. */
static bool take_id(uint32_t number, int ranks, int rank, ncclUniqueId *id)
{
	struct announcement opening = { .type = ANNOUNCE_COMMUNICATOR, .group = number };
	struct place *place = &opening.place;
	bool has_peers = ranks > 1;
	uint64_t *members;

	nccl_join();
	members = ask_job(place);
	place->members_follow &=
		has_peers && (int)place->ranks == ranks && (int)place->rank == rank;
	place->ranks = ranks;
	place->rank = rank;
	if (has_peers && cluster.real_ranks > 1) {
		free(members);
		members = members_of_job(place);
		place->members_follow = true;
		if (meet_real_ranks(number, members, ranks, id)) {
			free(members);
			return false;
		}
	}
	announce_and_ask(&opening, id, sizeof(*id));
	if (place->members_follow)
		announce_members(number, members, ranks);
	free(members);
	if (!has_peers)
		ORIGINAL_NCCL(ncclGetUniqueId)(id);
	return has_peers;
}

static bool has_root(int ranks, int rank)
{
	return emulated() && rank >= 0 && rank < ranks;
}

/* The daemon would go on waiting for one that NCCL has refused. */
static ncclResult_t conclude(ncclResult_t result, bool announced, uint32_t number)
{
	if (announced && result != ncclSuccess && result != ncclInProgress)
		announce_and_wait(
			&(struct announcement){ .type = ANNOUNCE_CLOSE, .group = number });
	return result;
}

INTERPOSE_NCCL(ncclCommInitRank, ncclComm_t *comm, int ranks, ncclUniqueId id, int rank)
{
	uint32_t number = new_group_number();
	bool announced = has_root(ranks, rank) && take_id(number, ranks, rank, &id);

	return conclude(ORIGINAL_NCCL(ncclCommInitRank)(comm, ranks, id, rank), announced, number);
}

INTERPOSE_NCCL(ncclCommInitRankConfig, ncclComm_t *comm, int ranks, ncclUniqueId id, int rank,
	       void *config)
{
	uint32_t number = new_group_number();
	bool announced = has_root(ranks, rank) && take_id(number, ranks, rank, &id);

	return conclude(ORIGINAL_NCCL(ncclCommInitRankConfig)(comm, ranks, id, rank, config),
			announced, number);
}

/* Several roots only share the load of many ranks, and here one checks in. */
INTERPOSE_NCCL(ncclCommInitRankScalable, ncclComm_t *comm, int ranks, int rank, int nr_ids,
	       ncclUniqueId *ids, void *config)
{
	const __auto_type original = ORIGINAL_NCCL(ncclCommInitRankScalable);
	ncclUniqueId id;
	uint32_t number = new_group_number();
	bool announced;

	if (!has_root(ranks, rank) || nr_ids < 1 || nr_ids > ranks || !ids)
		return original(comm, ranks, rank, nr_ids, ids, config);
	announced = take_id(number, ranks, rank, &id);
	return conclude(original(comm, ranks, rank, 1, &id, config), announced, number);
}

INTERPOSE_NCCL(ncclCommInitAll, ncclComm_t *comms, int devices, const int *list)
{
	if (emulated())
		refuse("the job calls ncclCommInitAll(), whose ranks are all in one process, as for "
		       "torch.nn.DataParallel. Start one process for each rank");
	return ORIGINAL_NCCL(ncclCommInitAll)(comms, devices, list);
}

/* Takes over @members. */
static void announce_split(uint32_t number, struct split split, uint64_t *members)
{
	struct announcement announcement = { .type = ANNOUNCE_SPLIT, .group = number };

	announcement.split = split;
	announce_and_wait(&announcement);
	if (members)
		announce_members(announcement.group, members, split.place.ranks);
	free(members);
}

INTERPOSE_NCCL(ncclCommSplit, ncclComm_t comm, int color, int key, ncclComm_t *child, void *config)
{
	const struct communicator *parent = color >= 0 ? communicator_find(comm) : NULL;
	struct split split = { .color = color, .key = key };
	uint64_t *members = parent ? ask_job(&split.place) : NULL;
	uint32_t number = new_group_number();
	ncclUniqueId id;

	if (parent && !members && cluster.real_ranks > 1)
		refuse("the job calls ncclCommSplit() and does not tell who is in the group. With several real ranks, groups must be PyTorch's");
	if (members && cluster.real_ranks > 1 &&
	    meet_real_ranks(number, members, split.place.ranks, &id)) {
		/* The peers would be its root, so it is made afresh. */
		static ncclComm_t none;
		ncclResult_t result =
			ORIGINAL_NCCL(ncclCommSplit)(comm, NCCL_SPLIT_NOCOLOR, key, &none, config);

		free(members);
		if (result && result != ncclInProgress)
			return result;
		return ORIGINAL_NCCL(ncclCommInitRankConfig)(child, (int)split.place.ranks, id,
							     (int)split.place.rank, config);
	}
	if (parent) {
		split.parent = parent->number;
		announce_split(number, split, members);
	}
	return conclude(ORIGINAL_NCCL(ncclCommSplit)(comm, color, key, child, config), parent,
			number);
}

/* The parent's ranks that stay. NULL if the real one does not, or is alone. */
static uint64_t *survivors(const struct communicator *parent, const int *excluded, int count,
			   struct place *place)
{
	uint64_t *members = calloc(parent->ranks, sizeof(*members));

	if (!members)
		unsupported("the shim has no memory for a list of ranks");
	for (int i = 0; i < count; i++)
		if (excluded[i] >= 0 && (uint32_t)excluded[i] < parent->ranks)
			members[excluded[i]] = true;
	place->members_follow = !members[parent->rank];
	for (uint32_t rank = 0; rank < parent->ranks; rank++) {
		if (rank == parent->rank)
			place->rank = place->ranks;
		if (!members[rank])
			members[place->ranks++] = rank;
	}
	if (place->members_follow && place->ranks > 1)
		return members;
	free(members);
	return NULL;
}

INTERPOSE_NCCL(ncclCommShrink, ncclComm_t comm, int *excluded, int count, ncclComm_t *child,
	       void *config, int flags)
{
	const struct communicator *parent = excluded ? communicator_find(comm) : NULL;
	struct split split = { .parent = parent ? parent->number : 0, .shrinks = true };
	uint64_t *members = parent ? survivors(parent, excluded, count, &split.place) : NULL;
	bool announced = members;
	uint32_t number = new_group_number();

	if (parent && parent->shadow)
		refuse("the job calls ncclCommShrink(), which needs a single real rank; give --rank one");
	if (announced)
		announce_split(number, split, members);
	return conclude(ORIGINAL_NCCL(ncclCommShrink)(comm, excluded, count, child, config, flags),
			announced, number);
}
