/* SPDX-License-Identifier: MIT */
/* Gradients that are quantised in buckets, between the least and the greatest of each, as in CGX.
 */
#ifndef LIBEMU_WHATIF_COMPRESSION_H
#define LIBEMU_WHATIF_COMPRESSION_H

#include "libemu/collective.h"

/* What is done to the elements of a model, on the whole. */
struct emu_layer_mix {
	double coded; /* the part that is compressed */
	double bits;  /* for each of those */
};

/* From the table that @compression names. Returns 0, or -1 with the cause in @why. */
int emu_layers_read(const struct emu_compression_config *compression, struct emu_layer_mix *mix,
		    char why[EMU_WHY_MAX]);

bool emu_is_compressed(const struct emu_config *config, const struct emu_op *op,
		       const struct emu_method *method);

/* As emu_collective_time(). */
int emu_compressed_time(const struct emu_config *config, const struct emu_op *op,
			const struct emu_method *method, struct emu_op_time *time);

#endif
