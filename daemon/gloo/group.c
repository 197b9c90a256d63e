// SPDX-License-Identifier: MIT
#include "daemon/gloo/group.h"

#include "daemon/engine/engine.h"
#include "daemon/descriptors.h"
#include "daemon/dial.h"
#include "libemu/gloo/wire.h"

#define PUBLISH_TIMEOUT (3 * NS_PER_S)

/* NULL for another library's. */
static struct gloo_group *gloo_group_of(struct group *group)
{
	return group->library == EMU_GLOO ? emu_container_of(group, struct gloo_group, base) : NULL;
}

static void destroy(struct group *base)
{
	struct gloo_group *group = emu_container_of(base, struct gloo_group, base);

	buffer_free(&group->prefix);
	buffer_free(&group->record);
	free(group);
}

bool gloo_group_open(struct seat *seat, int pid, uint32_t alias, const struct place *place)
{
	struct daemon *daemon = seat->daemon;
	struct emu_frame_format format = emu_gloo_format;
	struct gloo_group *group;

	if (!groups_admit(seat, pid, place))
		return false;
	group = calloc(1, sizeof(*group) + place->ranks * sizeof(*group->peers));
	if (!group) {
		daemon_fail(daemon, "cannot make a group: %s", strerror(ENOMEM));
		return false;
	}
	group->base = (struct group){ .library = EMU_GLOO,
				      .destroy = destroy,
				      .seat = seat,
				      .pid = pid,
				      .alias = alias,
				      .size = place->ranks,
				      .rank = place->rank };
	group->untouched = place->untouched;
	if (daemon->engine->site.first_peer == THIN_NETWORK)
		format.thin_from = THIN_MIN_BYTES;
	return groups_add(daemon->groups, &group->base, place->ranks, &format);
}

static bool has_prefix(const struct gloo_group *group, struct bytes prefix)
{
	return group && group->record.length &&
	       !bytes_compare(buffer_bytes(&group->prefix), prefix);
}

static bool is_unpublished(const struct gloo_group *group)
{
	return group && !group->record.length;
}

/* Only a context that connects to all peers at once has numbered them. */
static bool reserve_if_eager(struct gloo_group *group)
{
	const struct demand all = { "connecting", group->base.size - 1, .eager = true };

	return group->untouched || !group->address.pair_ids.length ||
	       descriptors_reserve(&group->base, &all);
}

static void publish(struct daemon *daemon, struct gloo_group *group, struct bytes prefix,
		    struct bytes record)
{
	/* A second initialisation uses the keys of the first, whose groups may still exist. */
	emu_list_for_each(struct group, older, &daemon->groups->list, node)
		if (older->seat == group->base.seat && has_prefix(gloo_group_of(older), prefix))
			gloo_group_of(older)->prefix.length = 0;

	buffer_append(&group->prefix, prefix.data, prefix.length);
	buffer_append(&group->record, record.data, record.length);
	if (group->prefix.failed ||
	    !gloo_address_parse(buffer_bytes(&group->record), &group->address))
		daemon_fail(daemon, "cannot keep a group's address: %s", strerror(ENOMEM));
	else if (!gloo_address_is(&group->address, daemon->engine->site.real_address))
		daemon_fail(daemon, "the real rank listens on an address that is not the one of %s",
			    daemon->engine->site.interface);
	else if (reserve_if_eager(group) && bytes_contain(prefix, "default_pg/0//cpu/"))
		groups_check_default(group->base.seat, group->base.size, group->base.rank);
}

void gloo_saw_value(struct seat *seat, struct bytes key, struct bytes value)
{
	struct daemon *daemon = seat->daemon;
	int64_t rank = bytes_cut_number(&key);
	struct gloo_address address;

	if (rank < 0 || !key.length || !gloo_address_parse(value, &address))
		return;
	emu_list_for_each(struct group, group, &daemon->groups->list, node) {
		if (group->seat == seat && is_unpublished(gloo_group_of(group)) &&
		    group->rank == rank) {
			publish(daemon, gloo_group_of(group), key, value);
			return;
		}
	}
	daemon_fail(daemon,
		    "the job made a Gloo group that the shim did "
		    "not see. Something cleared LD_PRELOAD or " ENV_ANNOUNCE
		    ", or this PyTorch hides Gloo's symbols; \"trainemu doctor\" tells which");
}

static void introduce_peer(struct daemon *daemon, struct gloo_group *group, uint32_t peer,
			   struct buffer *record)
{
	const struct engine *engine = daemon->engine;
	int64_t id = gloo_address_pair_id(&group->address, peer);
	const struct call call = {
		.peer = peer,
		.socket = peer,
		.listener = (const struct sockaddr_in *)&group->address.listener,
		.greeting = { (const char *)&id, sizeof(id) },
	};

	gloo_address_forge(&group->address, peer,
			   engine_peer_address(engine, group->base.members[peer]), record);
	if (group->peers[peer] == PEER_DIALLED)
		return;
	group->peers[peer] = PEER_DIALLED;
	descriptors_take(&group->base);
	if (gloo_address_is(&group->address, engine->site.real_address))
		dial_start(daemon, &group->base, &call);
}

bool gloo_peer_address(struct seat *seat, struct bytes key, struct buffer *record)
{
	struct daemon *daemon = seat->daemon;
	int64_t peer = bytes_cut_number(&key);

	if (peer < 0 || !key.length)
		return false;
	emu_list_for_each(struct group, group, &daemon->groups->list, node) {
		if (group->seat != seat || !has_prefix(gloo_group_of(group), key) ||
		    gloo_group_of(group)->untouched || peer >= group->size || peer == group->rank)
			continue;
		if (record)
			introduce_peer(daemon, gloo_group_of(group), (uint32_t)peer, record);
		return true;
	}
	return false;
}

/* Every transfer begins with a frame from the real rank, so the inputs name all peers. */
bool gloo_group_reserve(struct group *base, const struct emu_op *op,
			const struct emu_schedule *schedule)
{
	struct gloo_group *group = gloo_group_of(base);
	struct demand demand = { .purpose = emu_op_name(op->kind), .sockets = base->reserved };

	for (uint32_t i = 0; i < schedule->nr_inputs && !group->address.pair_ids.length; i++) {
		const struct emu_input *input = &schedule->inputs[i];

		for (uint32_t k = 0; k < (input->peer_stride ? input->count : 1); k++) {
			uint8_t *peer = &group->peers[(input->peer + k) % base->size];

			demand.sockets += *peer == PEER_UNUSED;
			*peer = emu_max(*peer, PEER_COUNTED);
		}
	}
	return descriptors_reserve(base, &demand);
}

void gloo_check_groups(struct daemon *daemon, int64_t now)
{
	emu_list_for_each(struct group, group, &daemon->groups->list, node)
		if (is_unpublished(gloo_group_of(group)) &&
		    now > group->announced + PUBLISH_TIMEOUT)
			daemon_refuse(daemon,
				      "the job looks for its peers in a file or a store of "
				      "its own, where they cannot be played. Use init_method "
				      "\"env://\" or \"tcp://\", not \"file://\"");
}
