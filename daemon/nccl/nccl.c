// SPDX-License-Identifier: MIT
#include "daemon/nccl/nccl.h"

#include "daemon/nccl/layout.h"
#include "daemon/nccl/split.h"
#include "daemon/recorder.h"
#include "libemu/fabric.h"

#define COUNTS_REPLAYS_FROM 23200

struct nccl {
	struct daemon *daemon;
	struct seat *seat;
	struct library library; /* of the process that has spoken last */
	struct peer_host host;
};

struct nccl *nccl_create(struct seat *seat)
{
	struct nccl *nccl = calloc(1, sizeof(*nccl));

	if (nccl) {
		nccl->daemon = seat->daemon;
		nccl->seat = seat;
		peer_host_init(&nccl->host, &seat->daemon->config);
	}
	return nccl;
}

void nccl_destroy(struct nccl *nccl)
{
	free(nccl);
}

static void answer(const struct speaker *speaker, const void *bytes, size_t size)
{
	send(speaker->fd, bytes, size, 0);
}

static void welcome(struct nccl *nccl, const struct speaker *speaker, const char *path, int version)
{
	struct daemon *daemon = nccl->daemon;
	struct library library = { .pid = speaker->pid, .version = version };
	struct nccl_welcome *welcome = &library.welcome;
	char why[EMU_WHY_MAX], name[32];

	if (nccl_layout_read_as(daemon->orders.guest, path, -1, version, &welcome->layout, why)) {
		daemon_fail(daemon, "%s", why);
		return;
	}
	welcome->rate_bits_per_s = daemon->config.rate_bits_per_s;
	welcome->latency_ns = daemon->config.latency_ns;
	welcome->miscounts_replays = version < COUNTS_REPLAYS_FROM;
	welcome->rank_thins =
		emu_fabric_thins(&daemon->config, daemon->engine->mode == EMU_MODE_PACKET);
	welcome->peers_thin = welcome->rank_thins || !daemon->orders.kernel;
	nccl->library = library;
	snprintf(name, sizeof(name), VERSION_FORMAT, VERSION_ARGS(version));
	record_nccl(daemon->recorder, name, welcome->rank_thins);
	answer(speaker, welcome, sizeof(*welcome));
}

/* A process that is refused waits for its answer until it is ended. */
static void open_communicator(struct nccl *nccl, const struct speaker *speaker, uint32_t alias,
			      const struct place *place)
{
	struct communicator *communicator;
	ncclUniqueId id = {};

	if (!groups_admit(nccl->seat, speaker->pid, place))
		return;
	if (place->ranks > 1) {
		communicator =
			communicator_open(nccl->seat, &nccl->library, &nccl->host, alias, place);
		if (!communicator)
			return;
		if (!place->members_follow)
			split_assume_members(communicator);
		id = bootstrap_unique_id(communicator);
	}
	answer(speaker, &id, sizeof(id));
}

/* One that is not found has no peers. */
static void identify(struct nccl *nccl, const struct speaker *speaker, uint64_t address)
{
	struct nccl_identity identity = {};

	emu_list_for_each(struct group, group, &nccl->daemon->groups->list, node) {
		struct communicator *communicator = communicator_of(group);

		if (identity.handle || !communicator || group->pid != speaker->pid ||
		    communicator->ready || communicator->gather.ended)
			continue;
		identity.handle = gather_find_handle(communicator, address);
		identity.number = group->alias;
		communicator->ready = identity.handle;
	}
	answer(speaker, &identity, sizeof(identity));
}

static bool hear_of_split(struct nccl *nccl, const struct speaker *speaker,
			  const struct announcement *announcement)
{
	struct communicator *parent = communicator_of(
		groups_find(nccl->daemon->groups, speaker->pid, announcement->split.parent));

	if (parent && split_announce(parent, announcement->group, &announcement->split))
		answer(speaker, "", 1);
	return parent;
}

static bool hear_of_communicator(struct communicator *communicator,
				 const struct announcement *announcement)
{
	if (!communicator || announcement->type > ANNOUNCE_PARTNERS)
		return false;
	if (announcement->type == ANNOUNCE_PARTNERS) {
		communicator->connections.partners = (uint32_t)announcement->id;
		return true;
	}
	if (announcement->type != ANNOUNCE_INVENTION)
		return communicator->failed || kernels_hear(communicator, announcement);
	if (announcement->id >= EMU_OP_KINDS || announcement->invented >= INVENTIONS)
		return false;
	communicator->kernels.invented[announcement->id] = announcement->invented;
	return true;
}

bool nccl_hear(struct nccl *nccl, const struct speaker *speaker, struct group *group,
	       const struct announcement *announcement)
{
	switch (announcement->type) {
	case ANNOUNCE_NCCL:
		welcome(nccl, speaker, announcement->text, (int)announcement->id);
		return true;
	case ANNOUNCE_OVERRIDE:
		record_override(nccl->daemon->recorder, announcement->text);
		return true;
	case ANNOUNCE_COMMUNICATOR:
		if (group || !nccl->library.pid)
			return false;
		if (nccl->library.pid == speaker->pid)
			open_communicator(nccl, speaker, announcement->group, &announcement->place);
		else
			daemon_refuse(
				nccl->daemon,
				"processes %d and %d both use NCCL; one at a time can be real",
				speaker->pid, nccl->library.pid);
		return true;
	case ANNOUNCE_SPLIT:
		return !group && hear_of_split(nccl, speaker, announcement);
	case ANNOUNCE_READY:
		identify(nccl, speaker, announcement->id);
		return true;
	default:
		if (!hear_of_communicator(communicator_of(group), announcement))
			return false;
		if (nccl->daemon->config.pp > 1)
			nccl_resume(nccl);
		return true;
	}
}

static struct communicator *own(const struct nccl *nccl, struct group *group)
{
	return group->seat == nccl->seat ? communicator_of(group) : NULL;
}

void nccl_resume(struct nccl *nccl)
{
	emu_list_for_each(struct group, group, &nccl->daemon->groups->list, node)
		if (own(nccl, group))
			kernels_play(communicator_of(group));
}

size_t nccl_list(struct nccl *nccl, struct operation_status *list, size_t room)
{
	size_t count = 0;

	emu_list_for_each(struct group, group, &nccl->daemon->groups->list, node)
		if (count < room && own(nccl, group))
			count += kernels_status(communicator_of(group), &list[count]);
	return count;
}

bool nccl_check(struct nccl *nccl, int64_t now, int64_t patience)
{
	bool waits = false;

	emu_list_for_each(struct group, group, &nccl->daemon->groups->list, node)
		if (own(nccl, group))
			waits |= communicator_check(communicator_of(group), now, patience);
	return waits;
}
