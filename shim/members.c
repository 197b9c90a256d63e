// SPDX-License-Identifier: MIT
#include "shim/members.h"

#include <stdlib.h>
#include <string.h>

#include "shim/client.h"
#include "shim/python.h"
#include "shim/torch.h"

/* The nearest of PyTorch's functions on the stack that makes a group, or has one as an argument. */
#define FIND_GROUP                                                                                 \
	"import ctypes, sys, traceback\n"                                                          \
	"c10d = sys.modules.get('torch.distributed.distributed_c10d')\n"                           \
	"def members():\n"                                                                         \
	"    for frame, _ in traceback.walk_stack(sys._getframe()):\n"                             \
	"        in_torch = str(frame.f_globals.get('__name__')).startswith('torch.')\n"           \
	"        names = frame.f_locals if in_torch else {}\n"                                     \
	"        if 'global_ranks_in_group' in names:\n"                                           \
	"            return names['global_ranks_in_group'] or range(names.get('group_size', 0))\n" \
	"        if names.get('my_group') and 'parent_group_to_global_ranks' in names:\n"          \
	"            return map(names['parent_group_to_global_ranks'].get, names['my_group'])\n"   \
	"        for name in 'group', 'process_group', 'pg':\n"                                    \
	"            if isinstance(names.get(name), c10d.ProcessGroup):\n"                         \
	"                return c10d._world.pg_group_ranks.get(names[name], ())\n"                 \
	"    return ()\n"                                                                          \
	"if c10d:\n"                                                                               \
	"    ranks = list(members())\n"                                                            \
	"    known = c10d.is_initialized()\n"                                                      \
	"    ctypes.PYFUNCTYPE(None, *[ctypes.c_uint] * 3, ctypes.c_void_p)(%p)(\n"                \
	"        known and c10d.get_world_size(), known and c10d.get_rank(), len(ranks),\n"        \
	"        (ctypes.c_uint64 * len(ranks))(*ranks))\n"

static _Thread_local struct question {
	struct place *place;
	uint64_t **members;
} question;

uint32_t new_group_number(void)
{
	static _Atomic uint32_t made;

	return made++;
}

static void group_found(unsigned int world, unsigned int rank, unsigned int count,
			const uint64_t *members)
{
	question.place->world = world;
	question.place->world_rank = rank;
	if (!question.members || !count)
		return;
	question.place->ranks = count;
	*question.members = calloc(count, sizeof(*members));
	if (*question.members)
		memcpy(*question.members, members, count * sizeof(*members));
}

void python_find_group(struct place *place, uint64_t **members)
{
	if (!python_runs())
		return;
	question = (struct question){ place, members };
	torch_verify_hook(python_run(APART(FIND_GROUP), group_found), "its groups");
	question = (struct question){};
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
