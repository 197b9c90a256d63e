// SPDX-License-Identifier: MIT
/*
 * What the peers have put in the store. Only known patterns are answered: some keys, such as
 * "remote_error", mean failure by being there at all.
 */
#include <inttypes.h>

#include "daemon/gloo/group.h"
#include "daemon/store/private.h"

static bool give(struct buffer *value, struct bytes bytes)
{
	if (value)
		buffer_append(value, bytes.data, bytes.length);
	return true;
}

/* The last rank to reach a barrier sets one of these, and the peers are never later than ours. */
static bool ends_barrier(struct bytes key)
{
	return bytes_end_with(key, "/last_member") || bytes_end_with(key, ":last_worker");
}

/* A launcher that believes in other nodes is told its workers' ranks by the first of them. */
static bool launcher_key(const struct daemon *daemon, struct bytes stem, int64_t node,
			 struct buffer *value)
{
	int64_t world = daemon->config.world;

	if (!node || !bytes_end_with(stem, "torchelastic/assigned_ranks/"))
		return false;
	if (value)
		buffer_printf(value, "[%u, %" PRId64 ", %u, %" PRId64 "]", daemon->rank, world,
			      daemon->rank, world);
	return true;
}

/*
 * Behind NCCL's prefix, PyTorch waits only for unique ids, under numbered names that differ between
 * its releases. Any id will do, since the shim gives NCCL one of the daemon's instead.
 */
static bool unique_id_key(struct bytes stem, struct buffer *value)
{
	return bytes_contain(stem, "/cuda//") &&
	       give(value, (struct bytes){ NULL, sizeof(ncclUniqueId) });
}

/* Where each rank sets a key that ends in its number, every peer has set what its real rank did. */
static bool mirrored_key(struct store *store, struct bytes stem, int64_t rank, struct buffer *value)
{
	const struct daemon *daemon = store->daemon;
	struct buffer own_key = {};
	const struct store_entry *own;

	if (rank >= daemon->config.world || seat_of(daemon, rank) ||
	    bytes_contain(stem, "default_pg/"))
		return false;
	buffer_append(&own_key, stem.data, stem.length);
	buffer_printf(&own_key, "%u",
		      daemon->rank + emu_wrap(rank - daemon->rank, daemon->nr_seats));
	own = own_key.failed ? NULL : table_find(&store->table, buffer_bytes(&own_key));
	buffer_free(&own_key);
	return own && !own->is_queue && give(value, buffer_bytes(&own->value));
}

bool peer_key(const struct client *client, struct bytes key, struct buffer *value)
{
	struct store *store = client->store;
	struct bytes stem = key;
	int64_t number = bytes_cut_number(&stem);

	if (number < 0)
		return ends_barrier(key) && give(value, bytes_of_text("1"));
	return gloo_peer_address(client->seat, key, value) || unique_id_key(stem, value) ||
	       launcher_key(store->daemon, stem, number, value) ||
	       mirrored_key(store, stem, number, value);
}
