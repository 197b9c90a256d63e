// SPDX-License-Identifier: MIT
#include "libemu/collective.h"

#include "libemu/core/frame.h"
#include "libemu/fabric.h"
#include "libemu/gloo/collective.h"
#include "libemu/nccl/collective.h"
#include "libemu/node.h"

/* The model takes every packet through the link, and this many take about a minute. */
#define MAX_PACKETS ((int64_t)1 << 27)

static int time_in_view(const struct emu_config *config, const struct emu_op *op,
			const struct emu_method *method, struct emu_op_time *time)
{
	struct emu_config view = emu_node_view(config, op, method);
	struct emu_link_settings settings = emu_fabric_link(&view);
	struct emu_link_model link;
	int err = emu_link_model_init(&link, &settings);

	*time = (struct emu_op_time){};
	if (err)
		return err;
	if (op->bytes > (uint64_t)emu_min(MAX_PACKETS * link.quantum, EMU_MAX_LENGTH))
		return -E2BIG;
	err = method->library == EMU_NCCL ? emu_nccl_time(&view, &link, op, method, time) :
					    emu_gloo_time(&view, &link, op, time);
	if (view.share.inside)
		time->link_ns = 0;
	return err;
}

int emu_collective_time(const struct emu_config *config, const struct emu_op *op,
			const struct emu_method *method, struct emu_op_time *time)
{
	struct emu_method chosen = *method;
	int err = time_in_view(config, op, method, time);

	/* The share depends on NCCL's algorithm, which is known only now. */
	chosen.algorithms = 1u << time->algorithm;
	if (err || config->ranks_per_node < 2 || method->library != EMU_NCCL ||
	    chosen.algorithms == method->algorithms)
		return err;
	return time_in_view(config, op, &chosen, time);
}
