// SPDX-License-Identifier: MIT
#include "libemu/collective.h"

#include "libemu/core/frame.h"
#include "libemu/gloo/collective.h"
#include "libemu/nccl/collective.h"
#include "libemu/nccl/direct.h"
#include "libemu/nccl/wire.h"
#include "libemu/view.h"
#include "libemu/whatif/algorithm.h"
#include "libemu/whatif/compression.h"
#include "libemu/whatif/plugin.h"

/* The model takes every packet through the link, and this many take about a minute. */
#define MAX_PACKETS ((int64_t)1 << 27)

static int time_over_sockets(const struct emu_config *config, const struct emu_op *op,
			     struct emu_method method, struct emu_op_time *time)
{
	struct emu_link_settings settings;
	struct emu_link_model link;
	struct emu_config view;
	int err;

	/* The share depends on NCCL's algorithm. */
	if (method.library == EMU_NCCL)
		method.algorithms = emu_nccl_choose(config, op, &method) ?: method.algorithms;
	err = emu_view(config, op, &method, &view);
	settings = emu_fabric_link(&view);
	err = err ?: emu_link_model_init(&link, &settings);
	if (err)
		return err;
	if (op->bytes > (uint64_t)emu_min(MAX_PACKETS * link.quantum, EMU_MAX_LENGTH))
		return -E2BIG;
	err = method.library == EMU_NCCL ? emu_nccl_time(&view, op, &method, time) :
					   emu_gloo_time(&view, &link, op, method.placement, time);
	time->busy_ns = time->link_ns;
	if (view.share.inside)
		time->link_ns = 0;
	if (!err && method.library == EMU_NCCL) {
		time->algorithm_name = emu_nccl_algorithm_names[time->algorithm];
		time->protocol_name = emu_nccl_protocol_names[time->protocol];
	}
	return err;
}

int emu_library_time(const struct emu_config *config, const struct emu_op *op,
		     const struct emu_method *method, struct emu_op_time *time)
{
	*time = (struct emu_op_time){};
	if (emu_nccl_is_direct(config, op, method))
		return emu_nccl_direct_time(config, op, method, time);
	return time_over_sockets(config, op, *method, time);
}

int emu_collective_time(const struct emu_config *config, const struct emu_op *op,
			const struct emu_method *method, struct emu_op_time *time)
{
	int err;

	*time = (struct emu_op_time){};
	if (emu_fabric_has_what_ifs(config) && op->bytes > EMU_MAX_LENGTH)
		return -E2BIG;
	if (emu_is_compressed(config, op, method))
		err = emu_compressed_time(config, op, method, time);
	else if (config->algorithm && op->kind == EMU_OP_ALL_REDUCE && op->ranks > 1)
		err = emu_algorithm_time(config, config->algorithm, op, method, time);
	else
		err = emu_library_time(config, op, method, time);
	return err || !config->plugin_path ? err : emu_plugin_time(config, op, method, time);
}

/*
 * With a what-if, also those that it leaves alone: they must share the link with the others, and
 * Gloo's may run on the same sockets at the same time.
 */
bool emu_is_dictated(const struct emu_config *config, const struct emu_op *op,
		     const struct emu_method *method)
{
	if (op->ranks < 2)
		return false;
	return config->plugin_path || emu_nccl_is_direct(config, op, method) ||
	       (emu_fabric_has_what_ifs(config) && !emu_op_paired(op));
}
