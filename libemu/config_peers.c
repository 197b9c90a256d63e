// SPDX-License-Identifier: MIT
/* The [peer] sections, as a sorted array of disjoint ranges. */
#include "libemu/config_private.h"

#include <stdlib.h>
#include <string.h>

/* The index of the first range that ends at or after @rank. */
static size_t search(const struct emu_config *config, int64_t rank)
{
	size_t low = 0, high = config->nr_peers;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (config->peers[middle].last < rank)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct emu_peer_config *emu_config_peer(const struct emu_config *config, uint32_t rank)
{
	size_t i = search(config, rank);

	return i < config->nr_peers && config->peers[i].first <= rank ? &config->peers[i] : NULL;
}

int64_t emu_config_peer_delay(const struct emu_config *config, uint32_t rank)
{
	const struct emu_peer_config *peer = emu_config_peer(config, rank);

	return peer ? peer->delay_ns : 0;
}

/* Returns the new range at @index, which is a copy of the one after it if there is one. */
static struct emu_peer_config *insert(struct emu_config *config, size_t index)
{
	struct emu_peer_config *peers =
		reallocarray(config->peers, config->nr_peers + 1, sizeof(*peers));

	if (!peers)
		return NULL;
	config->peers = peers;
	memmove(peers + index + 1, peers + index, (config->nr_peers++ - index) * sizeof(*peers));
	return peers + index;
}

/* Afterwards no range has both @rank and the rank before it. */
static int split(struct emu_config *config, int64_t rank)
{
	size_t index = search(config, rank);
	struct emu_peer_config *peer;

	if (index == config->nr_peers || config->peers[index].first >= rank)
		return 0;
	peer = insert(config, index);
	if (!peer)
		return -1;
	peer[0].last = rank - 1;
	peer[1].first = rank;
	return 0;
}

static bool alike(const struct emu_peer_config *a, struct emu_peer_config b)
{
	b.first = a->first;
	b.last = a->last;
	return !memcmp(a, &b, sizeof(b));
}

/* Joins the alike neighbours among the ranges from @from up to @to. */
static void join(struct emu_config *config, size_t from, size_t to)
{
	struct emu_peer_config *peers = config->peers;
	size_t kept = from;

	for (size_t i = from + 1; i < to; i++) {
		if (alike(&peers[kept], peers[i]))
			peers[kept].last = peers[i].last;
		else
			peers[++kept] = peers[i];
	}
	memmove(peers + kept + 1, peers + to, (config->nr_peers - to) * sizeof(*peers));
	config->nr_peers -= to - kept - 1;
}

int emu_config_lay_peers(struct emu_config *config, int64_t first, int64_t last, int id,
			 int64_t value)
{
	size_t from, index;

	if (split(config, first) || split(config, last + 1))
		return -1;
	from = search(config, first);
	for (index = from; first <= last; first = config->peers[index++].last + 1) {
		int64_t next = index < config->nr_peers ? config->peers[index].first : last + 1;

		if (next > first) {
			if (!insert(config, index))
				return -1;
			emu_peer_config_init(&config->peers[index], first,
					     next <= last ? next - 1 : last);
		}
		*emu_option_field(&config->peers[index], id) = value;
	}
	join(config, from, index);
	return 0;
}
