// SPDX-License-Identifier: MIT
#include "libemu/whatif/compression.h"

#include <math.h>

#include "libemu/loaded.h"
#include "libemu/view.h"
#include "libemu/whatif/algorithm.h"

/* A bucket of DDP's does not say which layers it holds, so each is taken to have the table's mix.
 */
static struct emu_layer_mix mix_of(const struct emu_config *config)
{
	if (config->compression.layers && config->loaded)
		return config->loaded->layers;
	return (struct emu_layer_mix){ config->compression.bits != 0, config->compression.bits };
}

bool emu_is_compressed(const struct emu_config *config, const struct emu_op *op,
		       const struct emu_method *method)
{
	return mix_of(config).coded && op->ranks > 1 &&
	       emu_is_gradient(config, op, method->placement);
}

static uint64_t compressed_bytes(const struct emu_config *config, const struct emu_op *op)
{
	struct emu_layer_mix mix = mix_of(config);
	double width = 8.0 * op->width, header = 2 * width / config->compression.bucket;
	double bits = mix.coded * (mix.bits + header) + (1 - mix.coded) * width;

	return op->width * (uint64_t)ceil(bits / width * op->bytes / op->width);
}

/* All is encoded, and all that arrives is decoded; then the rank's own part, and again all. */
static int64_t codec_time(const struct emu_config *config, const struct emu_op *op)
{
	double passes = op->kind == EMU_OP_ALL_REDUCE ? 3 + 1.0 / op->ranks : 2;
	int64_t rate = config->compression.codec_rate_bits_per_s;

	return rate == EMU_AUTO ?
		       0 :
		       llround(fmin(8e9 * passes * mix_of(config).coded * op->bytes / rate,
				    EMU_YEAR_NS));
}

int emu_compressed_time(const struct emu_config *config, const struct emu_op *op,
			const struct emu_method *method, struct emu_op_time *time)
{
	bool chosen = config->algorithm && op->kind == EMU_OP_ALL_REDUCE;
	struct emu_method own = *method;
	struct emu_op smaller = *op;
	int err;

	smaller.bytes = compressed_bytes(config, op);
	own.gradient = true;
	err = emu_algorithm_time(
		config, chosen ? config->algorithm : EMU_ALGORITHM_SCATTER_REDUCE_ALLGATHER,
		&smaller, &own, time);
	time->rank_ns += codec_time(config, op);
	time->all_ns += codec_time(config, op);
	/* One worker takes the buckets in turn, so none hides another's latency or codec. */
	time->busy_ns = time->rank_ns;
	time->link_ns = time->link_ns ? time->rank_ns : 0;
	return err;
}
