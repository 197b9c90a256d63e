// SPDX-License-Identifier: MIT
#include "daemon/gloo/group.h"

#include <inttypes.h>

#include "daemon/engine/engine.h"
#include "daemon/gloo/dial.h"
#include "libemu/gloo/wire.h"

#define PUBLISH_TIMEOUT (3 * NS_PER_S)

struct groups {
	struct daemon *daemon;
	struct emu_list list; /* oldest first */
	uint32_t opened;
	bool handle_used[ENGINE_MAX_GROUPS];
};

struct groups *groups_create(struct daemon *daemon)
{
	struct groups *groups = calloc(1, sizeof(*groups));

	if (groups) {
		groups->daemon = daemon;
		emu_list_init(&groups->list);
	}
	return groups;
}

static void group_free(struct group *group)
{
	buffer_free(&group->prefix);
	buffer_free(&group->record);
	free(group->members);
	free(group->dialled);
	free(group);
}

void groups_close(struct groups *groups, struct group *group)
{
	struct engine *engine = groups->daemon->engine;

	dial_cancel_all(group);
	engine->ops->close(engine, group->handle);
	groups->handle_used[group->handle] = false;
	emu_list_remove(&group->node);
	group_free(group);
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

static bool check_default_group(struct daemon *daemon, uint32_t size, uint32_t rank)
{
	if (size != daemon->config.world)
		daemon_refuse(daemon,
			      "the job's default group has size %u, but the world has %" PRId64 ". "
			      "That size comes from somewhere other than WORLD_SIZE: a world_size "
			      "argument, mp.spawn's nprocs, a framework's num_nodes and devices, "
			      "or a script that sets WORLD_SIZE again",
			      size, daemon->config.world);
	else if (rank != daemon->rank)
		daemon_refuse(daemon,
			      "a process of the job joined as rank %u, but the "
			      "one real rank is %u. Start one process, and let it "
			      "take its rank from RANK; mp.spawn needs nprocs=1",
			      rank, daemon->rank);
	return size == daemon->config.world && rank == daemon->rank;
}

static bool admit(struct groups *groups, int pid, uint32_t size, uint32_t rank)
{
	const struct group *oldest = emu_list_first(&groups->list, struct group, node);
	struct daemon *daemon = groups->daemon;

	if ((!oldest || oldest->pid != pid || size > daemon->config.world) &&
	    !check_default_group(daemon, size, rank))
		return false;
	if (oldest && oldest->pid != pid) {
		daemon_refuse(
			daemon,
			"processes %d and %d both joined as rank %u; one at a time can be real",
			oldest->pid, pid, rank);
		return false;
	}
	return true;
}

static int open_in_engine(struct groups *groups, struct group *group)
{
	struct engine *engine = groups->daemon->engine;
	const bool *unused = memchr(groups->handle_used, false, sizeof(groups->handle_used));
	struct emu_frame_format format = emu_gloo_format;
	int err;

	if (!unused)
		return -ENOSPC;
	group->handle = (uint32_t)(unused - groups->handle_used);
	if (engine->site.first_peer == THIN_PEER_ADDRESS)
		format.thin_from = THIN_MIN_BYTES;
	err = engine->ops->open(engine, group->handle, group->size, &format);
	groups->handle_used[group->handle] = !err;
	return err;
}

static int group_create(struct groups *groups, int pid, uint32_t alias, uint32_t size,
			uint32_t rank)
{
	struct group *group = calloc(1, sizeof(*group));
	int err;

	if (!group)
		return -ENOMEM;
	*group = (struct group){
		.number = groups->opened++,
		.pid = pid,
		.alias = alias,
		.size = size,
		.rank = rank,
		.members = calloc(size, sizeof(*group->members)),
		.dialled = calloc(size, sizeof(*group->dialled)),
		.announced = now_ns(),
	};
	err = group->members && group->dialled ? open_in_engine(groups, group) : -ENOMEM;
	if (err) {
		group_free(group);
		return err;
	}
	for (uint32_t i = 0; i < size; i++)
		group->members[i] = i;
	emu_list_init(&group->dials);
	emu_list_append(&groups->list, &group->node);
	return 0;
}

bool groups_open(struct groups *groups, int pid, uint32_t alias, uint32_t size, uint32_t rank)
{
	int err;

	if (!admit(groups, pid, size, rank))
		return false;
	err = rank < size ? group_create(groups, pid, alias, size, rank) : -EINVAL;
	if (err == -ENOSPC)
		daemon_fail(groups->daemon, "the real rank is in more than %d groups at once",
			    ENGINE_MAX_GROUPS);
	else if (err)
		daemon_fail(groups->daemon, "cannot make a group of %u ranks: %s", size,
			    daemon_explain(groups->daemon, err));
	return !err;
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
	return true;
}

static bool has_prefix(const struct group *group, struct bytes prefix)
{
	return group->record.length && !bytes_compare(buffer_bytes(&group->prefix), prefix);
}

static void publish(struct groups *groups, struct group *group, struct bytes prefix,
		    struct bytes record)
{
	struct daemon *daemon = groups->daemon;

	/* A second initialisation uses the keys of the first, whose groups may still exist. */
	emu_list_for_each(struct group, older, &groups->list, node)
		if (has_prefix(older, prefix))
			older->prefix.length = 0;

	buffer_append(&group->prefix, prefix.data, prefix.length);
	buffer_append(&group->record, record.data, record.length);
	if (group->prefix.failed ||
	    !gloo_address_parse(buffer_bytes(&group->record), &group->address))
		daemon_fail(daemon, "cannot keep a group's address: %s", strerror(ENOMEM));
	else if (!gloo_address_is(&group->address, daemon->engine->site.real_address))
		daemon_fail(daemon, "the real rank listens on an address that is not the one of %s",
			    daemon->engine->site.interface);
	else if (bytes_contain(prefix, "default_pg/0//cpu/"))
		check_default_group(daemon, group->size, group->rank);
}

bool groups_saw_value(struct groups *groups, struct bytes key, struct bytes value)
{
	int64_t rank = bytes_cut_number(&key);
	struct gloo_address address;

	if (rank < 0 || !key.length || !gloo_address_parse(value, &address))
		return false;
	emu_list_for_each(struct group, group, &groups->list, node) {
		if (!group->record.length && group->rank == rank) {
			publish(groups, group, key, value);
			return true;
		}
	}
	daemon_fail(groups->daemon,
		    "the job made a Gloo group that the shim did "
		    "not see. Something cleared LD_PRELOAD or " ENV_ANNOUNCE
		    ", or this PyTorch hides Gloo's symbols; \"trainemu doctor\" tells which");
	return true;
}

static void introduce_peer(struct daemon *daemon, struct group *group, uint32_t peer,
			   struct buffer *record)
{
	const struct engine *engine = daemon->engine;

	gloo_address_forge(&group->address, peer, engine_peer_address(engine, group->members[peer]),
			   record);
	if (!group->dialled[peer] && gloo_address_is(&group->address, engine->site.real_address))
		dial_start(daemon, group, peer);
	group->dialled[peer] = true;
}

bool groups_peer_address(struct groups *groups, struct bytes key, struct buffer *record)
{
	int64_t peer = bytes_cut_number(&key);

	if (peer < 0 || !key.length)
		return false;
	emu_list_for_each(struct group, group, &groups->list, node) {
		if (!has_prefix(group, key) || peer >= group->size || peer == group->rank)
			continue;
		if (record)
			introduce_peer(groups->daemon, group, (uint32_t)peer, record);
		return true;
	}
	return false;
}

void groups_check(struct groups *groups, int64_t now)
{
	emu_list_for_each(const struct group, group, &groups->list, node)
		if (!group->record.length && now > group->announced + PUBLISH_TIMEOUT)
			daemon_refuse(groups->daemon,
				      "the job looks for its peers in a file or a store of "
				      "its own, where they cannot be played. Use init_method "
				      "\"env://\" or \"tcp://\", not \"file://\"");
}
