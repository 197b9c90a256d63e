/* SPDX-License-Identifier: MIT */
/* A GPU, and the software stack that drives it. docs/predict-presets.md says what the keys mean. */
#ifndef LIBEMU_PREDICT_PLATFORM_H
#define LIBEMU_PREDICT_PLATFORM_H

#include "libemu/predict/keys.h"

/* What a stack can run, and what it has been validated with. */
enum emu_feature {
	EMU_FEATURE_TP,
	EMU_FEATURE_SP,
	EMU_FEATURE_CP,
	EMU_FEATURE_EP,
	EMU_FEATURE_PP,
	EMU_FEATURE_GPIPE,
	EMU_FEATURE_INTERLEAVED,
	EMU_FEATURE_ZERO1,
	EMU_FEATURE_ZERO2,
	EMU_FEATURE_ZERO3,
	EMU_FEATURE_SHARDED_PP,
	EMU_FEATURE_FP8,
	EMU_FEATURE_SWAP,
	EMU_FEATURE_PIPELINED_UPDATES,
	/* Any stack is taken to run these. */
	EMU_FEATURE_GATED,
	EMU_FEATURE_ENCODER,
	EMU_FEATURE_EXPERTS,
	EMU_FEATURE_SOCKETS,
	EMU_FEATURE_FP32,
	EMU_FEATURE_PARTIAL, /* recomputation of some operators or layers */
	EMU_FEATURES,
};

/* How layers are dealt to stages. */
enum emu_dealing {
	EMU_DEALING_EQUAL,
	EMU_DEALING_UNEVEN,
	EMU_DEALING_PADDED,   /* the embedding and the head count as a layer each */
	EMU_DEALING_EITHER,   /* equal shares, if need be of padded layers */
	EMU_DEALING_BALANCED, /* the head counts by its arithmetic */
};

enum emu_launcher {
	EMU_LAUNCHER_MEGATRON,
	EMU_LAUNCHER_TORCHTITAN,
};

struct emu_gpu {
	char name[EMU_NAME_MAX];
	double tflops, fp8_tflops;
	double memory, memory_rate;
	int64_t multiprocessors;
	double host_memory, host_rate; /* its share of each */
	int64_t per_node;
	char node[EMU_NAME_MAX], fabric[EMU_NAME_MAX], stack[EMU_NAME_MAX]; /* its usual presets */

	/* The part of its peak that each sustains. */
	double matmul, fp8_matmul, attention, tuned_attention;
	int64_t validated;
};

struct emu_stack {
	char name[EMU_NAME_MAX];
	int64_t library;  /* enum emu_library */
	int64_t launcher; /* enum emu_launcher */
	int64_t features; /* a set of enum emu_feature */
	int64_t family, flash, tuned_attention;
	int64_t dealing;   /* enum emu_dealing */
	int64_t selective; /* the enum emu_recompute that it calls so */
	int64_t scatter, interleaves, hops_block;
	int64_t zero, sequence_parallel, overlap; /* unless the strategy says */
	int64_t gradient_bytes, reduce_bytes, optimizer_bytes;
	double bucket, unit;

	double matmul, attention;
	double traffic, loss_traffic, gradient_traffic, update_traffic;
	double layer_host, collective_host, host_crowding, batch_host, step_host;
	double jitter;
	double inside, pairs, between, contention, tensor_overlap;
	double activations, logit_bytes, lingering, boundary, reserve;

	int64_t validated;		 /* a set of enum emu_feature */
	char validated_on[EMU_NAME_MAX]; /* the names of GPUs, or empty for any */
	int64_t validated_gpus, validated_parameters, validated_seq_len;
};

extern const struct emu_keys emu_gpu_keys, emu_stack_keys;
extern const struct emu_choice emu_feature_choices[];

static inline bool emu_has_feature(int64_t set, enum emu_feature feature)
{
	return set >> feature & 1;
}

#endif
