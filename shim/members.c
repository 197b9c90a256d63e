// SPDX-License-Identifier: MIT
#include "shim/members.h"

#include <stdlib.h>

#include "shim/client.h"
#include "shim/python.h"

uint32_t new_group_number(void)
{
	static _Atomic uint32_t made;

	return made++;
}

uint64_t *members_of_job(struct place *place)
{
	struct place found = {};
	uint64_t *members = NULL;

	python_find_group(&found, &members);
	place->world = found.world;
	place->world_rank = found.world_rank;
	if (members && found.ranks == place->ranks && members[place->rank] == cluster.rank)
		return members;
	free(members);
	members = place->ranks == cluster.world ? calloc(place->ranks, sizeof(*members)) : NULL;
	if (!members)
		refuse("the job makes a group of %u ranks, where the world has %u, and does not tell who is "
		       "in it. With several real ranks, groups must be PyTorch's, and NCCL needs init_process_group(device_id=...)",
		       place->ranks, cluster.world);
	for (uint32_t i = 0; i < place->ranks; i++)
		members[i] = i;
	return members;
}

static struct member_run run_at(const uint64_t *members, uint32_t index, uint32_t count)
{
	struct member_run run = { index, 1, (uint32_t)members[index], 0 };

	if (index + 1 < count)
		run.stride = (int32_t)(members[index + 1] - members[index]);
	while (index + run.count < count &&
	       members[index + run.count] == members[index + run.count - 1] + run.stride)
		run.count++;
	return run;
}

void announce_members(uint32_t group, const uint64_t *members, uint32_t count)
{
	for (uint32_t index = 0; index < count;) {
		struct announcement some = { .type = ANNOUNCE_MEMBERS, .group = group };

		for (int i = 0; i < ANNOUNCE_RUNS_MAX && index < count; i++) {
			some.runs[i] = run_at(members, index, count);
			index += some.runs[i].count;
		}
		announce(&some);
	}
}
