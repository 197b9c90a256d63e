// SPDX-License-Identifier: MIT
#include "daemon/nccl/split.h"

#include "daemon/recorder.h"
#include "libemu/parallel.h"

static void follow_axis(struct group *group, const struct emu_axis *axis)
{
	for (uint32_t i = 0; i < group->size; i++)
		group->members[i] = axis->first + i * axis->stride;
}

void split_assume_members(struct communicator *communicator)
{
	const struct daemon *daemon = communicator->daemon;
	struct group *group = &communicator->base;
	struct emu_axis axes[EMU_AXES];
	size_t count = emu_parallel_axes(&daemon->config, group->seat->rank, axes);

	for (size_t i = 0; i < count; i++) {
		if (axes[i].size == group->size && axes[i].place == group->rank) {
			follow_axis(group, &axes[i]);
			return;
		}
	}
	for (uint32_t i = 0; i < group->size; i++)
		group->members[i] = emu_wrap((int64_t)group->seat->rank - group->rank + i,
					     daemon->config.world);
}

/*
 * Jobs use a group's number as its colour, and often a rank's place in it as the key. Where that
 * leaves a choice, as for rank 0, they are taken to make their groups in the order of the axes.
 */
static size_t choose_axis(struct communicator *parent, const struct split *split,
			  const struct emu_axis *axes, size_t count)
{
	size_t best = 0;
	int best_fit = -1;

	for (size_t i = 0; i < count; i++) {
		size_t axis = (parent->next_axis + i) % count;
		int fit = 2 * (axes[axis].number == (uint32_t)split->color) +
			  (axes[axis].place == (uint32_t)split->key);

		if (fit > best_fit) {
			best = axis;
			best_fit = fit;
		}
	}
	parent->next_axis = best + 1;
	return best;
}

static struct communicator *open_child(struct communicator *parent, uint32_t alias,
				       const struct place *place)
{
	struct communicator *child =
		communicator_open(parent->base.seat, &parent->library, parent->host, alias, place);

	if (child)
		child->parent = parent;
	return child;
}

static bool assume_child(struct communicator *parent, uint32_t alias, const struct split *split)
{
	struct daemon *daemon = parent->daemon;
	struct emu_axis axes[EMU_AXES];
	size_t count = emu_parallel_axes(&daemon->config, parent->base.seat->rank, axes);
	bool told = count > 1 && parent->base.size == daemon->config.world;
	const struct emu_axis *axis = told ? &axes[choose_axis(parent, split, axes, count)] : NULL;
	const struct place place = { .ranks = axis ? axis->size : parent->base.size,
				     .rank = axis ? axis->place : parent->base.rank };
	struct communicator *child = open_child(parent, alias, &place);
	char note[MESSAGE_MAX];

	if (!child)
		return false;
	if (axis)
		follow_axis(&child->base, axis);
	else
		memcpy(child->base.members, parent->base.members, place.ranks * sizeof(uint32_t));
	snprintf(note, sizeof(note),
		 "the job did not tell who is in group %u, which it split off with colour %d; it "
		 "was taken to be %s%s group of %u ranks%s",
		 child->base.number, split->color, axis ? "the " : "its parent's whole",
		 axis ? axis->name : "", place.ranks,
		 axis ? " of [parallel]" : ". Set parallel.tp and parallel.pp to give it fewer");
	record_note(daemon->recorder, note, !axis);
	return true;
}

bool split_announce(struct communicator *parent, uint32_t alias, const struct split *split)
{
	struct communicator *child;

	if (!split->place.members_follow)
		return assume_child(parent, alias, split);
	if (split->place.ranks > parent->base.size) {
		communicator_fail(parent, "the job splits %u ranks off it", split->place.ranks);
		return false;
	}
	child = open_child(parent, alias, &split->place);
	if (child)
		child->shrinks = child->gathered = split->shrinks;
	return child;
}

static struct communicator *find_child(const struct communicator *parent, bool ungathered)
{
	emu_list_for_each(struct group, group, &parent->daemon->groups->list, node) {
		struct communicator *child = communicator_of(group);

		if (child && child->parent == parent && !(ungathered && child->gathered))
			return child;
	}
	return NULL;
}

struct communicator *split_next_child(const struct communicator *parent)
{
	return find_child(parent, false);
}

/* Each of the parent's ranks' place in @child, or -1. NULL without memory. */
static int32_t *places_in(const struct group *parent, const struct group *child, size_t world)
{
	int32_t *global = malloc(world * sizeof(*global));
	int32_t *places = global ? malloc(parent->size * sizeof(*places)) : NULL;

	if (places) {
		memset(global, -1, world * sizeof(*global));
		for (uint32_t i = 0; i < child->size; i++)
			global[child->members[i]] = (int32_t)i;
		for (uint32_t i = 0; i < parent->size; i++)
			places[i] = global[parent->members[i]];
	}
	free(global);
	return places;
}

void split_take_color(struct communicator *parent, int32_t color)
{
	struct communicator *child = color < 0 ? NULL : find_child(parent, true);
	int32_t **places = &parent->gather.places;
	uint32_t found = 0;

	free(*places);
	*places = NULL;
	if (!child)
		return;
	child->gathered = true;
	/* A child without peers has only stood in line, so that the next is not taken for it. */
	if (child->base.size == 1) {
		groups_close(parent->daemon->groups, &child->base);
		return;
	}
	*places = places_in(&parent->base, &child->base, parent->daemon->config.world);
	for (uint32_t i = 0; *places && i < parent->base.size; i++)
		found += (*places)[i] >= 0;
	if (!found || found != child->base.size ||
	    (*places)[parent->base.rank] != (int32_t)child->base.rank)
		communicator_fail(parent, "it has only %u of the %u ranks that are to be split off",
				  found, child->base.size);
}

int64_t split_next_member(struct communicator *child)
{
	const struct group *parent = &child->parent->base;
	uint32_t *members = child->base.members, next = (child->base.rank + 1) % child->base.size;

	for (uint32_t i = 0; child->shrinks && i < child->base.size; i++)
		members[i] = parent->members[members[i] % parent->size];
	/* What is left of a group need not be one of [parallel]. */
	child->base.told &= !child->shrinks;
	child->shrinks = false;
	for (uint32_t rank = 0; rank < parent->size; rank++)
		if (parent->members[rank] == members[next])
			return rank;
	return -1;
}
