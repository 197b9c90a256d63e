// SPDX-License-Identifier: MIT
#include "libemu/gloo/broadcast.h"

#include "libemu/gloo/algorithm.h"
#include "libemu/gloo/wire.h"

#define MAX_CHILDREN 32

static uint32_t find_children(const struct emu_op *op, uint32_t rank, uint32_t *children)
{
	struct emu_gloo_action action;
	uint32_t count = 0;

	for (int64_t index = 0; (action = emu_gloo_action(op, rank, index)).verb; index++)
		if (action.verb == EMU_GLOO_SEND)
			children[count++] = action.peer;
	return count;
}

/* Until @bytes have reached the @nth of @children, whose flows take turns on the parent's link. */
static int64_t feed(const struct emu_situation *situation, int64_t bytes, int64_t children,
		    int64_t nth)
{
	const struct emu_link_model *link = situation->link;
	int64_t last = (bytes - 1) % (EMU_FLOW_PACKETS * link->quantum) + 1;
	int64_t wire = children * emu_link_time(link, bytes - last) +
		       (nth + 1) * emu_link_time(link, last);
	int64_t window = link->settings.window_bytes;
	int64_t held = window ? (bytes - 1) / window * link->window.round_trip : 0;

	return emu_max(wire - link->burst_ns, held) + link->settings.latency_ns +
	       situation->host_ns;
}

int emu_gloo_broadcast_time(const struct emu_situation *situation, struct emu_op_time *time)
{
	const struct emu_op *op = &situation->op;
	int64_t bytes = EMU_GLOO_HEADER + (int64_t)op->bytes;
	int64_t overflow = (int64_t)op->bytes - situation->send_buffer;
	int64_t *ready = calloc(op->ranks, sizeof(*ready));

	if (!ready)
		return -ENOMEM;
	*time = (struct emu_op_time){};
	/* Only the root has to wait for its children's grants. A parent comes before its children.
	 */
	ready[op->root] = emu_situation_hop(situation, 0);
	for (uint32_t place = 0; place < op->ranks; place++) {
		uint32_t rank = (op->root + place) % op->ranks, children[MAX_CHILDREN];
		uint32_t count = find_children(op, rank, children);

		for (uint32_t nth = 0; nth < count; nth++)
			ready[children[nth]] = ready[rank] + feed(situation, bytes, count, nth);
		time->all_ns = emu_max(time->all_ns, ready[rank]);
		if (rank != op->rank)
			continue;
		time->rank_ns = ready[rank];
		if (count && overflow > 0)
			time->rank_ns += feed(situation, overflow, count, count - 1);
		time->link_ns =
			emu_link_duplex_time(situation->link, count * bytes, place ? bytes : 0);
	}
	free(ready);
	return 0;
}
