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

int64_t emu_config_peer_delay(const struct emu_config *config, uint32_t rank)
{
	size_t i = search(config, rank);

	return i < config->nr_peers && config->peers[i].first <= rank ? config->peers[i].delay_ns :
									0;
}

int emu_config_lay_peers(struct emu_config *config, const struct emu_peer_config *range)
{
	size_t from = search(config, range->first), to = from, n = 0;
	struct emu_peer_config pieces[3], *peers;

	peers = reallocarray(config->peers, config->nr_peers + 2, sizeof(*peers));
	if (!peers)
		return -1;
	config->peers = peers;
	while (to < config->nr_peers && peers[to].first <= range->last)
		to++;

	/* Of the ranges it touches, only what sticks out at either end survives. */
	if (from < to && peers[from].first < range->first) {
		pieces[n] = peers[from];
		pieces[n++].last = range->first - 1;
	}
	pieces[n++] = *range;
	if (from < to && peers[to - 1].last > range->last) {
		pieces[n] = peers[to - 1];
		pieces[n++].first = range->last + 1;
	}
	memmove(peers + from + n, peers + to, (config->nr_peers - to) * sizeof(*peers));
	memcpy(peers + from, pieces, n * sizeof(*peers));
	config->nr_peers = config->nr_peers - (to - from) + n;
	return 0;
}
