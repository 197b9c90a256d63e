/* SPDX-License-Identifier: MIT */
/* What one device holds when it is fullest. */
#ifndef LIBEMU_PREDICT_MEMORY_H
#define LIBEMU_PREDICT_MEMORY_H

#include "libemu/predict/compute.h"

/* The part of a GPU's memory by which the model may well be off. */
#define EMU_MEMORY_DOUBT 0.15

enum emu_memory_kind {
	EMU_MEMORY_WEIGHTS,
	EMU_MEMORY_GRADIENTS,
	EMU_MEMORY_OPTIMIZER,
	EMU_MEMORY_ACTIVATIONS,
	EMU_MEMORY_BUFFERS,
	EMU_MEMORY_KINDS,
};

/* Bytes. */
struct emu_memory {
	double kinds[EMU_MEMORY_KINDS];
	double total;
	double host; /* swapped out */
};

extern const char *const emu_memory_names[EMU_MEMORY_KINDS];

struct emu_memory emu_memory_of(const struct emu_job *job, const struct emu_strategy *strategy,
				const struct emu_work works[EMU_PARTS],
				const double parts[EMU_PARTS], uint32_t stage);

/* The parameters that a rank updates, of those that it computes with. */
double emu_owned_parameters(const struct emu_strategy *strategy, const struct emu_work *work);

/* An expert has fewer replicas to be sharded over. */
int64_t emu_expert_shards(const struct emu_strategy *strategy);

/* Bytes for each parameter. In fp32 the weights are their own master copy. */
static inline double emu_optimizer_bytes(const struct emu_stack *stack,
					 const struct emu_strategy *strategy)
{
	bool own_master = strategy->precision == EMU_PRECISION_FP32 && stack->optimizer_bytes >= 4;

	return (double)stack->optimizer_bytes - (own_master ? 4 : 0);
}

#endif
