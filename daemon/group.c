// SPDX-License-Identifier: MIT
#include "daemon/group.h"

#include <inttypes.h>

#include "daemon/dial.h"
#include "daemon/engine/engine.h"
#include "libemu/node.h"
#include "libemu/parallel.h"

struct groups *groups_create(struct daemon *daemon)
{
	struct groups *groups = calloc(1, sizeof(*groups) + ENGINE_MAX_GROUPS * sizeof(bool));

	if (groups) {
		groups->daemon = daemon;
		emu_list_init(&groups->list);
	}
	return groups;
}

void groups_close(struct groups *groups, struct group *group)
{
	struct engine *engine = groups->daemon->engine;

	dial_cancel_all(group);
	engine->ops->close(engine, group->handle);
	groups->handle_used[group->handle] = false;
	emu_list_remove(&group->node);
	free(group->members);
	group->destroy(group);
}

void groups_sever(struct groups *groups, struct group *group)
{
	struct engine *engine = groups->daemon->engine;
	int err;

	group->severed = true;
	mark_fault(groups->daemon, "group %u lost its connections to the peers", group->number);
	dial_cancel_all(group);
	engine->ops->close(engine, group->handle);
	err = engine->ops->open(engine, group->handle, group->nr_sockets, &group->format);
	if (err)
		daemon_abort(groups->daemon, "cannot keep a group: %s",
			     daemon_explain(groups->daemon, err));
}

int groups_process(const struct groups *groups)
{
	const struct group *group = emu_list_first(&groups->list, struct group, node);

	return group ? group->pid : 0;
}

void groups_close_process(struct groups *groups, int pid)
{
	emu_list_for_each(struct group, group, &groups->list, node)
		if (group->pid == pid)
			groups_close(groups, group);
}

void groups_destroy(struct groups *groups)
{
	if (!groups)
		return;
	emu_list_for_each(struct group, group, &groups->list, node)
		groups_close(groups, group);
	free(groups);
}

bool groups_check_default(struct seat *seat, uint32_t size, uint32_t rank)
{
	struct daemon *daemon = seat->daemon;

	if (size != daemon->config.world)
		daemon_refuse(
			daemon,
			"the job's default group has size %u, but the world has %" PRId64 ". "
			"That size comes from somewhere other than WORLD_SIZE: a world_size or nranks "
			"argument, mp.spawn's nprocs, a framework's num_nodes and devices, "
			"or a script that sets WORLD_SIZE again",
			size, daemon->config.world);
	else if (rank != seat->rank && daemon->nr_seats > 1)
		daemon_refuse(
			daemon,
			"the process of real rank %u joined as rank %u. Let each take its rank from RANK",
			seat->rank, rank);
	else if (rank != seat->rank)
		daemon_refuse(daemon,
			      "a process of the job joined as rank %u, but the "
			      "one real rank is %u. Start one process, and let it "
			      "take its rank from RANK; mp.spawn needs nprocs=1",
			      rank, daemon->rank);
	return size == daemon->config.world && rank == seat->rank;
}

const struct group *groups_oldest(const struct seat *seat)
{
	emu_list_for_each(const struct group, group, &seat->daemon->groups->list, node)
		if (group->seat == seat)
			return group;
	return NULL;
}

/* Unless the job says otherwise, a process's first group is its default one. */
bool groups_admit(struct seat *seat, int pid, const struct place *place)
{
	const struct group *oldest = groups_oldest(seat);
	bool first = !place->world && (!oldest || oldest->pid != pid);
	struct daemon *daemon = seat->daemon;

	if (place->world && !groups_check_default(seat, place->world, place->world_rank))
		return false;
	if ((first || place->ranks > daemon->config.world) &&
	    !groups_check_default(seat, place->ranks, place->rank))
		return false;
	if (oldest && oldest->pid != pid) {
		daemon_refuse(
			daemon,
			"processes %d and %d both joined as rank %u; one at a time can be real",
			oldest->pid, pid, seat->rank);
		return false;
	}
	return true;
}

bool group_check_members(struct group *group, const struct emu_op *op)
{
	const struct emu_config *config = &group->seat->daemon->config;
	uint32_t node = emu_node_of(config, group->seat->rank);
	char why[EMU_WHY_MAX];

	if (group->local)
		return true;
	if (group->told && emu_parallel_admits(config, group->members, group->size, why)) {
		daemon_refuse(group->seat->daemon,
			      "%s in group %u, of ranks %u, %u%s, contradicts [parallel]: %s",
			      emu_op_name(op->kind), group->number, group->members[0],
			      group->members[1 % group->size], group->size > 2 ? " and more" : "",
			      why);
		return false;
	}
	for (uint32_t i = 0; i < group->size; i++)
		group->local += i == group->rank || emu_node_of(config, group->members[i]) == node;
	return true;
}

static int open_in_engine(struct groups *groups, struct group *group, uint32_t nr_sockets,
			  const struct emu_frame_format *format)
{
	struct engine *engine = groups->daemon->engine;
	const bool *unused = memchr(groups->handle_used, false, ENGINE_MAX_GROUPS);
	int err;

	if (group->rank >= group->size)
		return -EINVAL;
	if (!unused)
		return -ENOSPC;
	group->handle = (uint32_t)(unused - groups->handle_used);
	err = engine->ops->open(engine, group->handle, nr_sockets, format);
	groups->handle_used[group->handle] = !err;
	return err;
}

bool groups_add(struct groups *groups, struct group *group, uint32_t nr_sockets,
		const struct emu_frame_format *format)
{
	int err;

	group->members = calloc(group->size, sizeof(*group->members));
	err = group->members ? open_in_engine(groups, group, nr_sockets, format) : -ENOMEM;
	if (err == -ENOSPC)
		daemon_fail(groups->daemon, "the real rank is in more than %d groups at once",
			    ENGINE_MAX_GROUPS);
	else if (err)
		daemon_fail(groups->daemon, "cannot make a group of %u ranks: %s", group->size,
			    daemon_explain(groups->daemon, err));
	if (err) {
		free(group->members);
		group->destroy(group);
		return false;
	}
	for (uint32_t i = 0; i < group->size; i++)
		group->members[i] = i;
	group->nr_sockets = nr_sockets;
	group->format = *format;
	group->number = groups->opened++;
	group->announced = now_ns();
	emu_list_init(&group->dials);
	emu_list_append(&groups->list, &group->node);
	return true;
}

struct group *groups_find(struct groups *groups, int pid, uint32_t alias)
{
	emu_list_for_each(struct group, group, &groups->list, node)
		if (group->pid == pid && group->alias == alias)
			return group;
	return NULL;
}

bool groups_set_members(struct groups *groups, struct group *group, const struct member_run *run)
{
	if (run->index > group->size || run->count > group->size - run->index)
		return false;
	for (uint32_t i = 0; i < run->count; i++) {
		int64_t member = run->first + (int64_t)i * run->stride;

		if (member < 0 || member >= groups->daemon->config.world)
			return false;
		group->members[run->index + i] = (uint32_t)member;
	}
	group->told = true;
	return true;
}
