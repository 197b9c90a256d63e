// SPDX-License-Identifier: MIT
/* A fitted key's initial value is what the physics suggests, and a fit is drawn towards it. */
#include "libemu/predict/platform.h"

#include "libemu/op.h"
#include "libemu/predict/model.h"
#include "libemu/predict/strategy.h"

#define GPU(field) #field, offsetof(struct emu_gpu, field)
#define STACK(field) #field, offsetof(struct emu_stack, field)
#define RANGE(low, high) .least = (low), .most = (high)
#define FITTED(low, high, factor) RANGE(low, high), .doubt = (factor)
#define MIB 1048576.0
#define GIB (1024 * MIB)
#define HUGE_BYTES (GIB * GIB)

const struct emu_choice emu_feature_choices[] = {
	{ "tp", EMU_FEATURE_TP },
	{ "sp", EMU_FEATURE_SP },
	{ "cp", EMU_FEATURE_CP },
	{ "ep", EMU_FEATURE_EP },
	{ "pp", EMU_FEATURE_PP },
	{ "gpipe", EMU_FEATURE_GPIPE },
	{ "interleaved", EMU_FEATURE_INTERLEAVED },
	{ "zero1", EMU_FEATURE_ZERO1 },
	{ "zero2", EMU_FEATURE_ZERO2 },
	{ "zero3", EMU_FEATURE_ZERO3 },
	{ "sharded_pp", EMU_FEATURE_SHARDED_PP },
	{ "fp8", EMU_FEATURE_FP8 },
	{ "swap", EMU_FEATURE_SWAP },
	{ "pipelined_updates", EMU_FEATURE_PIPELINED_UPDATES },
	{ "gated", EMU_FEATURE_GATED },
	{ "encoder", EMU_FEATURE_ENCODER },
	{ "experts", EMU_FEATURE_EXPERTS },
	{ "sockets", EMU_FEATURE_SOCKETS },
	{ "fp32", EMU_FEATURE_FP32 },
	{ "partial_recompute", EMU_FEATURE_PARTIAL },
	{},
};

static const struct emu_choice libraries[] = { { "nccl", EMU_NCCL }, { "gloo", EMU_GLOO }, {} };

static const struct emu_choice launchers[] = { { "megatron", EMU_LAUNCHER_MEGATRON },
					       { "torchtitan", EMU_LAUNCHER_TORCHTITAN },
					       {} };

static const struct emu_choice dealings[] = {
	{ "equal", EMU_DEALING_EQUAL },	      { "uneven", EMU_DEALING_UNEVEN },
	{ "padded", EMU_DEALING_PADDED },     { "either", EMU_DEALING_EITHER },
	{ "balanced", EMU_DEALING_BALANCED }, {}
};

const struct emu_keys emu_gpu_keys = {
	"gpu",
	(const struct emu_key[]){
		{ GPU(name), .kind = EMU_KEY_NAME },
		{ GPU(tflops), EMU_KEY_NUMBER, 0, RANGE(0.001, 1e6) },
		{ GPU(fp8_tflops), EMU_KEY_NUMBER, 0, RANGE(0, 1e6) },
		{ GPU(memory), EMU_KEY_SIZE, 0, RANGE(MIB, HUGE_BYTES) },
		{ GPU(memory_rate), EMU_KEY_RATE, 0, RANGE(1e6, 1e16) },
		{ GPU(multiprocessors), EMU_KEY_COUNT, 100, RANGE(0, 1 << 16) },
		{ GPU(host_memory), EMU_KEY_SIZE, 128 * GIB, RANGE(0, HUGE_BYTES) },
		{ GPU(host_rate), EMU_KEY_RATE, 12e9, RANGE(1e6, 1e16) },
		{ GPU(per_node), EMU_KEY_COUNT, 1, RANGE(1, 1024) },
		{ GPU(node), .kind = EMU_KEY_NAME },
		{ GPU(fabric), .kind = EMU_KEY_NAME },
		{ GPU(stack), .kind = EMU_KEY_NAME },
		{ GPU(matmul), EMU_KEY_SHARE, 0.78, FITTED(0.01, 1, 1.15) },
		{ GPU(fp8_matmul), EMU_KEY_SHARE, 0.6, FITTED(0.01, 1, 1.3) },
		{ GPU(attention), EMU_KEY_SHARE, 0.5, FITTED(0.01, 1, 1.4) },
		{ GPU(tuned_attention), EMU_KEY_SHARE, 0.58, FITTED(0.01, 1, 1.15) },
		{ GPU(validated), EMU_KEY_CHOICE, 0, .choices = emu_switch_choices },
		{},
	},
};

