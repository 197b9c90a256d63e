/* SPDX-License-Identifier: MIT */
/*
 * Simulates trees and chains packet by packet. Both are made of relays: one passes message i on to
 * all its outputs when all its inputs have delivered theirs.
 */
#ifndef LIBEMU_NCCL_RELAY_H
#define LIBEMU_NCCL_RELAY_H

#include "libemu/nccl/plan.h"

/* The messages of one channel, which are the same on every hop. Starts zeroed. */
struct emu_lane {
	struct emu_lane_message {
		uint32_t bytes;
		uint32_t task_start; /* the index of its task's first */
	} * messages;
	uint32_t count;
};

struct emu_node {
	struct emu_link link;
	int64_t start, end;
};

struct emu_relay {
	struct emu_stage *stage;
	struct emu_node *node;
	const struct emu_lane *lane;
	struct emu_hop *inputs[2];
	struct emu_hop *outputs;
	/* One that sends up a tree begins a task only when this one has passed on the last. */
	struct emu_relay *behind;
	struct emu_relay *ahead; /* the reverse */
	uint32_t passed;
	struct emu_event start;
	struct emu_list all;
};

struct emu_hop {
	struct emu_flow flow;
	struct emu_link idle; /* the other end's, if that is not simulated */
	struct emu_relay *from, *to;
	struct emu_hop *next; /* output of @from */
	int64_t delay_ns;     /* for the ranks that it skips */
	int64_t unsent;	      /* bytes that are still in buffers or under way */
	uint32_t delivered;
	struct emu_hop_time {
		int64_t left, arrived;
	} * times; /* of each message, if the hop is watched */
	struct emu_list all;
};

struct emu_stage {
	struct emu_timeline timeline;
	const struct emu_link_model *model;
	int64_t host_ns;
	struct emu_node nodes[EMU_NCCL_MAX_NODES];
	struct emu_list relays, hops;
	bool failed; /* to allocate. The functions below then do nothing, and return NULL */
};

void emu_stage_init(struct emu_stage *stage, const struct emu_link_model *model, int64_t host_ns);
void emu_stage_free(struct emu_stage *stage);

struct emu_relay *emu_stage_relay(struct emu_stage *stage, uint32_t node,
				  const struct emu_lane *lane);

/* @to may be NULL, for a rank that is not simulated. */
struct emu_hop *emu_stage_hop(struct emu_stage *stage, struct emu_relay *from,
			      struct emu_relay *to);
/* From a rank that is not simulated, but sends whenever @like does. */
struct emu_hop *emu_stage_twin(struct emu_stage *stage, struct emu_relay *like,
			       struct emu_relay *to);
void emu_stage_watch(struct emu_stage *stage, struct emu_hop *hop);

void emu_stage_play(struct emu_stage *stage);

#endif
