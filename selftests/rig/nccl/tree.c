// SPDX-License-Identifier: MIT
#include "selftests/rig/nccl/lane.h"
#include "selftests/rig/nccl/layout.h"

static bool plan_nothing(struct lane *lane)
{
	return false;
}

/* Sums go up while results come down. At the root, one lane turns the first into the second. */
void tree_set_up(struct lane *up, struct lane *down)
{
	const int *children = member_address(up->share.channel, CHANNEL_CHILDREN);
	int parent = member(up->share.channel, CHANNEL_PARENT);
	bool is_root = parent < 0;

	lane_send_to(up, parent, FOR_COLLECTIVES);
	lane_receive_from(down, parent, FOR_COLLECTIVES);
	for (int i = 0; i < MAX_FAN && children[i] >= 0; i++) {
		lane_receive_from(up, children[i], FOR_COLLECTIVES);
		lane_send_to(is_root ? up : down, children[i], FOR_COLLECTIVES);
	}
	if (!is_root)
		up->share.output = NULL;
	down->share.input = NULL;
	up->plan = plan_chunks;
	down->plan = is_root ? plan_nothing : plan_chunks;
}
