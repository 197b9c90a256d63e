// SPDX-License-Identifier: MIT
#include "libemu/collective.h"

#include "libemu/core/frame.h"
#include "libemu/fabric.h"
#include "libemu/gloo/collective.h"
#include "libemu/nccl/collective.h"

/* The model takes every packet through the link, and this many take about a minute. */
#define MAX_PACKETS ((int64_t)1 << 27)

int emu_collective_time(const struct emu_config *config, const struct emu_op *op,
			const struct emu_method *method, struct emu_op_time *time)
{
	struct emu_link_settings settings = emu_fabric_link(config);
	struct emu_link_model link;
	int err = emu_link_model_init(&link, &settings);

	*time = (struct emu_op_time){};
	if (err)
		return err;
	if (op->bytes > (uint64_t)emu_min(MAX_PACKETS * link.quantum, EMU_MAX_LENGTH))
		return -E2BIG;
	if (method->library == EMU_NCCL)
		return emu_nccl_time(config, &link, op, method, time);
	return emu_gloo_time(config, &link, op, time);
}