const struct emu_keys emu_stack_keys = {
	"stack",
	(const struct emu_key[]){
		{ STACK(name), .kind = EMU_KEY_NAME },
		{ STACK(library), EMU_KEY_CHOICE, EMU_NCCL, .choices = libraries },
		{ STACK(launcher), EMU_KEY_CHOICE, EMU_LAUNCHER_MEGATRON, .choices = launchers },
		{ STACK(features), EMU_KEY_SET, (1 << EMU_FEATURE_GATED) - 1,
		  .choices = emu_feature_choices },
		{ STACK(family), EMU_KEY_CHOICE, EMU_FAMILY_GPT, .choices = emu_family_choices },
		{ STACK(flash), EMU_KEY_CHOICE, 1, .choices = emu_switch_choices },
		{ STACK(tuned_attention), EMU_KEY_CHOICE, 0, .choices = emu_switch_choices },
		{ STACK(dealing), EMU_KEY_CHOICE, EMU_DEALING_EQUAL, .choices = dealings },
		{ STACK(selective), EMU_KEY_CHOICE, EMU_RECOMPUTE_SELECTIVE,
		  .choices = emu_recompute_choices },
		{ STACK(scatter), EMU_KEY_CHOICE, 0, .choices = emu_switch_choices },
		{ STACK(interleaves), EMU_KEY_CHOICE, 0, .choices = emu_switch_choices },
		{ STACK(hops_block), EMU_KEY_CHOICE, 0, .choices = emu_switch_choices },
		{ STACK(zero), EMU_KEY_COUNT, 0, RANGE(0, 3) },
		{ STACK(sequence_parallel), EMU_KEY_CHOICE, 1, .choices = emu_switch_choices },
		{ STACK(overlap), EMU_KEY_CHOICE, 1, .choices = emu_switch_choices },
		{ STACK(gradient_bytes), EMU_KEY_COUNT, 4, RANGE(1, 16) },
		{ STACK(reduce_bytes), EMU_KEY_COUNT, 4, RANGE(2, 8) },
		{ STACK(optimizer_bytes), EMU_KEY_COUNT, 12, RANGE(0, 64) },
		{ STACK(unit), EMU_KEY_SHARE, 1, RANGE(0, 1) },
		{ STACK(bucket), EMU_KEY_SIZE, 0, RANGE(0, HUGE_BYTES) },

		{ STACK(matmul), EMU_KEY_NUMBER, 1, FITTED(0.1, 2, 1.08) },
		{ STACK(attention), EMU_KEY_NUMBER, 1, FITTED(0.05, 4, 1.5) },
		{ STACK(traffic), EMU_KEY_NUMBER, 1.5, FITTED(0, 50, 1.6) },
		{ STACK(loss_traffic), EMU_KEY_NUMBER, 30, FITTED(0, 1000, 2) },
		{ STACK(gradient_traffic), EMU_KEY_NUMBER, 8, FITTED(0, 1000, 2) },
		{ STACK(update_traffic), EMU_KEY_NUMBER, 50, FITTED(0, 10000, 2) },
		{ STACK(layer_host), EMU_KEY_TIME, 800e-6, FITTED(0, 1, 2) },
		{ STACK(collective_host), EMU_KEY_TIME, 60e-6, FITTED(0, 1, 2) },
		{ STACK(host_crowding), EMU_KEY_SHARE, 0.02, FITTED(0, 1, 3) },
		{ STACK(batch_host), EMU_KEY_TIME, 1e-3, FITTED(0, 10, 3) },
		{ STACK(step_host), EMU_KEY_TIME, 5e-3, FITTED(0, 100, 3) },
		{ STACK(jitter), EMU_KEY_SHARE, 0.02, FITTED(0, 1, 2) },
		{ STACK(inside), EMU_KEY_SHARE, 0.9, FITTED(0.01, 1, 1.3) },
		{ STACK(pairs), EMU_KEY_SHARE, 0.8, FITTED(0.01, 1, 1.4) },
		{ STACK(between), EMU_KEY_SHARE, 0.8, FITTED(0.01, 1, 1.4) },
		{ STACK(contention), EMU_KEY_SHARE, 0.2, FITTED(0, 1, 2) },
		{ STACK(tensor_overlap), EMU_KEY_SHARE, 0, RANGE(0, 1) },
		{ STACK(activations), EMU_KEY_NUMBER, 1, FITTED(0.1, 10, 1.4) },
		{ STACK(logit_bytes), EMU_KEY_NUMBER, 6, FITTED(0, 100, 2) },
		{ STACK(lingering), EMU_KEY_NUMBER, 4, FITTED(0, 1000, 4) },
		{ STACK(boundary), EMU_KEY_NUMBER, 0.5, FITTED(0, 50, 3) },
		{ STACK(reserve), EMU_KEY_SIZE, GIB, FITTED(0, 4 * GIB, 2) },

		{ STACK(validated), EMU_KEY_SET, 0, .choices = emu_feature_choices },
		{ STACK(validated_on), .kind = EMU_KEY_NAME },
		{ STACK(validated_gpus), EMU_KEY_COUNT, 0, RANGE(0, EMU_MAX_WORLD) },
		{ STACK(validated_parameters), EMU_KEY_COUNT, 0, RANGE(0, 1e18) },
		{ STACK(validated_seq_len), EMU_KEY_COUNT, 0, RANGE(0, 1 << 26) },
		{},
	},
};
