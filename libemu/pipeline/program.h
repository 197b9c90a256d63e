/* SPDX-License-Identifier: MIT */
/* What each stage of a pipeline does in one step, in the order of torch.distributed.pipelining. */
#ifndef LIBEMU_PIPELINE_PROGRAM_H
#define LIBEMU_PIPELINE_PROGRAM_H

#include <stdbool.h>

#include "libemu/config.h"

/* Of stages times chunks times micro-batches. */
#define EMU_MAX_PIPELINE_PASSES (1 << 20)

struct emu_pipeline_shape {
	uint32_t schedule; /* enum emu_pipeline_schedule */
	uint32_t stages, micro_batches;
	uint32_t chunks; /* of the model, on each stage */
};

enum emu_verb {
	EMU_FORWARD,
	EMU_BACKWARD,
	EMU_PASSES,
	EMU_POST = EMU_PASSES,
	EMU_AWAIT,
};

struct emu_instruction {
	uint8_t verb;
	bool sends, backward; /* of a transfer */
	/* A pass's number, by chunk and then micro-batch; or a transfer's, which both its ends
	 * have. */
	uint32_t number;
};

struct emu_program {
	struct emu_instruction *instructions;
	uint32_t count;
	bool roving; /* frameworks differ in where they post its receives */
	bool failed; /* to grow */
};

struct emu_pipeline_shape emu_pipeline_shape_of(const struct emu_config *config);

/* NULL, or why there is no such pipeline. */
const char *emu_pipeline_fault(const struct emu_pipeline_shape *shape);

/* Of each kind, on one stage. */
static inline uint32_t emu_pipeline_passes(const struct emu_pipeline_shape *shape)
{
	return shape->chunks * shape->micro_batches;
}

/* Above the number of any. */
static inline uint32_t emu_pipeline_transfers(const struct emu_pipeline_shape *shape)
{
	return 2 * shape->stages * emu_pipeline_passes(shape);
}

/* The other end of one of @stage's transfers. */
static inline uint32_t emu_pipeline_peer(const struct emu_pipeline_shape *shape, uint32_t stage,
					 const struct emu_instruction *transfer)
{
	return (stage + (transfer->sends != transfer->backward ? 1 : shape->stages - 1)) %
	       shape->stages;
}

/* One for each stage. NULL without memory. */
struct emu_program *emu_programs_make(const struct emu_pipeline_shape *shape);
void emu_programs_free(struct emu_program *programs, const struct emu_pipeline_shape *shape);

#endif
